/* The options of `serve` that make it a node of a group, and how such a node starts. */
#pragma once

#include "ops/command/command.h"
#include "service/cluster/cluster.h"

extern const struct poptOption dk_group_options[];

/* Opens the store and, with --kafka, joins its group; without, `*cluster` is NULL. A node without a
 * store makes one. It returns once the node has caught up, or has waited a few seconds in vain and
 * is a member already. The caller has blocked SIGTERM and SIGINT, and either ends the wait. */
dk_status dk_group_open(dk_invocation *invocation, const dk_keystore_options *store,
                        dk_keystore **keystore, dk_cluster **cluster);
