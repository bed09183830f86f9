#include "service/cluster/peers.h"

#include "base/clock.h"

#include <stdio.h>

constexpr int64_t FORGET_AFTER = DK_SECOND * 3600;

void dk_peers_remember(dk_peers *peers, int64_t offset, uint64_t checksum) {
  peers->own[offset % DK_PEERS_REMEMBERED_CHECKSUMS].offset = offset;
  peers->own[offset % DK_PEERS_REMEMBERED_CHECKSUMS].checksum = checksum;
}

static void note_progress(dk_peers *peers, const dk_log_record *record) {
  dk_peer *heard = DK_BUFFER_ITEMS(&peers->heard, dk_peer);
  size_t count = DK_BUFFER_COUNT(&peers->heard, dk_peer);
  dk_peer *sender = nullptr;
  for (size_t i = 0; i < count; i++) {
    if (strcmp(heard[i].name, record->node) == 0) {
      sender = &heard[i];
    } else if (heard[i].heard_micros < dk_wall_micros() - FORGET_AFTER) {
      heard[i--] = heard[--count];
    }
  }
  peers->heard.size = count * sizeof *heard;
  if (sender == nullptr) {
    sender = DK_BUFFER_PUSH(&peers->heard, dk_peer);
    snprintf(sender->name, sizeof sender->name, "%s", record->node);
  }
  sender->applied_offset = record->applied_offset;
  sender->heard_micros = record->time_micros;
}

void dk_peers_hear(dk_peers *peers, const char *own_name, const dk_log_record *record) {
  const bool is_other = strcmp(record->node, own_name) != 0;
  if (is_other) {
    note_progress(peers, record);
  }
  const int64_t offset = record->applied_offset;
  if (offset == 0 || peers->own[offset % DK_PEERS_REMEMBERED_CHECKSUMS].offset != offset) {
    return;
  }
  if (peers->own[offset % DK_PEERS_REMEMBERED_CHECKSUMS].checksum == record->checksum) {
    peers->confirmed_offset = DK_MAX(peers->confirmed_offset, is_other ? offset : 0);
  } else if (offset > peers->disputed_offset) {
    peers->disputed_offset = offset;
    snprintf(peers->disputed_by, sizeof peers->disputed_by, "%s", record->node);
  }
}

void dk_peers_free(dk_peers *peers) {
  dk_buffer_free(&peers->heard);
}
