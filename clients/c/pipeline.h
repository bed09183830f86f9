/* What the command asks of a pipeline beyond dimkey.h. */
#pragma once

#include "clients/c/client.h"

/* Some rows of a batch, in order. */
typedef struct {
  dk_result *result; /* the caller releases it; its rejects are counted from `first_row` */
  size_t first_row;
  bool is_last; /* then it has the batch's counts */
} dk_result_part;

/* Like dk_pipeline_receive, but a batch whose attributes are large comes in several parts, so that
 * it is never held whole. Use only one of the two on a pipeline. */
dk_status dk_pipeline_receive_part(dk_pipeline *pipeline, dk_result_part *part, dk_error *error);
