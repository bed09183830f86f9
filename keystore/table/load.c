/* In the spool, each row is two sized strings: its row key with its number, which orders rows the
 * same way in every attempt, and then the row as put_encoder.h has it. */
#include "keystore/table/load.h"

#include "base/sort.h"
#include "keystore/answers.h"
#include "keystore/table/put_encoder.h"
#include "keystore/table/writes.h"

#define STEP_BYTES DK_MIB
#define PREFETCH_ROWS 16

dk_table_load dk_table_load_start(dk_keystore *keystore, const dk_entry *entry) {
  return (dk_table_load){.entry = entry, .claim = {keystore}, .spool = {&keystore->folder}};
}

static size_t kept_rows(const dk_table_load *load) {
  return load->rows - dk_reject_list_count(&load->rejects);
}

static dk_status check_repeat(dk_table_load *load, const dk_put_encoder *encoder, dk_bytes encoded,
                              size_t key_end, dk_error *error) {
  bool differs = false;
  DK_TRY(dk_repeats_note(&load->repeats, dk_bytes_of(encoded.data, key_end),
                         dk_bytes_after(encoded, key_end), &load->claim, &differs, error));
  if (!differs) {
    return DK_OK;
  }
  DK_AUTO_BUFFER key = {0};
  dk_put_encoder_describe(encoder, &key);
  dk_error_set(
      error, DK_CONFLICT, "the key %s came before with other values%s", dk_buffer_string(&key),
      dk_table_is_mapped(encoder->table) ? "; a table made with --force-unique keeps all such rows"
                                         : "");
  return dk_blame_row(DK_CONFLICT, load->rows, error);
}

static void put_spooled(dk_buffer *out, dk_bytes row_key, uint64_t number, dk_bytes encoded) {
  dk_buffer_put_varint(out, row_key.size + sizeof number);
  dk_buffer_put(out, row_key);
  dk_buffer_put_uint64(out, number);
  dk_buffer_put_sized(out, encoded);
}

static dk_bytes read_spooled(dk_reader *spool) {
  dk_read_sized(spool);
  return dk_read_sized(spool);
}

dk_status dk_table_load_add(dk_table_load *load, const dk_table_input *input, dk_error *error) {
  const dk_table *table = dk_table_of(load->entry);
  DK_AUTO_ARENA arena = {0};
  DK_AUTO_BUFFER encoded = {0};
  DK_AUTO_BUFFER spooled = {0};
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
    put_spooled(&spooled, dk_buffer_bytes(&encoder.row_key), load->rows, dk_buffer_bytes(&encoded));
  }
  /* For the sort's items, and its own copy of them. */
  if (dk_claim_raise(&load->claim, 2 * kept_rows(load) * sizeof(dk_sort_item), error) != DK_OK) {
    return dk_error_wrap(error, "sorting %zu rows or more", kept_rows(load));
  }
  return load->dry_run ? DK_OK : dk_spool_append(&load->spool, dk_buffer_bytes(&spooled), error);
}

/* The caller frees them. */
static dk_sort_item *sort_rows(dk_bytes spool, size_t count) {
  dk_sort_item *items = dk_reallocate(NULL, count * sizeof *items);
  dk_reader reader = dk_reader_of(spool);
  for (size_t i = 0; i < count; i++) {
    items[i].payload = spool.size - reader.rest.size;
    read_spooled(&reader);
  }
  dk_sort_strings(items, count, spool);
  return items;
}

/* Fills `rows` with the first of them, and returns how many. */
static size_t read_step(dk_bytes spool, const dk_sort_item *items, size_t count, dk_buffer *rows) {
  size_t taken = 0;
  for (rows->size = 0; taken < count && rows->size < STEP_BYTES; taken++) {
    __builtin_prefetch(spool.data + items[DK_MIN(taken + PREFETCH_ROWS, count - 1)].payload);
    dk_reader reader = dk_reader_of(dk_bytes_after(spool, items[taken].payload));
    dk_buffer_put(rows, read_spooled(&reader));
  }
  return taken;
}

dk_status dk_table_load_finish(dk_table_load *load, dk_bytes request_id, dk_error *error) {
  const size_t count = kept_rows(load);
  if (load->dry_run || count == 0) {
    return DK_OK;
  }
  DK_TRY(dk_answers_check_id(request_id, error));
  dk_repeats_free(&load->repeats);
  DK_TRY(dk_spool_map(&load->spool, error));
  DK_AUTO_FREE dk_sort_item *items = sort_rows(load->spool.contents, count);
  DK_AUTO_BUFFER rows = {0};
  for (size_t done = 0, step = 0; done < count; step++) {
    const size_t taken = read_step(load->spool.contents, items + done, count - done, &rows);
    dk_request_id id;
    uint64_t replaced = 0;
    if (dk_table_put_encoded(
            load->claim.keystore, load->entry,
            &(dk_encoded_rows){taken, dk_buffer_bytes(&rows), DK_PUT_READING_IN_ORDER},
            dk_answers_id_of_step(request_id, step, &id), &replaced, error) != DK_OK) {
      return done == 0 ? error->status
                       : dk_error_wrap(error, "stopped after %zu of %zu rows", done, count);
    }
    load->replaced += replaced;
    done += taken;
  }
  return DK_OK;
}

void dk_table_load_free(dk_table_load *load) {
  dk_repeats_free(&load->repeats);
  dk_spool_free(&load->spool);
  dk_claim_release(&load->claim);
  dk_reject_list_free(&load->rejects);
}
