/* Between a dk_grant and the Grant of access.proto, which leaves out the token's hash. */
#pragma once

#include "dimkey/v1/access.pb-c.h"
#include "keystore/access/grant.h"
#include "proto/wire.h"

/* `message` may be NULL, which is refused. */
dk_status dk_grant_from_wire(const Dimkey__V1__Grant *message, dk_grant *grant, dk_error *error);
/* Copies the names. */
Dimkey__V1__Grant *dk_grant_to_wire(const dk_grant *grant, dk_arena *arena);
