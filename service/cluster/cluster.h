/* A node of a group. It sends its mutations to the group's Kafka topic, and applies all that the
 * topic holds, in order. It applies or stalls, and never skips. */
#pragma once

#include "keystore/keystore.h"
#include "service/cluster/kafka.h"
#include "service/cluster/log_record.h"

typedef struct dk_cluster dk_cluster;

/* Does not wait for the brokers. `node_name` tells this node from the others. */
dk_status dk_cluster_connect(const dk_kafka_settings *settings, const char *node_name,
                             dk_cluster **cluster, dk_error *error);
/* Whether the group has been founded. */
dk_status dk_cluster_find_group(dk_cluster *cluster, bool *found, dk_error *error);

/* Starts to follow the log, and becomes the keystore's order. If the group does not exist and the
 * store belongs to none, the store founds it; unless it is empty, `backup_name` must then name a
 * backup of it as it is now. */
void dk_cluster_join(dk_cluster *cluster, dk_keystore *keystore, const char *backup_name);

typedef struct {
  bool caught_up;
  bool is_member; /* the store has applied the group's first record */
  bool suspect;   /* it may be about to stop */
  int64_t offset;
} dk_join_progress;

/* Waits up to a second for the node to catch up. If it has not, `error` says what holds it up;
 * only a failure is final. */
dk_status dk_cluster_await_join(dk_cluster *cluster, dk_join_progress *progress, dk_error *error);

/* Fails once the node has stopped following the log for good. Takes NULL. */
dk_status dk_cluster_check(dk_cluster *cluster, dk_error *error);
/* After the keystore's users have left, and before it is closed. Takes NULL. */
void dk_cluster_leave(dk_cluster *cluster);

/* NULL for a single store. */
dk_cluster *dk_cluster_of(dk_keystore *keystore);

/* Node in catalog.proto says what each means. */
typedef struct {
  char name[DK_NODE_NAME_MAX + 1];
  bool is_self;
  int64_t offset;
  uint64_t lag;
  uint32_t silent_seconds;
} dk_node;

/* Appends a dk_node for this one, then for each that has been heard within an hour. */
void dk_cluster_list_nodes(dk_cluster *cluster, dk_buffer *nodes);

/* Deletes the records that a backup makes needless, given the position record that it holds. Gives
 * the first offset that is kept. Unless `force`, it refuses while a node still needs them. */
dk_status dk_cluster_trim(dk_cluster *cluster, dk_bytes backup_position, bool force,
                          int64_t *first_offset, dk_error *error);
