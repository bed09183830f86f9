/* The answers to mutations that carry a request id, kept so that a retry is not applied twice. */
#pragma once

#include "keystore/mutation.h"

/* Refuses what is not a version 7 UUID, or lies far in the future. */
DK_MUST_CHECK dk_status dk_answers_check_id(dk_bytes request_id, dk_error *error);

/* Fills in the mutation's answer if it was applied before. An id that is more than a day old
 * fails with DK_OUTCOME_UNKNOWN. */
DK_MUST_CHECK dk_status dk_answers_recall(dk_mutation *mutation, dk_bytes request_id,
                                          bool *answered);
/* Commits the answer with the mutation. */
void dk_answers_record(dk_mutation *mutation, dk_bytes request_id);
