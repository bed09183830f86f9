#include "service/cluster/log_record.h"

#include "base/reader.h"

#define MAGIC "dk"
constexpr int VERSION = 1;

void dk_log_record_encode(const dk_log_record *record, dk_buffer *out) {
  dk_buffer_put(out, dk_bytes_of_string(MAGIC));
  dk_buffer_put_byte(out, VERSION);
  dk_buffer_put_byte(out, (uint8_t)record->kind);
  dk_buffer_put_uint64(out, record->lineage);
  dk_buffer_put_sized(out, dk_bytes_of_string(record->node));
  dk_buffer_put_uint64(out, record->run);
  dk_buffer_put_varint(out, record->ticket);
  dk_buffer_put_signed(out, record->time_micros);
  dk_buffer_put_signed(out, record->applied_offset);
  dk_buffer_put_uint64(out, record->checksum);
  dk_buffer_put(out, record->mutation);
}

dk_status dk_log_record_decode(dk_bytes bytes, dk_log_record *record, dk_error *error) {
  dk_reader reader = dk_reader_of(bytes);
  const bool ours =
      dk_bytes_equal(dk_read_bytes(&reader, strlen(MAGIC)), dk_bytes_of_string(MAGIC));
  const uint8_t version = dk_read_byte(&reader);
  record->kind = (dk_log_record_kind)dk_read_byte(&reader);
  if (ours && (version > VERSION || record->kind > DK_RECORD_ROLL_CALL)) {
    return dk_fail(error, DK_UNSUPPORTED, "it is from a later release: upgrade this node");
  }
  record->lineage = dk_read_uint64(&reader);
  dk_read_string(&reader, record->node, sizeof record->node);
  record->run = dk_read_uint64(&reader);
  record->ticket = dk_read_varint(&reader);
  record->time_micros = dk_read_signed(&reader);
  record->applied_offset = dk_read_signed(&reader);
  record->checksum = dk_read_uint64(&reader);
  record->mutation = reader.rest;
  return ours && !reader.failed && record->kind >= DK_RECORD_MUTATION && record->applied_offset >= 0
             ? DK_OK
             : dk_fail(error, DK_DAMAGED, "it was not written by dimkey");
}
