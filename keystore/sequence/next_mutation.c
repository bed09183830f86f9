/* Reserves a range. The answer repeats the payload, so that a request id that is used again for
 * another call is caught, and ends with the first number. */
#include "keystore/sequence/sequence.h"

static dk_status apply(dk_mutation *mutation) {
  dk_buffer_put_sized(mutation->answer, mutation->payload.rest);
  const uint32_t number = (uint32_t)dk_read_varint(&mutation->payload);
  const uint64_t count = dk_read_varint(&mutation->payload);
  DK_TRY(dk_mutation_check_payload(mutation));
  dk_entry *entry = nullptr;
  DK_TRY(dk_catalog_resolve(mutation, number, &dk_sequence_kind, &entry));
  DK_TRY(dk_counter_check_issue(mutation, entry, count));
  dk_counter_value *value = &entry->counter.pending;
  dk_buffer_put_uint64(mutation->answer, (uint64_t)value->last_id + 1);
  dk_counter_skip(value, count);
  value->members += count;
  dk_counter_commit(mutation, entry);
  return DK_OK;
}

const dk_mutation_type dk_next_mutation = {.name = "next", .apply = apply};

dk_status dk_sequence_next(dk_keystore *keystore, dk_entry *sequence, uint64_t count,
                           dk_bytes request_id, int64_t *first, dk_error *error) {
  DK_AUTO_BUFFER payload = {};
  dk_buffer_put_varint(&payload, sequence->number);
  dk_buffer_put_varint(&payload, count);
  DK_AUTO_BUFFER answer = {};
  DK_TRY(dk_mutation_submit(keystore, &dk_next_mutation, dk_buffer_bytes(&payload), request_id,
                            &answer, error));
  dk_reader reader = dk_reader_of(dk_buffer_bytes(&answer));
  const dk_bytes answered = dk_read_sized(&reader);
  *first = (int64_t)dk_read_uint64(&reader);
  if (!dk_reader_finished(&reader) || !dk_bytes_equal(answered, dk_buffer_bytes(&payload))) {
    return dk_fail(error, DK_INVALID, "the request id was already used for another call");
  }
  return DK_OK;
}
