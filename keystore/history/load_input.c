#include "keystore/history/load_input.h"

#include "keystore/history/pages.h"

/* Small enough to stay in the processor's cache, and to hold up other writers only briefly. */
constexpr size_t PART_BYTES = 512 * DK_KIB;
constexpr size_t ROWS_AHEAD = 8;
constexpr int SMALL_ROWS = 100000;
/* Above what 16 MiB of columns come to, but for text that grows in canonical form. */
constexpr size_t SMALL_BYTES = 24 * DK_MIB;
/* For its key, its place, its group, the sort, and an index of new keys. */
constexpr int GROUPING_BYTES_PER_ROW = 96;

static const dk_field deleted_field = {"the deleted flag", DK_BOOL};
static const dk_field inferred_field = {"the inferred flag", DK_BOOL};

dk_status dk_load_input_open(dk_load_input *input, const dk_dimension *definition,
                             const dk_text_options *options, dk_error *error) {
  input->earliest = DK_FOREVER;
  DK_TRY(dk_parser_open_for(&input->parser, definition, options, &input->arena, error));
  input->parser.arena = &input->message_arena;
  return dk_value_packer_open(&input->packer, &definition->attributes, input->names,
                              input->name_count, &input->arena, error);
}

void dk_load_input_free(dk_load_input *input) {
  dk_value_packer_close(&input->packer);
  dk_arena_free(&input->arena);
  dk_arena_free(&input->message_arena);
  dk_buffer_free(&input->rows);
}

dk_status dk_load_input_take(dk_load_input *input, const dk_observation_columns *columns,
                             size_t rows, dk_error *error) {
  const dk_column *optional[] = {columns->times, columns->ends, columns->deleted, columns->inferred,
                                 columns->member_ids};
  const dk_field *fields[] = {&dk_time_field, &dk_end_field, &deleted_field, &inferred_field,
                              &(dk_field){"the member's id", DK_INT64}};
  unsigned shape = 1;
  for (size_t i = 0; i < DK_LENGTH(optional); i++) {
    DK_TRY(dk_check_beside_keys(&input->parser, fields[i], optional[i], rows, error));
    shape = shape * 2 + (optional[i] != nullptr);
  }
  if (input->shape != 0 && shape != input->shape) {
    return dk_fail(error, DK_INVALID, "all messages of a call must have the same columns");
  }
  input->shape = shape;
  input->columns = *columns;
  dk_arena_reset(&input->message_arena);
  return dk_value_packer_take(&input->packer, &input->parser, columns->attributes,
                              columns->attribute_count, rows, error);
}

static dk_status read_end(dk_load_input *input, size_t index, dk_load_row *row, dk_error *error) {
  DK_TRY(dk_parse_end(&input->parser, input->columns.ends, index, input->ends_are_last_days,
                      &row->end, error));
  if (row->end < row->time) {
    DK_AUTO_BUFFER text = {};
    dk_timestamp_format(row->end, &text);
    dk_buffer_printf(&text, ", before it begins at ");
    dk_timestamp_format(row->time, &text);
    return dk_fail(error, DK_INVALID, "the row ends at %s", dk_buffer_string(&text));
  }
  row->kind = row->end == row->time ? DK_ROW_EMPTY : row->kind;
  return DK_OK;
}

static dk_status read_kind(dk_load_input *input, size_t index, dk_load_row *row, dk_error *error) {
  const dk_observation_columns *columns = &input->columns;
  int64_t deleted = false;
  int64_t inferred = false;
  DK_TRY(dk_parse_integer_or(&input->parser, &deleted_field, columns->deleted, index, false,
                             &deleted, error));
  DK_TRY(dk_parse_integer_or(&input->parser, &inferred_field, columns->inferred, index, false,
                             &inferred, error));
  if (columns->times != nullptr && row->time == DK_BEGINNING && !input->is_import) {
    return dk_fail(error, DK_INVALID, "the time is missing");
  }
  row->never_lived = inferred && deleted;
  /* Such a member has times if corrections took all its versions away. */
  if (row->never_lived && columns->ends != nullptr && row->time != DK_BEGINNING) {
    row->kind = DK_ROW_EMPTY;
  } else if (inferred || (input->is_import && row->time == DK_BEGINNING)) {
    row->kind = DK_ROW_INFERRED;
  } else if (!input->is_import && (deleted || input->delete_all)) {
    row->kind = DK_ROW_DELETED;
  } else if (columns->ends != nullptr) {
    return read_end(input, index, row, error);
  } else if (deleted && columns->times == nullptr) {
    row->end = row->time + 1; /* an imported member that keeps its last values */
  }
  return DK_OK;
}

dk_status dk_load_input_read(dk_load_input *input, size_t index, dk_load_row *row,
                             dk_error *error) {
  row->kind = DK_ROW_PRESENT;
  row->end = DK_UNSTATED;
  if (input->columns.times != nullptr) {
    DK_TRY(dk_parse_integer_or(&input->parser, &dk_time_field, input->columns.times, index,
                               DK_BEGINNING, &row->time, error));
  }
  DK_TRY(read_kind(input, index, row, error));
  if (row->kind != DK_ROW_DELETED) {
    DK_TRY(dk_value_packer_read(&input->packer, &input->parser, index, error));
    row->overwritten = input->packer.overwritten;
    row->kept = input->packer.kept;
  }
  return DK_OK;
}

void dk_load_input_add(dk_load_input *input, const dk_load_row *row) {
  dk_load_row_put(&input->rows, row);
  input->count++;
  input->earliest = DK_MIN(input->earliest, row->time);
}

void dk_load_input_drop(dk_load_input *input) {
  input->dropped_bytes += input->rows.size;
  dk_buffer_free(&input->rows);
}

size_t dk_load_input_bytes(const dk_load_input *input) {
  return input->dropped_bytes + input->rows.size + input->count * GROUPING_BYTES_PER_ROW;
}

bool dk_load_input_is_small(const dk_load_input *input) {
  return input->count <= SMALL_ROWS && input->rows.size <= SMALL_BYTES;
}

dk_status dk_load_parts_make(dk_load_parts *parts, const dk_load_input *input,
                             dk_keystore *keystore, dk_entry *dimension, dk_error *error) {
  return dk_load_parts_of_rows(parts, dk_buffer_bytes(&input->rows), input->count, keystore,
                               dimension, DK_VIEW_DURABLE, error);
}

dk_status dk_load_parts_of_rows(dk_load_parts *parts, dk_bytes rows, size_t count,
                                dk_keystore *keystore, dk_entry *dimension, dk_view view,
                                dk_error *error) {
  *parts = (dk_load_parts){.rows = rows,
                           .step_bytes = dk_budget_step_bytes(&keystore->budget),
                           .keystore = keystore,
                           .dimension = dimension,
                           .view = view};
  parts->starts = dk_arena_take(&parts->arena, (count + 1) * sizeof *parts->starts);
  DK_AUTO_FREE dk_bytes *keys = dk_allocate(count, sizeof *keys);
  dk_reader reader = dk_reader_of(rows);
  for (size_t i = 0; i < count; i++) {
    parts->starts[i] = rows.size - reader.rest.size;
    dk_load_row row;
    dk_load_row_read(&reader, &row);
    keys[i] = row.key;
  }
  parts->starts[count] = rows.size;
  return dk_groups_make(keystore, dimension, view, keys, count, &parts->arena, &parts->groups,
                        error);
}

static dk_bytes row_bytes(const dk_load_parts *parts, size_t place) {
  const size_t *start = &parts->starts[parts->groups.rows[place].payload];
  return dk_bytes_of(parts->rows.data + start[0], start[1] - start[0]);
}

dk_load_row dk_load_parts_row(const dk_load_parts *parts, size_t place) {
  dk_reader reader = dk_reader_of(row_bytes(parts, place));
  dk_load_row row;
  dk_load_row_read(&reader, &row);
  return row;
}

/* Rows lie in the order of the input, so each is a miss of the cache, and so is its start. */
static void prefetch_after(const dk_load_parts *parts, size_t place) {
  const dk_sort_item *rows = parts->groups.rows;
  if (place + 2 * ROWS_AHEAD < parts->groups.row_count) {
    __builtin_prefetch(&parts->starts[rows[place + 2 * ROWS_AHEAD].payload]);
    const dk_bytes row = row_bytes(parts, place + ROWS_AHEAD);
    __builtin_prefetch(row.data);
    __builtin_prefetch(row.data + row.size - 1);
  }
}

/* Puts whole groups, up to `limit` or until the part is full, and returns where they end. */
static size_t put_groups(const dk_load_parts *parts, size_t first, size_t limit, dk_buffer *rows) {
  rows->size = 0;
  size_t place = first;
  while (place < limit && rows->size < PART_BYTES) {
    for (const size_t end = dk_groups_end(&parts->groups, place); place < end; place++) {
      prefetch_after(parts, place);
      dk_buffer_put(rows, row_bytes(parts, place));
    }
  }
  return place;
}

dk_status dk_load_parts_fit(const dk_load_parts *parts, size_t first, size_t most_bytes,
                            size_t *end, dk_error *error) {
  const dk_groups *groups = &parts->groups;
  const size_t known_end = DK_MIN(*end, groups->known_rows);
  if (first >= known_end) {
    return DK_OK;
  }
  const bool has_turn = parts->view == DK_VIEW_PENDING;
  if (!has_turn &&
      dk_pages_surely_fit(parts->keystore, parts->dimension, dk_groups_id(groups, first),
                          dk_groups_id(groups, known_end - 1), most_bytes)) {
    return DK_OK;
  }
  DK_AUTO_BUFFER ids = {};
  for (size_t place = first; place < known_end; place++) {
    *DK_BUFFER_PUSH(&ids, int64_t) = dk_groups_id(groups, place);
  }
  size_t count = DK_BUFFER_COUNT(&ids, int64_t);
  DK_TRY(dk_pages_fit(parts->keystore, parts->dimension, DK_BUFFER_ITEMS(&ids, int64_t), most_bytes,
                      &count, error));
  if (count < DK_BUFFER_COUNT(&ids, int64_t)) {
    *end = first + count;
  }
  return DK_OK;
}

dk_status dk_load_parts_read(const dk_load_parts *parts, size_t *place, dk_buffer *rows,
                             dk_error *error) {
  const size_t first = *place;
  size_t end = *place = put_groups(parts, first, parts->groups.row_count, rows);
  DK_TRY(dk_load_parts_fit(parts, first, parts->step_bytes, &end, error));
  if (end < *place) {
    *place = put_groups(parts, first, end, rows);
  }
  return DK_OK;
}

void dk_load_parts_free(dk_load_parts *parts) {
  dk_arena_free(&parts->arena);
}
