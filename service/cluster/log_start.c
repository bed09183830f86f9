#include "service/cluster/log_start.h"

#include "service/cluster/topic.h"

#include <inttypes.h>
#include <stdio.h>

/* A leader that was cut off and replaced goes on telling where the log once ended. */
constexpr int64_t SHORT_LOG_PATIENCE = 20 * DK_SECOND;

dk_status dk_log_fail_replaced(dk_cluster *cluster, const char *sign, int64_t patience_micros,
                               dk_error *error) {
  cluster->conflict_patience_micros = patience_micros;
  return dk_fail(error, DK_CONFLICT, "Kafka topic %s is not as this node left it: %s",
                 cluster->kafka.topic_name, sign);
}

static dk_status read_position(dk_cluster *cluster, dk_log_position *position, uint64_t *commit,
                               dk_error *error) {
  DK_TRY(dk_keystore_enter(cluster->keystore, error));
  const dk_keystore_health health = dk_keystore_read_health(cluster->keystore);
  *commit = health.commits;
  const dk_status status = dk_log_position_read(cluster->keystore, position, error);
  dk_keystore_leave(cluster->keystore);
  DK_TRY(status);
  if (position->next_offset > 0 && strcmp(position->group, cluster->group) != 0) {
    return dk_fail(error, DK_WRONG_IDENTITY, "the store belongs to group %s, not to %s",
                   position->group, cluster->group);
  }
  memcpy(position->group, cluster->group, sizeof position->group);
  {
    DK_LOCK(&cluster->mutex);
    cluster->position = *position;
    cluster->read_offset = position->next_offset;
    dk_peers_remember(&cluster->peers, position->next_offset, position->checksum);
  }
  return health.writable ? DK_OK
                         : dk_fail(error, DK_DISK_FULL,
                                   "this node cannot write: its disk is full, or a write failed");
}

static dk_status check_extent(dk_cluster *cluster, const dk_topic_extent *extent,
                              int64_t next_offset, int64_t stored_end, dk_error *error) {
  if (!extent->exists) {
    return dk_log_fail_replaced(cluster, "it is missing", DK_CONFLICT_PATIENCE, error);
  }
  const int64_t reached = DK_MAX(next_offset, stored_end);
  if (extent->end_offset < reached) {
    char sign[100];
    snprintf(sign, sizeof sign, "it ends at offset %" PRId64 ", and this node has reached %" PRId64,
             extent->end_offset, reached);
    return dk_log_fail_replaced(cluster, sign, SHORT_LOG_PATIENCE, error);
  }
  if (extent->first_offset > DK_MAX(next_offset - 1, 0)) {
    return dk_fail(error, DK_NOT_FOUND,
                   "there is a gap: Kafka topic %s was trimmed to offset %" PRId64
                   ", and this node has reached %" PRId64
                   ": start it with an empty folder and --from-backup FILE",
                   cluster->kafka.topic_name, extent->first_offset, next_offset);
  }
  return DK_OK;
}

static dk_status found_group(dk_cluster *cluster, const dk_topic_extent *extent, uint64_t commit,
                             dk_error *error) {
  if (commit > 0 && cluster->backup_name == nullptr) {
    return dk_fail(error, DK_INVALID,
                   "to found group %s from a store that holds data, run `dimkey backup FILE` on it "
                   "and give --from-backup FILE: the other nodes start from that file",
                   cluster->group);
  }
  if (!extent->exists) {
    DK_TRY(dk_topic_create(&cluster->kafka, error));
    return dk_kafka_unavailable(&cluster->kafka, "it is being made", error);
  }
  DK_AUTO_BUFFER founding = {};
  dk_replica_encode_founding(cluster->keystore, commit > 0 ? cluster->backup_name : "", &founding);
  DK_TRY(dk_kafka_start_reading(&cluster->kafka, 0, error));
  DK_LOCK(&cluster->mutex);
  if (dk_node_send(cluster, DK_RECORD_MUTATION, dk_buffer_bytes(&founding), error) == 0) {
    dk_kafka_stop_reading(&cluster->kafka);
    return error->status;
  }
  return DK_OK;
}

dk_status dk_log_start(dk_cluster *cluster, dk_log_position *position, dk_error *error) {
  uint64_t commit = 0;
  DK_TRY(read_position(cluster, position, &commit, error));
  const int64_t stored_end = cluster->kafka.stored_offset + 1; /* before the brokers are asked */
  dk_topic_extent extent;
  DK_TRY(dk_topic_inspect(&cluster->kafka, &extent, error));
  if (position->next_offset == 0 && extent.end_offset == 0) {
    return found_group(cluster, &extent, commit, error);
  }
  DK_TRY(check_extent(cluster, &extent, position->next_offset, stored_end, error));
  return dk_kafka_start_reading(&cluster->kafka, DK_MAX(position->next_offset - 1, 0), error);
}
