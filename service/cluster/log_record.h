/* A record of a group's log. */
#pragma once

#include "base/buffer.h"

constexpr int DK_NODE_NAME_MAX = 255;

/* The numbers are part of the encoding. */
typedef enum {
  DK_RECORD_MUTATION = 1,
  /* Changes nothing. A node that reads its own back has applied all that came before. */
  DK_RECORD_BARRIER = 2,
  /* A barrier that every other node answers with one. */
  DK_RECORD_ROLL_CALL = 3,
} dk_log_record_kind;

typedef struct {
  dk_log_record_kind kind;
  uint64_t lineage; /* of the log that the sender follows; 0 until it has read its first record */
  char node[DK_NODE_NAME_MAX + 1];
  uint64_t run;    /* random, for each start of the sender */
  uint64_t ticket; /* rises within a run */
  int64_t time_micros;
  /* The sender's checksum, which covers its mutations before that offset. */
  int64_t applied_offset;
  uint64_t checksum;
  dk_bytes mutation;
} dk_log_record;

void dk_log_record_encode(const dk_log_record *record, dk_buffer *out);
/* Borrows from `bytes`. */
dk_status dk_log_record_decode(dk_bytes bytes, dk_log_record *record, dk_error *error);
