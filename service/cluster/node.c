/* Sending records, and waiting for them to come back: the keystore's order. */
#include "service/cluster/node.h"

#include <inttypes.h>

/* For a record that Kafka has stored, while this node works through those before it. */
constexpr int64_t PATIENCE = 30 * DK_SECOND;
constexpr int64_t BRIEF_PATIENCE = DK_SECOND;

uint64_t dk_node_send(dk_cluster *cluster, dk_log_record_kind kind, dk_bytes mutation,
                      dk_error *error) {
  dk_log_record record = {.kind = kind,
                          .lineage = cluster->position.lineage,
                          .run = cluster->run,
                          .ticket = ++cluster->last_ticket,
                          .time_micros = dk_wall_micros(),
                          .applied_offset = cluster->position.next_offset,
                          .checksum = cluster->position.checksum,
                          .mutation = mutation};
  memcpy(record.node, cluster->name, sizeof record.node);
  DK_AUTO_BUFFER encoded = {};
  dk_log_record_encode(&record, &encoded);
  cluster->told_offset = record.applied_offset;
  cluster->told_micros = dk_steady_micros();
  return dk_kafka_send(&cluster->kafka, &encoded, record.ticket, error) == DK_OK ? record.ticket
                                                                                 : 0;
}

dk_waiter *dk_node_find_waiter(dk_cluster *cluster, uint64_t ticket) {
  dk_waiter *waiter = cluster->waiters;
  while (waiter != nullptr && waiter->ticket != ticket) {
    waiter = waiter->next;
  }
  return waiter;
}

void dk_node_stop(dk_cluster *cluster, const dk_error *cause) {
  if (cluster->stopped.status == DK_OK) {
    cluster->stopped = *cause;
    cluster->doubted = true;
    pthread_cond_broadcast(&cluster->changed);
  }
}

/* As DK_UNAVAILABLE, so that clients move to another node. */
static dk_status check_trusted(dk_cluster *cluster, dk_error *error) {
  if (cluster->stopped.status != DK_OK) {
    return dk_fail(error, DK_UNAVAILABLE, "this node has stopped: %s", cluster->stopped.message);
  }
  if (dk_peers_in_dispute(&cluster->peers)) {
    return dk_fail(error, DK_UNAVAILABLE, "this node's checksum differs from another's");
  }
  return DK_OK;
}

static dk_status check_reachable(dk_cluster *cluster, dk_error *error) {
  DK_TRY(check_trusted(cluster, error));
  const dk_error *cause =
      cluster->stalled.status != DK_OK ? &cluster->stalled : &cluster->undelivered;
  return cause->status == DK_OK ? DK_OK : dk_fail(error, DK_UNAVAILABLE, "%s", cause->message);
}

static bool wait_until(dk_cluster *cluster, int64_t deadline) {
  return dk_condition_wait_until(&cluster->changed, &cluster->mutex, deadline);
}

/* While Kafka is known to be down, nothing is queued, and callers soon hear why. */
static dk_status await_reachable(dk_cluster *cluster, dk_error *error) {
  const int64_t deadline = dk_steady_micros() + BRIEF_PATIENCE;
  dk_status status = DK_OK;
  while ((status = check_reachable(cluster, error)) != DK_OK && wait_until(cluster, deadline)) {
  }
  return status;
}

static dk_status await_change(dk_cluster *cluster, int64_t deadline, dk_error *error) {
  DK_TRY(check_reachable(cluster, error));
  return wait_until(cluster, deadline)
             ? DK_OK
             : dk_fail(error, DK_UNAVAILABLE,
                       "this node is behind its group, at offset %" PRId64 " of the log",
                       cluster->read_offset);
}

static void remove_waiter(dk_cluster *cluster, const dk_waiter *waiter) {
  dk_waiter **link = &cluster->waiters;
  while (*link != waiter) {
    link = &(*link)->next;
  }
  *link = waiter->next;
}

static dk_status submit(dk_order *order, dk_bytes mutation, dk_buffer *answer, dk_error *error) {
  dk_cluster *cluster = (dk_cluster *)order;
  DK_LOCK(&cluster->mutex);
  DK_TRY(await_reachable(cluster, error));
  dk_error refusal;
  dk_waiter waiter = {cluster->waiters, dk_node_send(cluster, DK_RECORD_MUTATION, mutation, error),
                      .answer = answer, .error = &refusal};
  if (waiter.ticket == 0) {
    return error->status;
  }
  cluster->waiters = &waiter;
  const int64_t deadline = dk_steady_micros() + PATIENCE;
  while (!waiter.done && await_change(cluster, deadline, error) == DK_OK) {
  }
  remove_waiter(cluster, &waiter);
  if (!waiter.done) {
    return error->status;
  }
  if (refusal.status != DK_OK) {
    *error = refusal;
  }
  return refusal.status;
}

/* Any record of ours that was sent after the call began will do, so callers share barriers. The
 * brokers' own word on the log's end would not do: a leader that was replaced still gives one. */
dk_status dk_node_pass_barrier(dk_cluster *cluster, int64_t patience_micros, dk_error *error) {
  const uint64_t wanted = cluster->last_ticket + 1;
  const int64_t deadline = dk_steady_micros() + patience_micros;
  while (cluster->applied_ticket < wanted) {
    DK_TRY(check_reachable(cluster, error));
    if (cluster->barrier_ticket <= DK_MAX(cluster->applied_ticket, cluster->failed_ticket)) {
      /* The first is a roll call, so that a node that starts learns of the others. */
      const dk_log_record_kind kind =
          cluster->barrier_ticket == 0 ? DK_RECORD_ROLL_CALL : DK_RECORD_BARRIER;
      cluster->barrier_ticket = dk_node_send(cluster, kind, (dk_bytes){}, error);
      DK_TRY(cluster->barrier_ticket == 0 ? error->status : DK_OK);
    }
    DK_TRY(await_change(cluster, deadline, error));
  }
  return check_trusted(cluster, error);
}

static dk_status catch_up(dk_order *order, dk_freshness freshness, dk_error *error) {
  dk_cluster *cluster = (dk_cluster *)order;
  if (freshness == DK_LOCAL && !cluster->doubted) {
    return DK_OK;
  }
  DK_LOCK(&cluster->mutex);
  if (freshness == DK_FRESH) {
    DK_TRY(await_reachable(cluster, error));
    return dk_node_pass_barrier(cluster, PATIENCE, error);
  }
  if (freshness == DK_FRESH_IF_POSSIBLE && !cluster->slow) {
    cluster->slow = dk_node_pass_barrier(cluster, BRIEF_PATIENCE, error) != DK_OK;
  }
  return check_trusted(cluster, error);
}

const dk_order dk_node_order = {submit, catch_up};
