/* What a node learns of the others from their records: how far each has come, and whether their
 * checksums agree with its own.
 *
 * A differing checksum opens a dispute. It is settled in this node's favour when a third node shows
 * the same checksum as this one, at or after the disputed offset. */
#pragma once

#include "service/cluster/log_record.h"

constexpr int DK_PEERS_REMEMBERED_CHECKSUMS = 4096;

typedef struct {
  char name[DK_NODE_NAME_MAX + 1];
  int64_t applied_offset;
  int64_t heard_micros; /* on its own wall clock */
} dk_peer;

/* Zeroed is empty. */
typedef struct {
  dk_buffer heard; /* dk_peer, without those that have been silent for an hour */
  struct {
    int64_t offset;
    uint64_t checksum;
  } own[DK_PEERS_REMEMBERED_CHECKSUMS];
  int64_t confirmed_offset;
  int64_t disputed_offset;
  char disputed_by[DK_NODE_NAME_MAX + 1];
} dk_peers;

/* This node's own checksum, for the mutations before `offset`. */
void dk_peers_remember(dk_peers *peers, int64_t offset, uint64_t checksum);
void dk_peers_hear(dk_peers *peers, const char *own_name, const dk_log_record *record);
void dk_peers_free(dk_peers *peers);

static inline bool dk_peers_in_dispute(const dk_peers *peers) {
  return peers->disputed_offset > peers->confirmed_offset;
}
