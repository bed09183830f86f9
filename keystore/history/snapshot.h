/* What the two mutations that sweep after a full load share. */
#pragma once

#include "keystore/mutation.h"

/* Has a count before the payload of "snapshot": the most members that it derives again. */
extern const dk_mutation_type dk_short_snapshot_mutation;

/* Reads the rest of the payload, and does one step. */
dk_status dk_snapshot_apply(dk_mutation *mutation, size_t most_absent);
