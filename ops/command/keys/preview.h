/* What `assign` would create: the report of --dry-run, and the guard of --max-new. */
#pragma once

#include "ops/command/keys/plan.h"

/* Reads `limits`, a list of [DIM=]N, into the most new keys for each --key's dimension. */
dk_status dk_preview_read_limits(const dk_plan *plan, dk_invocation *invocation,
                                 const char *const *limits, int64_t **most);

/* Reads the plan's whole file, which is rewindable, and fails if a dimension would get more than
 * `most` allows. A dry run also reports what it found. */
dk_status dk_preview_file(dk_plan *plan, dk_invocation *invocation, const int64_t *most,
                          bool is_dry_run);
