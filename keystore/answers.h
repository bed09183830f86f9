/* The answers to mutations that carry a request id, kept so that a retry is not applied twice. */
#pragma once

#include "keystore/mutation.h"

/* Refuses what is not a version 7 UUID, or lies far in the future. */
dk_status dk_answers_check_id(dk_bytes request_id, dk_error *error);

/* The id for one of a call's many mutations, in `id`. The call's own is checked, or empty. */
dk_bytes dk_answers_id_of_step(dk_bytes request_id, uint64_t step, dk_request_id *id);

/* Fills in the mutation's answer if it was applied before. An id that is more than a day old
 * fails with DK_OUTCOME_UNKNOWN. */
dk_status dk_answers_recall(dk_mutation *mutation, dk_bytes request_id, bool *answered);
/* Commits the answer with the mutation. */
void dk_answers_record(dk_mutation *mutation, dk_bytes request_id);
