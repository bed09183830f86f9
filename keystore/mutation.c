#include "keystore/mutation.h"

#include "keystore/answers.h"
#include "keystore/upkeep.h"

#define ENCODING_VERSION 1

#define DK_ENTRY(type) extern const dk_mutation_type type;
#include "mutations.inc"
#undef DK_ENTRY

static const dk_mutation_type *const types[] = {
#define DK_ENTRY(type) &(type),
#include "mutations.inc"
#undef DK_ENTRY
};

/* A mutation's encoding, taken apart. */
typedef struct {
  const dk_mutation_type *type;
  int64_t time_micros;
  dk_bytes request_id;
  dk_bytes payload;
} envelope;

static void encode(const envelope *contents, dk_buffer *out) {
  dk_buffer_put_byte(out, ENCODING_VERSION);
  dk_buffer_put_sized(out, dk_bytes_of_string(contents->type->name));
  dk_buffer_put_signed(out, contents->time_micros);
  dk_buffer_put_sized(out, contents->request_id);
  dk_buffer_put(out, contents->payload);
}

static dk_status decode(dk_bytes encoded, envelope *contents, dk_error *error) {
  dk_reader reader = dk_reader_of(encoded);
  const uint8_t version = dk_read_byte(&reader);
  const dk_bytes name = dk_read_sized(&reader);
  contents->time_micros = dk_read_signed(&reader);
  contents->request_id = dk_read_sized(&reader);
  contents->payload = reader.rest;
  for (size_t i = 0; i < DK_LENGTH(types) && version == ENCODING_VERSION && !reader.failed; i++) {
    if (dk_bytes_equal(name, dk_bytes_of_string(types[i]->name))) {
      contents->type = types[i];
      return DK_OK;
    }
  }
  return dk_fail(error, DK_UNSUPPORTED, "mutation %s, version %u, is from a later release",
                 dk_quote(name).text, version);
}

dk_status dk_mutation_check_payload(const dk_mutation *mutation) {
  return dk_reader_finished(&mutation->payload)
             ? DK_OK
             : dk_fail(mutation->error, DK_DAMAGED, "a mutation cannot be decoded");
}

static dk_status apply_once(dk_mutation *mutation, const envelope *contents) {
  DK_TRY(contents->type->alone ? dk_transaction_settle(&mutation->transaction, mutation->error)
                               : DK_OK);
  if (contents->request_id.size == 0) {
    return contents->type->apply(mutation);
  }
  bool answered = false;
  DK_TRY(dk_answers_recall(mutation, contents->request_id, &answered));
  if (!answered) {
    DK_TRY(contents->type->apply(mutation));
    dk_answers_record(mutation, contents->request_id);
  }
  return DK_OK;
}

/* Even a refusal may rest on earlier mutations, so it too waits for `commit`. */
static dk_status apply(dk_keystore *keystore, dk_bytes encoded, dk_buffer *answer, uint64_t *commit,
                       dk_error *error) {
  envelope contents;
  DK_TRY(decode(encoded, &contents, error));
  DK_AUTO_ARENA arena = {0};
  dk_mutation mutation = {.keystore = keystore,
                          .time_micros = contents.time_micros,
                          .payload = dk_reader_of(contents.payload),
                          .arena = &arena,
                          .answer = answer,
                          .error = error};
  answer->size = 0;
  DK_TRY(dk_transaction_begin(keystore->committer, &mutation.transaction, error));
  const dk_status status = apply_once(&mutation, &contents);
  const dk_transaction_ending ending = contents.type->alone ? DK_END_ALONE : DK_END_QUEUE;
  *commit = dk_transaction_end(&mutation.transaction, status == DK_OK ? ending : DK_END_DISCARD);
  atomic_store(&keystore->last_mutation_micros, dk_steady_micros());
  return status;
}

/* Refusals that differ from machine to machine come before a mutation is put in order. */
static dk_status admit(dk_keystore *keystore, dk_bytes payload, dk_bytes request_id,
                       dk_error *error) {
  if (payload.size > DK_MUTATION_MAX_BYTES) {
    return dk_fail(error, DK_TOO_LARGE, "the change takes more than %zu MiB: send fewer rows",
                   DK_MUTATION_MAX_BYTES / DK_MIB);
  }
  DK_TRY(request_id.size == 0 ? DK_OK : dk_answers_check_id(request_id, error));
  DK_TRY(dk_folder_check_room(&keystore->folder, error));
  return dk_upkeep_throttle(keystore->upkeep, payload.size, error);
}

dk_status dk_mutation_submit(dk_keystore *keystore, const dk_mutation_type *type, dk_bytes payload,
                             dk_bytes request_id, dk_buffer *answer, dk_error *error) {
  DK_TRY(admit(keystore, payload, request_id, error));
  DK_AUTO_BUFFER encoded = {0};
  encode(&(envelope){type, dk_wall_micros(), request_id, payload}, &encoded);
  DK_AUTO_BUFFER unwanted = {0};
  uint64_t commit = 0;
  const dk_status status =
      apply(keystore, dk_buffer_bytes(&encoded), answer ? answer : &unwanted, &commit, error);
  DK_TRY(dk_committer_wait(keystore->committer, commit, error));
  return status;
}
