#include "keystore/mutation.h"

#include "keystore/answers.h"
#include "keystore/order.h"
#include "keystore/replica.h"
#include "keystore/steps.h"
#include "keystore/upkeep.h"

/* The numbers are stored. */
typedef enum {
  ENCODING_PLAIN = 1,
  ENCODING_WITH_STEPS = 2,
} encoding_version;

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
  size_t step_bytes;
  dk_bytes payload;
} envelope;

static void encode(const envelope *contents, dk_buffer *out) {
  const bool has_steps = contents->step_bytes != SIZE_MAX;
  dk_buffer_put_byte(out, has_steps ? ENCODING_WITH_STEPS : ENCODING_PLAIN);
  dk_buffer_put_sized(out, dk_bytes_of_string(contents->type->name));
  dk_buffer_put_signed(out, dk_wall_micros());
  dk_buffer_put_sized(out, contents->request_id);
  if (has_steps) {
    dk_buffer_put_varint(out, contents->step_bytes);
  }
  dk_buffer_put(out, contents->payload);
}

void dk_mutation_encode(const dk_mutation_type *type, dk_bytes payload, dk_bytes request_id,
                        dk_buffer *out) {
  encode(
      &(envelope){
          .type = type, .request_id = request_id, .step_bytes = SIZE_MAX, .payload = payload},
      out);
}

static dk_status decode(dk_bytes encoded, envelope *contents, dk_error *error) {
  dk_reader reader = dk_reader_of(encoded);
  const uint8_t version = dk_read_byte(&reader);
  const dk_bytes name = dk_read_sized(&reader);
  contents->time_micros = dk_read_signed(&reader);
  contents->request_id = dk_read_sized(&reader);
  contents->step_bytes = version == ENCODING_WITH_STEPS ? dk_read_varint(&reader) : SIZE_MAX;
  contents->payload = reader.rest;
  const bool is_readable =
      (version == ENCODING_PLAIN || version == ENCODING_WITH_STEPS) && !reader.failed;
  for (size_t i = 0; i < DK_LENGTH(types) && is_readable; i++) {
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
  if (mutation->step_bytes != SIZE_MAX) {
    DK_TRY(dk_steps_resume(mutation));
  }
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
  /* After a failure a node stops, and goes on from the same step when it is started again. A single
   * store takes other mutations next, so it must give the rest up. */
  if (mutation->has_stored_steps && (status == DK_OK || ending == nullptr)) {
    dk_steps_forget(&mutation->transaction.batch);
  }
  if (mutation->has_stored_steps && status != DK_OK &&
      !dk_committer_failed(mutation->keystore->committer)) {
    (void)dk_error_wrap(mutation->error, "after a part of the change was written");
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
                          .error = error,
                          .step_bytes = contents.step_bytes,
                          .encoded = encoded};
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

dk_status dk_mutation_commit_alone(dk_keystore *keystore, dk_bytes encoded, dk_buffer *answer,
                                   dk_error *error) {
  DK_TRY(dk_replica_check_single(keystore, error));
  uint64_t commit = 0;
  const dk_status status = dk_mutation_apply(keystore, encoded, nullptr, answer, &commit, error);
  DK_TRY(dk_committer_wait(keystore->committer, commit, error));
  return status;
}

static dk_status submit(dk_keystore *keystore, const envelope *contents, dk_buffer *answer,
                        dk_error *error) {
  if (contents->payload.size > DK_MUTATION_MAX_BYTES) {
    return dk_fail(error, DK_TOO_LARGE, "the change takes more than %zu MiB: send fewer rows",
                   DK_MUTATION_MAX_BYTES / DK_MIB);
  }
  if (contents->request_id.size > 0) {
    DK_TRY(dk_answers_check_id(contents->request_id, error));
  }
  DK_TRY(dk_mutation_admit(keystore, contents->payload.size, error));
  DK_AUTO_BUFFER encoded = {};
  encode(contents, &encoded);
  DK_AUTO_BUFFER unwanted = {};
  answer = answer != nullptr ? answer : &unwanted;
  dk_order *order = keystore->order;
  return order != nullptr
             ? order->submit(order, dk_buffer_bytes(&encoded), answer, error)
             : dk_mutation_commit_alone(keystore, dk_buffer_bytes(&encoded), answer, error);
}

dk_status dk_mutation_submit(dk_keystore *keystore, const dk_mutation_type *type, dk_bytes payload,
                             dk_bytes request_id, dk_buffer *answer, dk_error *error) {
  const envelope contents = {
      .type = type, .request_id = request_id, .step_bytes = SIZE_MAX, .payload = payload};
  return submit(keystore, &contents, answer, error);
}

dk_status dk_mutation_submit_in_steps(dk_keystore *keystore, const dk_mutation_type *type,
                                      dk_bytes payload, dk_bytes request_id, dk_buffer *answer,
                                      dk_error *error) {
  const envelope contents = {.type = type,
                             .request_id = request_id,
                             .step_bytes = dk_budget_step_bytes(&keystore->budget),
                             .payload = payload};
  return submit(keystore, &contents, answer, error);
}
