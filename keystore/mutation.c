#include "keystore/mutation.h"

#include "keystore/answers.h"
#include "keystore/order.h"
#include "keystore/replica.h"
#include "keystore/upkeep.h"

constexpr int ENCODING_VERSION = 1;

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

void dk_mutation_encode(const dk_mutation_type *type, dk_bytes payload, dk_bytes request_id,
                        dk_buffer *out) {
  dk_buffer_put_byte(out, ENCODING_VERSION);
  dk_buffer_put_sized(out, dk_bytes_of_string(type->name));
  dk_buffer_put_signed(out, dk_wall_micros());
  dk_buffer_put_sized(out, request_id);
  dk_buffer_put(out, payload);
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

static dk_status apply_in_turn(dk_mutation *mutation, const envelope *contents,
                               const dk_mutation_ending *ending) {
  const dk_status status = apply_once(mutation, contents);
  if (status != DK_OK) {
    dk_batch_free(&mutation->transaction.batch);
    dk_buffer_free(&mutation->transaction.hooks);
  }
  return ending == nullptr ? status : ending->run(mutation, status, ending->context);
}

dk_status dk_mutation_apply(dk_keystore *keystore, dk_bytes encoded,
                            const dk_mutation_ending *ending, dk_buffer *answer, uint64_t *commit,
                            dk_error *error) {
  envelope contents;
  DK_TRY(decode(encoded, &contents, error));
  DK_AUTO_ARENA arena = {};
  dk_mutation mutation = {.keystore = keystore,
                          .time_micros = contents.time_micros,
                          .payload = dk_reader_of(contents.payload),
                          .arena = &arena,
                          .answer = answer,
                          .error = error};
  answer->size = 0;
  DK_TRY(dk_transaction_begin(keystore->committer, &mutation.transaction, error));
  const dk_status status = apply_in_turn(&mutation, &contents, ending);
  *commit =
      dk_transaction_end(&mutation.transaction, contents.type->alone ? DK_END_ALONE : DK_END_QUEUE);
  atomic_store(&keystore->last_mutation_micros, dk_steady_micros());
  return status;
}

dk_status dk_mutation_admit(dk_keystore *keystore, size_t size, dk_error *error) {
  DK_TRY(dk_folder_check_room(&keystore->folder, error));
  return dk_upkeep_throttle(keystore->upkeep, size, error);
}

static dk_status commit_alone(dk_keystore *keystore, dk_bytes encoded, dk_buffer *answer,
                              dk_error *error) {
  DK_TRY(dk_replica_check_single(keystore, error));
  uint64_t commit = 0;
  const dk_status status = dk_mutation_apply(keystore, encoded, nullptr, answer, &commit, error);
  DK_TRY(dk_committer_wait(keystore->committer, commit, error));
  return status;
}

dk_status dk_mutation_submit(dk_keystore *keystore, const dk_mutation_type *type, dk_bytes payload,
                             dk_bytes request_id, dk_buffer *answer, dk_error *error) {
  if (payload.size > DK_MUTATION_MAX_BYTES) {
    return dk_fail(error, DK_TOO_LARGE, "the change takes more than %zu MiB: send fewer rows",
                   DK_MUTATION_MAX_BYTES / DK_MIB);
  }
  DK_TRY(request_id.size == 0 ? DK_OK : dk_answers_check_id(request_id, error));
  DK_TRY(dk_mutation_admit(keystore, payload.size, error));
  DK_AUTO_BUFFER encoded = {};
  dk_mutation_encode(type, payload, request_id, &encoded);
  DK_AUTO_BUFFER unwanted = {};
  answer = answer != nullptr ? answer : &unwanted;
  dk_order *order = keystore->order;
  return order != nullptr ? order->submit(order, dk_buffer_bytes(&encoded), answer, error)
                          : commit_alone(keystore, dk_buffer_bytes(&encoded), answer, error);
}
