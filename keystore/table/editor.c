#include "keystore/table/editor.h"

#include "keystore/codec/calendar.h"
#include "keystore/steps.h"
#include "keystore/table/tidy.h"

typedef struct {
  size_t count;
  size_t capacity;
  int64_t *times; /* of its versions, oldest first */
  dk_bytes newest;
} column_state;

/* An answer repeats it, so that a request id that is used again for another call is caught. */
static dk_bytes payload_start(dk_bytes payload) {
  dk_reader reader = dk_reader_of(payload);
  dk_read_varint(&reader);
  dk_read_varint(&reader);
  return dk_bytes_of(payload.data, payload.size - reader.rest.size);
}

dk_status dk_editor_open(dk_editor *editor, dk_mutation *mutation) {
  *editor = (dk_editor){.mutation = mutation,
                        .arena_start_bytes = mutation->arena->used_bytes,
                        .columns = {mutation->arena}};
  dk_buffer_put_sized(mutation->answer, payload_start(mutation->payload.rest));
  editor->entry_number = (uint32_t)dk_read_varint(&mutation->payload);
  editor->rows = dk_read_count(&mutation->payload);
  DK_TRY(dk_catalog_resolve(mutation, editor->entry_number, &dk_table_kind, &editor->entry));
  editor->table = dk_table_of(editor->entry);
  const dk_store_state state = dk_state_get(mutation->keystore);
  if (state.fenced) {
    return dk_fail(mutation->error, DK_FROZEN, "it takes no writes: %s",
                   dk_state_explain_fence(&state));
  }
  return DK_OK;
}

void dk_editor_close(dk_editor *editor) {
  if (editor->table != nullptr) {
    dk_tidy_note(editor->entry, editor->mutation->transaction.batch.bytes);
  }
  dk_cursor_close(&editor->cursor);
  dk_buffer_free(&editor->sought);
  dk_buffer_free(&editor->key);
  dk_buffer_free(&editor->value);
  dk_buffer_free(&editor->times);
}

size_t dk_editor_bytes(const dk_editor *editor) {
  const dk_mutation *mutation = editor->mutation;
  const size_t read_bytes = mutation->arena->used_bytes - editor->arena_start_bytes;
  return read_bytes + mutation->transaction.batch.bytes;
}

dk_status dk_editor_commit_step(dk_editor *editor, dk_bytes progress) {
  dk_mutation *mutation = editor->mutation;
  dk_tidy_note(editor->entry, mutation->transaction.batch.bytes);
  DK_TRY(dk_steps_commit(mutation, progress));
  dk_cursor_close(&editor->cursor);
  editor->cursor = (dk_cursor){};
  editor->sought.size = editor->arena_start_bytes = 0;
  dk_arena_reset(mutation->arena);
  mutation->progress = (dk_bytes){};
  editor->columns = (dk_bytes_map){mutation->arena};
  return DK_OK;
}

dk_status dk_editor_check_size(const dk_editor *editor) {
  return dk_editor_bytes(editor) <= DK_EDITOR_MAX_BYTES
             ? DK_OK
             : dk_fail(editor->mutation->error, DK_TOO_LARGE,
                       "the change reads and writes more than %zu MiB: send fewer rows, or delete "
                       "a wide row by its columns",
                       DK_EDITOR_MAX_BYTES / DK_MIB);
}

static dk_status settle(dk_editor *editor) {
  dk_mutation *mutation = editor->mutation;
  DK_TRY(editor->settled ? DK_OK : dk_transaction_settle(&mutation->transaction, mutation->error));
  editor->settled = true;
  return DK_OK;
}

dk_status dk_editor_open_cursor(dk_editor *editor) {
  DK_TRY(settle(editor));
  editor->sought.size = 0;
  if (editor->cursor.iterator == nullptr) {
    editor->cursor = dk_cursor_open(editor->mutation->keystore->db);
  }
  return DK_OK;
}

/* Versions come newest first. */
static dk_status note_version(dk_editor *editor, dk_bytes key, dk_bytes value,
                              column_state *state) {
  dk_mutation *mutation = editor->mutation;
  dk_cell stored;
  DK_TRY(dk_cell_decode(mutation->keystore->db, key, value, &stored, mutation->error));
  if (state->count++ == 0) {
    state->newest = dk_arena_copy(mutation->arena, stored.value);
  }
  *DK_BUFFER_PUSH(&editor->times, int64_t) = stored.time_micros;
  return DK_OK;
}

static bool is_behind(const dk_cursor *cursor, dk_bytes key) {
  return cursor->valid && dk_bytes_compare(cursor->key, key) < 0;
}

/* For keys in order, the cursor most often stands past this one already, or one step before it. */
static dk_status read_by_walking(dk_editor *editor, dk_bytes key, column_state *state) {
  dk_cursor *cursor = &editor->cursor;
  const bool ahead =
      editor->sought.size > 0 && dk_bytes_compare(key, dk_buffer_bytes(&editor->sought)) >= 0;
  DK_TRY(dk_editor_open_cursor(editor));
  if (ahead && is_behind(cursor, key)) {
    dk_cursor_next(cursor);
  }
  if (!ahead || is_behind(cursor, key)) {
    dk_cursor_seek(cursor, key, DK_RECORD_PREFIX_BYTES);
  }
  DK_TRY(cursor->valid ? DK_OK : dk_cursor_check(cursor, editor->mutation->error));
  dk_buffer_put(&editor->sought, key);
  return cursor->valid && dk_bytes_equal(cursor->key, key)
             ? note_version(editor, key, cursor->value, state)
             : DK_OK;
}

static dk_status read_versions(dk_editor *editor, const dk_cell *cell, column_state *state) {
  dk_error *error = editor->mutation->error;
  if (!cell->versioned) {
    DK_TRY(settle(editor));
    const dk_bytes key = dk_cell_key(editor->entry_number, cell, DK_CELL_VERSION, &editor->key);
    if (editor->in_order) {
      return read_by_walking(editor, key, state);
    }
    bool found = false;
    DK_TRY(dk_db_get(editor->mutation->keystore->db, key, &editor->value, &found, error));
    return found ? note_version(editor, key, dk_buffer_bytes(&editor->value), state) : DK_OK;
  }
  DK_TRY(dk_editor_open_cursor(editor));
  dk_cursor *cursor = &editor->cursor;
  dk_cell_seek(cursor, editor->entry_number, cell, DK_CELL_COLUMN, &editor->key);
  for (; cursor->valid; dk_cursor_next(cursor)) {
    DK_TRY(note_version(editor, cursor->key, cursor->value, state));
  }
  return dk_cursor_check(cursor, error);
}

static dk_status state_of(dk_editor *editor, const dk_cell *cell, column_state **state_out) {
  void **place = dk_bytes_map_at(
      &editor->columns, dk_cell_key(editor->entry_number, cell, DK_CELL_COLUMN, &editor->key));
  *state_out = *place;
  if (*place != nullptr) {
    return DK_OK;
  }
  column_state *state = *place = *state_out =
      DK_ARENA_NEW(editor->mutation->arena, column_state, 1);
  editor->times.size = 0;
  DK_TRY(read_versions(editor, cell, state));
  state->capacity = state->count + 1;
  state->times = DK_ARENA_NEW(editor->mutation->arena, int64_t, state->capacity);
  for (size_t i = 0; i < state->count; i++) {
    state->times[i] = DK_BUFFER_ITEMS(&editor->times, int64_t)[state->count - 1 - i];
  }
  return dk_editor_check_size(editor);
}

dk_status dk_editor_newest(dk_editor *editor, const dk_cell *cell, dk_value *value) {
  column_state *state = nullptr;
  DK_TRY(state_of(editor, cell, &state));
  *value = (dk_value){.bytes = state->newest, .present = state->count > 0};
  return DK_OK;
}

static void insert_time(column_state *state, size_t position, int64_t time, dk_arena *arena) {
  if (state->count == state->capacity) {
    state->capacity = 2 * state->count + 1;
    state->times = memcpy(DK_ARENA_NEW(arena, int64_t, state->capacity), state->times,
                          state->count * sizeof time);
  }
  memmove(state->times + position + 1, state->times + position,
          (state->count++ - position) * sizeof time);
  state->times[position] = time;
}

static void write_version(dk_editor *editor, const dk_cell *cell) {
  dk_cell_put(&editor->mutation->transaction.batch, editor->entry_number, cell, &editor->key);
}

static void add_version(dk_editor *editor, column_state *state, dk_cell cell) {
  const size_t kept = editor->table->families[cell.family].versions;
  size_t position = state->count;
  while (position > 0 && state->times[position - 1] > cell.time_micros) {
    position--;
  }
  if (position == 0 && state->count >= kept) {
    editor->dropped++;
    return;
  }
  write_version(editor, &cell);
  state->newest = position == state->count ? cell.value : state->newest;
  if (position == 0 || state->times[position - 1] != cell.time_micros) {
    insert_time(state, position, cell.time_micros, editor->mutation->arena);
  }
  if (state->count > kept) {
    cell.time_micros = state->times[0];
    memmove(state->times, state->times + 1, --state->count * sizeof *state->times);
    if (cell.versioned) {
      dk_cell_delete(&editor->mutation->transaction.batch, editor->entry_number, &cell,
                     &editor->key);
    }
  }
}

/* A put that is timed by the clock comes after the newest version, so it would share its mistake.
 */
static dk_status check_not_ahead(const dk_editor *editor, int64_t newest_micros) {
  if (newest_micros - DK_CLOCK_TOLERANCE <= editor->mutation->time_micros) {
    return DK_OK;
  }
  DK_AUTO_BUFFER text = {};
  dk_timestamp_format(newest_micros, &text);
  return dk_fail(editor->mutation->error, DK_CONFLICT,
                 "a cell has a version of %s, which is ahead of the store's clock: set the clock "
                 "right, or give a timestamp, "
                 "or delete that version by its timestamp",
                 dk_buffer_string(&text));
}

dk_status dk_editor_put(dk_editor *editor, dk_cell cell) {
  const bool newest = cell.time_micros == DK_CELL_NEWEST;
  cell.time_micros = newest ? editor->mutation->time_micros : cell.time_micros;
  if (!cell.versioned && !editor->reads) {
    write_version(editor, &cell);
    return dk_editor_check_size(editor);
  }
  column_state *state = nullptr;
  DK_TRY(state_of(editor, &cell, &state));
  if (newest && !cell.versioned) {
    state->count = 0; /* as a blind put would have it */
  } else if (newest && state->count > 0) {
    DK_TRY(check_not_ahead(editor, state->times[state->count - 1]));
    cell.time_micros = DK_MAX(cell.time_micros, state->times[state->count - 1] + 1);
  }
  add_version(editor, state, cell);
  return dk_editor_check_size(editor);
}

dk_status dk_editor_check_clock(dk_keystore *keystore, const dk_table *table, dk_error *error) {
  for (size_t i = 0; i < table->family_count; i++) {
    if (table->families[i].versions > 1) {
      return dk_clock_check_steady(&keystore->clock, error);
    }
  }
  return DK_OK;
}

void dk_editor_start_payload(dk_buffer *payload, const dk_entry *entry, size_t rows) {
  dk_buffer_put_varint(payload, entry->number);
  dk_buffer_put_varint(payload, rows);
}

dk_status dk_editor_submit(dk_keystore *keystore, const dk_mutation_type *type,
                           const dk_buffer *payload, dk_bytes request_id, int64_t *answers,
                           size_t count, dk_error *error) {
  DK_AUTO_BUFFER answer = {};
  DK_TRY(dk_mutation_submit(keystore, type, dk_buffer_bytes(payload), request_id, &answer, error));
  return dk_editor_read_answer(payload, &answer, answers, count, error);
}

dk_status dk_editor_read_answer(const dk_buffer *payload, const dk_buffer *answer, int64_t *answers,
                                size_t count, dk_error *error) {
  dk_reader reader = dk_reader_of(dk_buffer_bytes(answer));
  const bool ours = dk_bytes_equal(dk_read_sized(&reader), payload_start(dk_buffer_bytes(payload)));
  for (size_t i = 0; i < count; i++) {
    answers[i] = dk_read_signed(&reader);
  }
  return ours && dk_reader_finished(&reader)
             ? DK_OK
             : dk_fail(error, DK_INVALID, "the request id was already used for another call");
}
