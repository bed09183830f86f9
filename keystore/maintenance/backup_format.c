#include "keystore/maintenance/backup_format.h"

#include <inttypes.h>
#include <xxhash.h>

#define MAGIC "dimkey backup\n"
constexpr int VERSION = 1;
constexpr size_t FRAME_TARGET_BYTES = 512 * DK_KIB;
/* More than any record takes. */
constexpr size_t FRAME_MAX_BYTES = 128 * DK_MIB;
constexpr size_t SIZE_BYTES = sizeof(uint32_t);

/* Each seeds the next, so that frames cannot be lost, repeated or swapped. */
static uint64_t checksum_of(dk_bytes payload, uint64_t previous) {
  return XXH3_64bits_withSeed(payload.data, payload.size, previous);
}

static void begin_frame(dk_backup_writer *writer) {
  writer->frame.size = 0;
  dk_buffer_put_uint32(&writer->frame, 0);
}

static dk_status end_frame(dk_backup_writer *writer, dk_error *error) {
  const dk_bytes payload = dk_bytes_after(dk_buffer_bytes(&writer->frame), SIZE_BYTES);
  DK_ASSERT(payload.size <= FRAME_MAX_BYTES);
  *DK_BUFFER_ITEMS(&writer->frame, uint32_t) = htobe32((uint32_t)payload.size);
  writer->checksum = checksum_of(payload, writer->checksum);
  dk_buffer_put_uint64(&writer->frame, writer->checksum);
  DK_TRY(writer->sink(writer->context, dk_buffer_bytes(&writer->frame), error));
  begin_frame(writer);
  return DK_OK;
}

dk_status dk_backup_begin(dk_backup_writer *writer, const dk_backup_header *header,
                          dk_error *error) {
  DK_TRY(writer->sink(writer->context, dk_bytes_of_string(MAGIC), error));
  begin_frame(writer);
  dk_buffer *frame = &writer->frame;
  dk_buffer_put_varint(frame, VERSION);
  dk_buffer_put_sized(frame, dk_bytes_of_string(header->identity.id.text));
  dk_buffer_put_sized(frame, dk_bytes_of_string(header->identity.epoch.text));
  dk_buffer_put_varint(frame, header->commit);
  dk_buffer_put_signed(frame, header->time_micros);
  dk_buffer_put_sized(frame, dk_bytes_of(header->log_position, header->log_position_size));
  return end_frame(writer, error);
}

dk_status dk_backup_add(void *context, dk_bytes key, dk_bytes value, dk_error *error) {
  dk_backup_writer *writer = context;
  dk_buffer_put_sized(&writer->frame, key);
  dk_buffer_put_sized(&writer->frame, value);
  return writer->frame.size < FRAME_TARGET_BYTES ? DK_OK : end_frame(writer, error);
}

dk_status dk_backup_end(dk_backup_writer *writer, dk_error *error) {
  DK_TRY(writer->frame.size > SIZE_BYTES ? end_frame(writer, error) : DK_OK);
  return end_frame(writer, error);
}

void dk_backup_writer_free(dk_backup_writer *writer) {
  dk_buffer_free(&writer->frame);
}

static dk_status damaged(const dk_backup_reader *reader, dk_error *error) {
  return dk_fail(error, DK_DAMAGED, "the backup is damaged after byte %" PRIu64 ": use another",
                 reader->bytes);
}

static dk_status not_a_backup(dk_error *error) {
  return dk_fail(error, DK_INVALID, "it is not a dimkey backup; if it is compressed, unpack it");
}

static dk_status read_header(dk_backup_reader *reader, dk_reader *frame, dk_error *error) {
  const uint64_t version = dk_read_varint(frame);
  if (version > VERSION) {
    return dk_fail(error, DK_UNSUPPORTED,
                   "the backup has format %" PRIu64
                   ", and this release reads up to %d: upgrade dimkey",
                   version, VERSION);
  }
  dk_backup_header *header = &reader->header;
  dk_read_string(frame, header->identity.id.text, sizeof header->identity.id.text);
  dk_read_string(frame, header->identity.epoch.text, sizeof header->identity.epoch.text);
  header->commit = dk_read_varint(frame);
  header->time_micros = dk_read_signed(frame);
  const size_t size = dk_read_count(frame);
  header->log_position_size = DK_MIN(size, sizeof header->log_position);
  dk_read_into(frame, header->log_position, header->log_position_size);
  reader->stage = DK_BACKUP_AT_RECORDS;
  return dk_reader_finished(frame) ? DK_OK : damaged(reader, error);
}

static dk_status read_records(dk_backup_reader *reader, dk_reader *frame, dk_error *error) {
  if (frame->rest.size == 0) {
    reader->stage = DK_BACKUP_ENDED;
    return reader->has_state ? DK_OK : damaged(reader, error);
  }
  while (frame->rest.size > 0) {
    const dk_bytes key = dk_read_sized(frame);
    const dk_bytes value = dk_read_sized(frame);
    if (frame->failed || key.size == 0 || key.data[0] == DK_SPACE_HEAD) {
      return damaged(reader, error);
    }
    reader->has_state |= key.data[0] == DK_SPACE_STATE;
    reader->records++;
    DK_TRY(reader->visit == nullptr ? DK_OK : reader->visit(reader->context, key, value, error));
  }
  return DK_OK;
}

/* The next two fail `input`, and do nothing else, until all that they need has come. */
static dk_status read_magic(dk_backup_reader *reader, dk_reader *input, dk_error *error) {
  const dk_bytes magic = dk_read_bytes(input, strlen(MAGIC));
  if (input->failed) {
    return DK_OK;
  }
  reader->stage = DK_BACKUP_AT_HEADER;
  return dk_bytes_equal(magic, dk_bytes_of_string(MAGIC)) ? DK_OK : not_a_backup(error);
}

static dk_status read_frame(dk_backup_reader *reader, dk_reader *input, dk_error *error) {
  const uint32_t size = dk_read_uint32(input);
  if (size > FRAME_MAX_BYTES || reader->stage == DK_BACKUP_ENDED) {
    return damaged(reader, error);
  }
  dk_reader frame = dk_reader_of(dk_read_bytes(input, size));
  const uint64_t checksum = dk_read_uint64(input);
  if (input->failed) {
    return DK_OK;
  }
  if (checksum != checksum_of(frame.rest, reader->checksum)) {
    return damaged(reader, error);
  }
  reader->checksum = checksum;
  return reader->stage == DK_BACKUP_AT_HEADER ? read_header(reader, &frame, error)
                                              : read_records(reader, &frame, error);
}

dk_status dk_backup_feed(dk_backup_reader *reader, dk_bytes piece, dk_error *error) {
  dk_buffer_put(&reader->waiting, piece);
  dk_bytes rest = dk_buffer_bytes(&reader->waiting);
  while (rest.size > 0) {
    dk_reader input = dk_reader_of(rest);
    DK_TRY(reader->stage == DK_BACKUP_AT_MAGIC ? read_magic(reader, &input, error)
                                               : read_frame(reader, &input, error));
    if (input.failed) {
      break;
    }
    reader->bytes += rest.size - input.rest.size;
    rest = input.rest;
  }
  if (rest.size < reader->waiting.size) {
    memmove(reader->waiting.data, rest.data, rest.size);
    reader->waiting.size = rest.size;
  }
  return DK_OK;
}

dk_status dk_backup_check_end(const dk_backup_reader *reader, dk_error *error) {
  if (reader->stage == DK_BACKUP_AT_MAGIC) {
    return reader->waiting.size == 0 ? dk_fail(error, DK_INVALID, "the backup is empty")
                                     : not_a_backup(error);
  }
  return reader->stage == DK_BACKUP_ENDED
             ? DK_OK
             : dk_fail(error, DK_DAMAGED,
                       "the backup is cut short, or damaged, after byte %" PRIu64 ": use another",
                       reader->bytes);
}

void dk_backup_reader_free(dk_backup_reader *reader) {
  dk_buffer_free(&reader->waiting);
}
