/* A mutation that is too large for memory is written in steps, and is still all or nothing.
 *
 * Its `apply` checks the whole first. It keeps the turn throughout, so no other mutation comes
 * between two steps, though readers may see each. The first step also stores the mutation itself,
 * and each stores how far it has come. After a crash the mutation is applied again, and goes on
 * from there: in a single store as that opens, and in a node as it reads its group's log. */
#pragma once

#include "keystore/mutation.h"

/* For `apply`, once the batch holds a step that is not the last. Returns once that is on disk and
 * its hooks have run. `progress`, which is not empty, becomes `mutation->progress` after a crash.
 */
dk_status dk_steps_commit(dk_mutation *mutation, dk_bytes progress);

/* The rest are for the engine. */

/* Before `apply`: fills in `mutation->progress` if this mutation was cut short. */
dk_status dk_steps_resume(dk_mutation *mutation);
/* Deletes what the steps have stored, along with the last of them. */
void dk_steps_forget(dk_batch *batch);
/* Whether the view has a mutation that was cut short. */
dk_status dk_steps_find(dk_cursor *view, bool *found, dk_error *error);
/* In a single store that has just been opened, applies the rest of such a mutation. */
dk_status dk_steps_finish(dk_keystore *keystore, dk_error *error);
