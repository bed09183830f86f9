/* Applies the log. After any fault that may pass, it starts again from the position on disk. */
#include "base/log.h"
#include "service/cluster/log_start.h"

#include <inttypes.h>
#include <xxhash.h>

constexpr int64_t READ_WAIT = 100 * DK_MILLISECOND;
constexpr int64_t RETRY_AFTER = 200 * DK_MILLISECOND;
/* How long a record that is known to be in the log may take. */
constexpr int64_t RECORD_PATIENCE = 10 * DK_SECOND;
/* Of records that share one sync. */
constexpr size_t ROUND_BYTES = 4 * DK_MIB;
constexpr int ROUND_RECORDS = 1024;

typedef struct {
  uint64_t ticket;
  dk_outcome outcome;
} own_record;

typedef struct {
  dk_cluster *cluster;
  dk_log_position position; /* after the last mutation */
  int64_t read_offset;
  bool checked; /* the log is the one that the store has followed */
  /* Of the current round. */
  uint64_t commit;
  dk_buffer own_records;
} following;

static dk_status apply_mutation(following *log, dk_bytes mutation, uint64_t record_hash,
                                dk_outcome *outcome, dk_error *error) {
  dk_log_position position = log->position;
  position.next_offset = log->read_offset + 1;
  position.lineage = log->read_offset == 0 ? record_hash : position.lineage;
  position.record_hash = record_hash;
  DK_TRY(dk_replica_apply(log->cluster->keystore, mutation, &position, outcome, error));
  log->position = position;
  log->commit = outcome->commit;
  return DK_OK;
}

/* Its sender follows an earlier topic of this name, or else this node does. Once the topic has been
 * checked again, it is the sender: the record is no part of this log. */
static dk_status excuse_stray(following *log, const dk_log_record *record, dk_error *error) {
  if (log->read_offset <= log->cluster->excused_offset) {
    return DK_OK;
  }
  log->cluster->excused_offset = log->read_offset;
  return dk_fail(error, DK_UNAVAILABLE, "it is from %s, which follows another log", record->node);
}

static dk_status apply_record(following *log, dk_bytes bytes, dk_error *error) {
  dk_cluster *cluster = log->cluster;
  dk_log_record record;
  DK_TRY(dk_log_record_decode(bytes, &record, error));
  if (log->read_offset == 0 && (record.kind != DK_RECORD_MUTATION || record.applied_offset != 0)) {
    return dk_fail(error, DK_DAMAGED,
                   "it does not found a group: delete the topic, or use another");
  }
  if (record.lineage != 0 && record.lineage != log->position.lineage) {
    return excuse_stray(log, &record, error);
  }
  own_record applied = {record.ticket};
  const dk_status status =
      record.kind == DK_RECORD_MUTATION
          ? apply_mutation(log, record.mutation, XXH3_64bits(bytes.data, bytes.size),
                           &applied.outcome, error)
          : DK_OK;
  if (status == DK_OK && record.run == cluster->run) {
    *DK_BUFFER_PUSH(&log->own_records, own_record) = applied;
  } else {
    dk_buffer_free(&applied.outcome.answer);
  }
  DK_TRY(status);
  DK_LOCK(&cluster->mutex);
  dk_peers_hear(&cluster->peers, cluster->name, &record);
  dk_peers_remember(&cluster->peers, log->position.next_offset, log->position.checksum);
  cluster->roll_called |= record.kind == DK_RECORD_ROLL_CALL && record.run != cluster->run;
  return DK_OK;
}

static dk_status take_message(following *log, const rd_kafka_message_t *message, dk_error *error) {
  const dk_bytes bytes = dk_bytes_of(message->payload, message->len);
  if (message->offset != log->read_offset) {
    return dk_fail(error, DK_DAMAGED,
                   "there is a gap: Kafka topic %s has offset %" PRId64 " where %" PRId64
                   " was due",
                   log->cluster->kafka.topic_name, message->offset, log->read_offset);
  }
  if (log->read_offset < log->position.next_offset) {
    if (XXH3_64bits(bytes.data, bytes.size) != log->position.record_hash) {
      return dk_log_fail_replaced(log->cluster, "the last record that this node applied differs",
                                  DK_CONFLICT_PATIENCE, error);
    }
  } else if (apply_record(log, bytes, error) != DK_OK) {
    return dk_error_wrap(error, "record %" PRId64 " of Kafka topic %s", message->offset,
                         log->cluster->kafka.topic_name);
  }
  log->read_offset++;
  log->checked = true;
  return DK_OK;
}

/* Takes `message`, and those that are ready behind it. */
static dk_status take_ready_messages(following *log, rd_kafka_message_t *message, dk_error *error) {
  for (size_t bytes = 0, count = 1; message != nullptr; count++) {
    bytes += message->len;
    const dk_status status = take_message(log, message, error);
    rd_kafka_message_destroy(message);
    if (status != DK_OK || bytes >= ROUND_BYTES || count == ROUND_RECORDS) {
      return status;
    }
    DK_TRY(dk_kafka_read(&log->cluster->kafka, 0, &message, error));
  }
  return DK_OK;
}

static void answer_waiter(dk_cluster *cluster, own_record *record) {
  cluster->applied_ticket = DK_MAX(cluster->applied_ticket, record->ticket);
  cluster->slow = false;
  dk_waiter *waiter = dk_node_find_waiter(cluster, record->ticket);
  if (waiter != nullptr && !waiter->done) {
    dk_buffer_free(waiter->answer);
    *waiter->answer = record->outcome.answer;
    record->outcome.answer = (dk_buffer){};
    *waiter->error = record->outcome.refusal;
    waiter->done = true;
  }
}

static void show_round(following *log) {
  dk_cluster *cluster = log->cluster;
  DK_LOCK(&cluster->mutex);
  cluster->position = log->position;
  cluster->read_offset = log->read_offset;
  cluster->doubted = cluster->stopped.status != DK_OK || dk_peers_in_dispute(&cluster->peers);
  cluster->stalled.status = log->checked ? DK_OK : cluster->stalled.status;
  for (size_t i = 0; i < DK_BUFFER_COUNT(&log->own_records, own_record); i++) {
    answer_waiter(cluster, &DK_BUFFER_ITEMS(&log->own_records, own_record)[i]);
  }
  pthread_cond_broadcast(&cluster->changed);
}

static dk_status run_round(following *log, rd_kafka_message_t *message, dk_error *error) {
  dk_keystore *keystore = log->cluster->keystore;
  if (dk_keystore_enter(keystore, error) != DK_OK) {
    rd_kafka_message_destroy(message);
    return error->status;
  }
  log->commit = 0;
  const dk_status taken = take_ready_messages(log, message, error);
  const dk_status synced = dk_committer_wait(keystore->committer, log->commit, error);
  dk_keystore_leave(keystore);
  if (synced == DK_OK) {
    show_round(log);
  }
  for (size_t i = 0; i < DK_BUFFER_COUNT(&log->own_records, own_record); i++) {
    dk_buffer_free(&DK_BUFFER_ITEMS(&log->own_records, own_record)[i].outcome.answer);
  }
  log->own_records.size = 0;
  return synced != DK_OK ? synced : taken;
}

static dk_status read_until_fault(following *log, dk_error *error) {
  dk_cluster *cluster = log->cluster;
  int64_t waiting_since = dk_steady_micros();
  while (!cluster->leaving) {
    rd_kafka_message_t *message = nullptr;
    DK_TRY(dk_kafka_read(&cluster->kafka, READ_WAIT, &message, error));
    const bool overdue =
        message == nullptr && (!log->checked || log->read_offset <= cluster->kafka.stored_offset);
    DK_TRY(message == nullptr ? DK_OK : run_round(log, message, error));
    if (atomic_exchange(&cluster->check_topic, false)) {
      return dk_kafka_unavailable(&cluster->kafka, "a record was not stored", error);
    }
    if (!overdue) {
      waiting_since = dk_steady_micros();
    } else if (dk_steady_micros() - waiting_since > RECORD_PATIENCE) {
      return dk_kafka_unavailable(&cluster->kafka, "no record comes", error);
    }
  }
  return DK_OK;
}

static dk_status follow(dk_cluster *cluster, dk_error *error) {
  following log = {cluster};
  DK_TRY(dk_log_start(cluster, &log.position, error));
  log.read_offset = DK_MAX(log.position.next_offset - 1, 0);
  const dk_status status = read_until_fault(&log, error);
  dk_kafka_stop_reading(&cluster->kafka);
  dk_buffer_free(&log.own_records);
  return status;
}

static void stall(dk_cluster *cluster, const dk_error *cause, bool for_good) {
  DK_LOCK(&cluster->mutex);
  if (for_good) {
    dk_node_stop(cluster, cause);
    return;
  }
  if (cluster->stalled.status == DK_OK) {
    dk_log(DK_LOG_ERROR, "log_stalled", "%s", cause->message);
  }
  cluster->stalled = *cause;
  pthread_cond_broadcast(&cluster->changed);
}

void *dk_follow_log(void *argument) {
  dk_cluster *cluster = argument;
  int64_t conflict_since = 0;
  dk_error error;
  while (!cluster->leaving && follow(cluster, &error) != DK_OK) {
    const int64_t now = dk_steady_micros();
    const bool conflict = error.status == DK_CONFLICT;
    conflict_since = !conflict ? 0 : conflict_since == 0 ? now : conflict_since;
    const bool may_pass = error.status == DK_UNAVAILABLE || error.status == DK_IO ||
                          error.status == DK_DISK_FULL ||
                          (conflict && now - conflict_since < cluster->conflict_patience_micros);
    if (conflict && !may_pass) {
      dk_error_set(&error, DK_CONFLICT,
                   "%s. It was deleted, rewound or made again: back up the node that is furthest "
                   "ahead, restore and resume that, and found a new group from it",
                   error.message);
    }
    stall(cluster, &error, !may_pass);
    if (!may_pass) {
      break;
    }
    dk_sleep_micros(RETRY_AFTER);
    /* The broker that it asked may be out of date. */
    if ((conflict || error.status == DK_UNAVAILABLE) &&
        dk_kafka_renew_consumer(&cluster->kafka, &error) != DK_OK) {
      dk_log(DK_LOG_WARNING, "kafka_reconnecting", "%s", error.message);
    }
  }
  return nullptr;
}
