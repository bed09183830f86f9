/* The inside of a dk_cluster. Three kinds of thread share it: callers, who send records and wait
 * (node.c); the follower, which applies the log (follower.c); and the herald, which hears of
 * deliveries and tells the others how far this node has come (herald.c). */
#pragma once

#include "keystore/order.h"
#include "keystore/replica.h"
#include "service/cluster/cluster.h"
#include "service/cluster/peers.h"

/* A caller whose mutation is on its way through the log. */
typedef struct dk_waiter {
  struct dk_waiter *next;
  uint64_t ticket;
  bool done;
  dk_buffer *answer;
  dk_error *error; /* its status is DK_OK unless the mutation was refused or not delivered */
} dk_waiter;

struct dk_cluster {
  dk_order order; /* first, so that one leads to the other */
  dk_kafka kafka;
  char name[DK_NODE_NAME_MAX + 1];
  char group[DK_NAME_MAX + 1];
  uint64_t run;
  dk_keystore *keystore;
  char *backup_name;
  pthread_t follower;
  pthread_t herald;
  int64_t excused_offset; /* the follower's: of the last stray record that it has looked into */
  int64_t conflict_patience_micros; /* the follower's */
  atomic_bool check_topic;
  atomic_bool leaving;
  atomic_bool doubted; /* stopped or in dispute: even known keys are not answered */

  pthread_mutex_t mutex; /* guards the rest */
  pthread_cond_t changed;
  dk_error stopped;         /* why, for good */
  dk_error stalled;         /* why the follower is not reading a log that it has checked */
  dk_error undelivered;     /* why the last record was not stored */
  dk_log_position position; /* on disk */
  int64_t read_offset;      /* barriers included */
  dk_peers peers;
  bool roll_called;
  bool slow; /* a barrier took long, and none has come back since */
  dk_waiter *waiters;
  uint64_t last_ticket;
  uint64_t barrier_ticket;
  uint64_t applied_ticket;
  uint64_t failed_ticket;
  int64_t told_offset; /* in the last record sent */
  int64_t told_micros;
};

/* The next four need the mutex. This one returns the record's ticket, or 0 with `error`. */
uint64_t dk_node_send(dk_cluster *cluster, dk_log_record_kind kind, dk_bytes mutation,
                      dk_error *error);
/* NULL if it has given up. */
dk_waiter *dk_node_find_waiter(dk_cluster *cluster, uint64_t ticket);
void dk_node_stop(dk_cluster *cluster, const dk_error *cause);
/* Waits until this node has applied all that was in the log when it was called. */
dk_status dk_node_pass_barrier(dk_cluster *cluster, int64_t patience_micros, dk_error *error);

extern const dk_order dk_node_order;
/* Threads, whose argument is the cluster. */
void *dk_follow_log(void *argument);
void *dk_herald(void *argument);
dk_delivery_listener dk_herald_hear_delivery;
