#include "base/log.h"
#include "service/cluster/node.h"

#include <inttypes.h>

constexpr int64_t TICK = 100 * DK_MILLISECOND;
constexpr int64_t BUSY_HEARTBEAT = DK_SECOND;
constexpr int64_t IDLE_HEARTBEAT = 10 * DK_SECOND;
/* For the others to answer a roll call, once this node has read it back. */
constexpr int64_t DISPUTE_PATIENCE = 3 * DK_SECOND;

typedef struct {
  int64_t offset;
  uint64_t roll_call;
  int64_t deadline;
} dispute;

void dk_herald_hear_delivery(void *context, uint64_t ticket, const char *failure) {
  dk_cluster *cluster = context;
  DK_LOCK(&cluster->mutex);
  const bool was_down = cluster->undelivered.status != DK_OK;
  cluster->undelivered.status = DK_OK;
  if (failure != nullptr) {
    (void)dk_kafka_unavailable(&cluster->kafka, failure, &cluster->undelivered);
    cluster->check_topic = true; /* its deletion shows in no other way */
    cluster->failed_ticket = DK_MAX(cluster->failed_ticket, ticket);
    dk_waiter *waiter = dk_node_find_waiter(cluster, ticket);
    if (waiter != nullptr && !waiter->done) {
      *waiter->error = cluster->undelivered;
      waiter->done = true;
    }
  }
  if (failure != nullptr && !was_down) {
    dk_log(DK_LOG_ERROR, "kafka_unavailable", "%s", cluster->undelivered.message);
  } else if (failure == nullptr && was_down) {
    dk_log(DK_LOG_INFO, "kafka_available", "records are stored again");
  }
  if (failure != nullptr || was_down) {
    pthread_cond_broadcast(&cluster->changed);
  }
}

/* One that is not sent is made up for by the next. */
static uint64_t announce(dk_cluster *cluster, dk_log_record_kind kind) {
  dk_error ignored;
  cluster->roll_called = false;
  return dk_node_send(cluster, kind, (dk_bytes){}, &ignored);
}

static void pursue_dispute(dk_cluster *cluster, dispute *open) {
  const dk_peers *peers = &cluster->peers;
  if (open->offset != peers->disputed_offset ||
      (open->roll_call <= cluster->failed_ticket && open->deadline == 0)) {
    dk_log(DK_LOG_ERROR, "checksums_differ", "this node and %s differ before offset %" PRId64,
           peers->disputed_by, peers->disputed_offset);
    *open = (dispute){peers->disputed_offset, announce(cluster, DK_RECORD_ROLL_CALL)};
  } else if (open->deadline == 0 && cluster->applied_ticket >= open->roll_call) {
    open->deadline = dk_steady_micros() + DISPUTE_PATIENCE;
  } else if (open->deadline != 0 && dk_steady_micros() > open->deadline) {
    dk_error cause;
    dk_error_set(&cause, DK_DAMAGED,
                 "this node's checksum before offset %" PRId64 " differs from that of %s, and no "
                 "other node agrees with it: start it afresh, with an empty folder",
                 peers->disputed_offset, peers->disputed_by);
    dk_node_stop(cluster, &cause);
  }
}

static void speak(dk_cluster *cluster, dispute *open) {
  DK_LOCK(&cluster->mutex);
  if (cluster->stalled.status != DK_OK || cluster->stopped.status != DK_OK) {
    return;
  }
  if (dk_peers_in_dispute(&cluster->peers)) {
    pursue_dispute(cluster, open);
  }
  /* While Kafka is down, heartbeats are also how the node learns that it is back. */
  const bool has_news =
      cluster->told_offset != cluster->position.next_offset || cluster->undelivered.status != DK_OK;
  const int64_t silence = dk_steady_micros() - cluster->told_micros;
  if (cluster->roll_called || silence > (has_news ? BUSY_HEARTBEAT : IDLE_HEARTBEAT)) {
    announce(cluster, DK_RECORD_BARRIER);
  }
}

void *dk_herald(void *argument) {
  dk_cluster *cluster = argument;
  dispute open = {};
  while (!cluster->leaving) {
    dk_error error;
    if (dk_kafka_poll(&cluster->kafka, TICK, &error) != DK_OK) {
      DK_LOCK(&cluster->mutex);
      dk_node_stop(cluster, &error);
      break;
    }
    speak(cluster, &open);
  }
  return nullptr;
}
