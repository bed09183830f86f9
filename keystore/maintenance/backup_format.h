/* The bytes of a backup, which docs/recovery.md describes. */
#pragma once

#include "keystore/maintenance/records.h"

constexpr int DK_LOG_POSITION_MAX_BYTES = 1024;

typedef struct {
  dk_store_identity identity;
  uint64_t commit;
  int64_t time_micros;
  /* The value of the DK_SPACE_LOG_POSITION record; empty if the store belongs to no group. */
  size_t log_position_size;
  uint8_t log_position[DK_LOG_POSITION_MAX_BYTES];
} dk_backup_header;

/* Takes the next bytes of a backup. */
typedef dk_status dk_backup_sink(void *context, dk_bytes bytes, dk_error *error);

/* Set the first two fields; begin, add records in order, and end. */
typedef struct {
  dk_backup_sink *sink;
  void *context;
  dk_buffer frame;
  uint64_t checksum;
} dk_backup_writer;

dk_status dk_backup_begin(dk_backup_writer *writer, const dk_backup_header *header,
                          dk_error *error);
/* A dk_record_visitor for a dk_backup_writer. */
dk_status dk_backup_add(void *context, dk_bytes key, dk_bytes value, dk_error *error);
dk_status dk_backup_end(dk_backup_writer *writer, dk_error *error);
void dk_backup_writer_free(dk_backup_writer *writer);

/* Checks a backup that comes in pieces of any size. Set the first two fields, or neither. */
typedef struct {
  dk_record_visitor *visit; /* gets a record once its checksum has passed */
  void *context;
  dk_backup_header header;
  uint64_t records;
  uint64_t bytes; /* that have passed */
  enum {
    DK_BACKUP_AT_MAGIC,
    DK_BACKUP_AT_HEADER,
    DK_BACKUP_AT_RECORDS,
    DK_BACKUP_ENDED,
  } stage;
  bool has_state;
  dk_buffer waiting;
  uint64_t checksum;
} dk_backup_reader;

#define DK_AUTO_BACKUP_READER DK_CLEANUP(dk_backup_reader_free) dk_backup_reader

dk_status dk_backup_feed(dk_backup_reader *reader, dk_bytes piece, dk_error *error);
/* After the last piece: refuses a backup that was cut short. */
dk_status dk_backup_check_end(const dk_backup_reader *reader, dk_error *error);
void dk_backup_reader_free(dk_backup_reader *reader);
