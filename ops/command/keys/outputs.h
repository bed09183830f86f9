/* The columns that a plan appends: their names, and the attributes among them. */
#pragma once

#include "ops/command/keys/plan.h"

/* Names each key's ids, and hands each [OUT:]DIM.NAME of `attributes` and each of the plan's new
 * attributes to its keys. Refuses a name that would stand twice in the output. */
dk_status dk_plan_name_outputs(dk_plan *plan, dk_invocation *invocation,
                               const char *const *attributes);

/* Cuts any `OUT:` off the front of `*text`, and gives OUT or NULL. */
const char *dk_take_output_name(char **text);
