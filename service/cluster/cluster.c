#include "service/cluster/cluster.h"

#include "service/cluster/node.h"
#include "service/cluster/topic.h"

#include <inttypes.h>
#include <stdio.h>

constexpr int64_t FIND_PATIENCE = 15 * DK_SECOND;

dk_status dk_cluster_connect(const dk_kafka_settings *settings, const char *node_name,
                             dk_cluster **cluster_out, dk_error *error) {
  char group[DK_NAME_MAX + 1];
  DK_TRY(dk_name_copy(group, settings->group, "group", error));
  dk_cluster *cluster = dk_allocate(1, sizeof *cluster);
  cluster->order = dk_node_order;
  snprintf(cluster->group, sizeof cluster->group, "%s", group);
  snprintf(cluster->name, sizeof cluster->name, "%s", node_name);
  dk_random_fill(&cluster->run, sizeof cluster->run);
  pthread_mutex_init(&cluster->mutex, nullptr);
  dk_condition_init(&cluster->changed);
  dk_error_set(&cluster->stalled, DK_UNAVAILABLE, "this node has not yet reached Kafka");
  if (dk_kafka_open(&cluster->kafka, settings, dk_herald_hear_delivery, cluster, error) != DK_OK) {
    dk_cluster_leave(cluster);
    return error->status;
  }
  *cluster_out = cluster;
  return DK_OK;
}

dk_status dk_cluster_find_group(dk_cluster *cluster, bool *found, dk_error *error) {
  const int64_t deadline = dk_steady_micros() + FIND_PATIENCE;
  dk_topic_extent extent;
  dk_status status = DK_OK;
  while ((status = dk_topic_inspect(&cluster->kafka, &extent, error)) == DK_UNAVAILABLE &&
         dk_steady_micros() < deadline) {
    dk_sleep_micros(200 * DK_MILLISECOND);
  }
  *found = extent.end_offset > 0;
  return status;
}

void dk_cluster_join(dk_cluster *cluster, dk_keystore *keystore, const char *backup_name) {
  cluster->keystore = keystore;
  cluster->backup_name = backup_name == nullptr ? nullptr : dk_copy_string(backup_name);
  dk_keystore_set_order(keystore, &cluster->order);
  cluster->follower = dk_thread_start("dimkey-follow", dk_follow_log, cluster);
  cluster->herald = dk_thread_start("dimkey-herald", dk_herald, cluster);
}

dk_status dk_cluster_await_join(dk_cluster *cluster, dk_join_progress *progress, dk_error *error) {
  {
    DK_LOCK(&cluster->mutex);
    const int64_t deadline = dk_steady_micros() + DK_SECOND;
    while (!(progress->caught_up = dk_node_pass_barrier(cluster, DK_SECOND, error) == DK_OK) &&
           cluster->stopped.status == DK_OK &&
           dk_condition_wait_until(&cluster->changed, &cluster->mutex, deadline) &&
           dk_steady_micros() < deadline) {
    }
    progress->is_member = cluster->position.next_offset > 0;
    progress->suspect = cluster->doubted || cluster->stalled.status == DK_CONFLICT;
    progress->offset = cluster->read_offset;
  }
  return dk_cluster_check(cluster, error);
}

dk_status dk_cluster_check(dk_cluster *cluster, dk_error *error) {
  if (cluster == nullptr) {
    return DK_OK;
  }
  DK_LOCK(&cluster->mutex);
  if (cluster->stopped.status != DK_OK) {
    *error = cluster->stopped;
  }
  return cluster->stopped.status;
}

void dk_cluster_leave(dk_cluster *cluster) {
  if (cluster == nullptr) {
    return;
  }
  if (cluster->keystore != nullptr) {
    cluster->leaving = true;
    pthread_join(cluster->follower, nullptr);
    pthread_join(cluster->herald, nullptr);
    dk_keystore_set_order(cluster->keystore, nullptr);
  }
  dk_kafka_close(&cluster->kafka);
  dk_peers_free(&cluster->peers);
  free(cluster->backup_name);
  free(cluster);
}

dk_cluster *dk_cluster_of(dk_keystore *keystore) {
  return (dk_cluster *)dk_keystore_order(keystore);
}

void dk_cluster_list_nodes(dk_cluster *cluster, dk_buffer *nodes) {
  const int64_t end = dk_kafka_known_end(&cluster->kafka);
  DK_LOCK(&cluster->mutex);
  dk_node self = {.is_self = true,
                  .offset = cluster->position.next_offset,
                  .lag = (uint64_t)DK_MAX(end - cluster->read_offset, 0)};
  memcpy(self.name, cluster->name, sizeof self.name);
  *DK_BUFFER_PUSH(nodes, dk_node) = self;
  for (size_t i = 0; i < DK_BUFFER_COUNT(&cluster->peers.heard, dk_peer); i++) {
    const dk_peer *peer = &DK_BUFFER_ITEMS(&cluster->peers.heard, dk_peer)[i];
    const int64_t silence = dk_wall_micros() - peer->heard_micros;
    dk_node node = {.offset = peer->applied_offset,
                    .lag = (uint64_t)DK_MAX(self.offset - peer->applied_offset, 0),
                    .silent_seconds = (uint32_t)DK_MAX(silence / DK_SECOND, 0)};
    memcpy(node.name, peer->name, sizeof node.name);
    *DK_BUFFER_PUSH(nodes, dk_node) = node;
  }
}

static dk_status check_none_behind(dk_cluster *cluster, int64_t offset, dk_error *error) {
  DK_AUTO_BUFFER nodes = {};
  dk_cluster_list_nodes(cluster, &nodes);
  for (size_t i = 0; i < DK_BUFFER_COUNT(&nodes, dk_node); i++) {
    const dk_node *node = &DK_BUFFER_ITEMS(&nodes, dk_node)[i];
    if (node->offset < offset) {
      return dk_fail(error, DK_CONFLICT,
                     "node %s has reached only offset %" PRId64 ", and the backup %" PRId64
                     ": let it catch up, or give --force and start it afresh from the backup",
                     node->name, node->offset, offset);
    }
  }
  return DK_OK;
}

dk_status dk_cluster_trim(dk_cluster *cluster, dk_bytes backup_position, bool force,
                          int64_t *first_offset, dk_error *error) {
  dk_log_position backup;
  if (dk_log_position_decode(backup_position, &backup, error) != DK_OK ||
      strcmp(backup.group, cluster->group) != 0) {
    return dk_fail(error, DK_INVALID, "the backup was not taken from a node of group %s",
                   cluster->group);
  }
  dk_log_position own;
  DK_TRY(dk_log_position_read(cluster->keystore, &own, error));
  if (backup.next_offset > own.next_offset) {
    return dk_fail(error, DK_INVALID, "the backup is ahead of the log of group %s", cluster->group);
  }
  DK_TRY(force ? DK_OK : check_none_behind(cluster, backup.next_offset, error));
  *first_offset = backup.next_offset - 1; /* a node that starts compares that record */
  return dk_topic_trim(&cluster->kafka, *first_offset, error);
}
