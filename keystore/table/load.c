#include "keystore/table/load.h"

#include "keystore/answers.h"
#include "keystore/table/put_encoder.h"
#include "keystore/table/writes.h"

constexpr size_t STEP_BYTES = DK_MIB;
constexpr size_t RUN_BYTES = 64 * DK_MIB;

dk_table_load dk_table_load_start(dk_keystore *keystore, const dk_entry *entry) {
  const size_t run_bytes = DK_MIN(RUN_BYTES, dk_budget_sort_bytes(&keystore->budget) / 4);
  return (dk_table_load){.keystore = keystore,
                         .entry = entry,
                         .repeats_claim = {keystore},
                         .sorter_claim = {keystore},
                         .sorter = {run_bytes, {&keystore->folder}}};
}

static dk_status check_repeat(dk_table_load *load, const dk_put_encoder *encoder, dk_bytes encoded,
                              size_t key_end, dk_error *error) {
  bool differs = false;
  DK_TRY(dk_repeats_note(&load->repeats, dk_bytes_of(encoded.data, key_end),
                         dk_bytes_after(encoded, key_end), &load->repeats_claim, &differs, error));
  if (!differs) {
    return DK_OK;
  }
  DK_AUTO_BUFFER key = {};
  dk_put_encoder_describe(encoder, &key);
  dk_error_set(
      error, DK_CONFLICT, "the key %s came before with other values%s", dk_buffer_string(&key),
      dk_table_is_mapped(encoder->table) ? "; a table made with --force-unique keeps all such rows"
                                         : "");
  return dk_blame_row(DK_CONFLICT, load->rows, error);
}

dk_status dk_table_load_add(dk_table_load *load, const dk_table_input *input, dk_error *error) {
  const dk_table *table = dk_table_of(load->entry);
  DK_TRY(dk_claim_raise(&load->sorter_claim, load->sorter.run_bytes, error));
  DK_AUTO_ARENA arena = {};
  DK_AUTO_BUFFER encoded = {};
  DK_AUTO_PUT_ENCODER encoder;
  DK_TRY(dk_put_encoder_open(&encoder, table, input, &arena, error));
  for (size_t row = 0; row < dk_table_input_rows(input); row++, load->rows++) {
    size_t key_end = 0;
    encoded.size = 0;
    if (dk_put_encoder_add(&encoder, row, &encoded, &key_end, error) != DK_OK) {
      DK_TRY(dk_reject_list_add(&load->rejects, load->rows + 1, error));
      continue;
    }
    DK_TRY(table->force_unique
               ? DK_OK
               : check_repeat(load, &encoder, dk_buffer_bytes(&encoded), key_end, error));
    DK_TRY(load->dry_run || dk_claim_is_refused(&load->repeats_claim)
               ? DK_OK
               : dk_sorter_add(&load->sorter, dk_buffer_bytes(&encoder.row_key),
                               dk_buffer_bytes(&encoded), error));
  }
  load->has_times |= encoder.has_times;
  return DK_OK;
}

/* The same rows always fall into the same steps, whatever the memory. */
typedef struct {
  dk_table_load *load;
  dk_bytes request_id;
  uint64_t steps;
  size_t written;
  size_t count; /* of the next step's rows */
  dk_buffer rows;
  dk_buffer first_key; /* the record keys of its first and last rows */
  dk_buffer last_key;
} writing;

/* A put reads the rows that it replaces, which may be far wider than its own. */
static bool may_replace_much(const writing *work) {
  dk_keystore *keystore = work->load->keystore;
  return dk_db_size_between(keystore->db, dk_buffer_bytes(&work->first_key),
                            dk_buffer_bytes(&work->last_key)) >
         4 * dk_budget_step_bytes(&keystore->budget);
}

static dk_status write_step(writing *work, dk_error *error) {
  dk_table_load *load = work->load;
  const dk_encoded_rows rows = {work->count, dk_buffer_bytes(&work->rows), DK_PUT_READING_IN_ORDER,
                                .in_steps = may_replace_much(work)};
  dk_request_id id;
  uint64_t replaced = 0;
  uint64_t dropped = 0;
  const dk_put_counts counts = {.replaced = &replaced,
                                .dropped = load->has_times ? &dropped : nullptr};
  DK_TRY(dk_table_put_encoded(load->keystore, load->entry, &rows,
                              dk_answers_id_of_step(work->request_id, work->steps++, &id), counts,
                              error));
  load->replaced += replaced;
  load->dropped += dropped;
  work->written += work->count;
  work->count = work->rows.size = 0;
  return DK_OK;
}

static dk_status write_row(void *context, dk_bytes row_key, dk_bytes encoded, dk_error *error) {
  writing *work = context;
  dk_cell_key(work->load->entry->number, &(dk_cell){.row = row_key}, DK_CELL_ROW, &work->last_key);
  if (work->count == 0) {
    work->first_key.size = 0;
    dk_buffer_put(&work->first_key, dk_buffer_bytes(&work->last_key));
  }
  dk_buffer_put(&work->rows, encoded);
  work->count++;
  return work->rows.size < STEP_BYTES ? DK_OK : write_step(work, error);
}

static dk_status write_all(writing *work, dk_error *error) {
  DK_TRY(dk_sorter_walk(&work->load->sorter, write_row, work, error));
  return work->count == 0 ? DK_OK : write_step(work, error);
}

dk_status dk_table_load_finish(dk_table_load *load, dk_bytes request_id, dk_error *error) {
  DK_TRY(dk_claim_check(&load->repeats_claim, error));
  if (load->dry_run) {
    return DK_OK;
  }
  DK_TRY(dk_answers_check_id(request_id, error));
  dk_repeats_free(&load->repeats);
  dk_claim_release(&load->repeats_claim);
  writing work = {load, request_id};
  const dk_status status = write_all(&work, error);
  dk_buffer_free(&work.rows);
  dk_buffer_free(&work.first_key);
  dk_buffer_free(&work.last_key);
  return status == DK_OK || work.written == 0
             ? status
             : dk_error_wrap(error, "stopped after %zu rows", work.written);
}

void dk_table_load_free(dk_table_load *load) {
  dk_repeats_free(&load->repeats);
  dk_claim_release(&load->repeats_claim);
  dk_sorter_free(&load->sorter);
  dk_claim_release(&load->sorter_claim);
  dk_reject_list_free(&load->rejects);
}
