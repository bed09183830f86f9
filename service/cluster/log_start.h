/* Finding where in the topic a store goes on, and founding the group if there is none. */
#pragma once

#include "service/cluster/node.h"

/* Checks the topic, reads the store's position, and starts reading: at the last record that was
 * applied, so that it can be compared, or else at the first.
 *
 * DK_CONFLICT says that the topic does not hold what the store has applied. A broker that has just
 * started or been replaced can make it seem so, for a moment. */
dk_status dk_log_start(dk_cluster *cluster, dk_log_position *position, dk_error *error);

constexpr int64_t DK_CONFLICT_PATIENCE = 3 * DK_SECOND;

/* Fails with DK_CONFLICT, which is believed once it has lasted for `patience_micros`. */
dk_status dk_log_fail_replaced(dk_cluster *cluster, const char *sign, int64_t patience_micros,
                               dk_error *error);
