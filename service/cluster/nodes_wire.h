#pragma once

#include "dimkey/v1/catalog.pb-c.h"
#include "service/call.h"

/* Lists the group's nodes in the reply, if the store belongs to one. */
void dk_nodes_to_wire(dk_call *call, Dimkey__V1__CountersReply *reply);
