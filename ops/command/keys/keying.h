/* Keys a whole file: this thread reads it and feeds a pipeline, while the store finds the ids and
 * another thread writes the rows. */
#pragma once

#include "ops/command/keys/plan.h"

/* Makes the plan's missing dimensions, writes the output, and reports. */
dk_status dk_key_file(dk_plan *plan, dk_invocation *invocation, dk_pipeline_kind kind);
