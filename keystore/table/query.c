#include "keystore/table/query.h"

constexpr size_t BATCH_BYTES = 256 * DK_KIB;
/* So that the caller sees a long search go on, and its leaving is noticed. */
constexpr int READS_BETWEEN_BATCHES = 262144;
constexpr int NUMBER_BYTES = 8;
/* The value, its range, and its spans, which planning makes up to three times. */
constexpr size_t BYTES_PER_FILTER_VALUE = DK_KIB;

static dk_status choose_fields(dk_query *query, bool *needed, dk_error *error) {
  const dk_read_spec *spec = &query->spec->read;
  const dk_relation *relation = &query->relation;
  dk_row_batch *batch = &query->batch;
  const size_t count = spec->select_count > 0 ? spec->select_count : relation->field_count;
  batch->fields = DK_ARENA_NEW(&query->arena, dk_field, relation->field_count);
  query->selected = DK_ARENA_NEW(&query->arena, size_t, relation->field_count);
  for (size_t i = 0; i < count && !spec->count_only; i++) {
    size_t field = i;
    DK_TRY(spec->select_count == 0 ? DK_OK
                                   : dk_fields_find(relation->fields, relation->field_count,
                                                    spec->select[i], &field, error));
    if (needed[field]) {
      return dk_fail(error, DK_INVALID, "column %s is selected twice", spec->select[i]);
    }
    needed[field] = true;
    query->selected[i] = field;
    batch->fields[batch->field_count++] = relation->fields[field];
    dk_rows_builder_add_column(&batch->rows, relation->fields[field].type);
  }
  return DK_OK;
}

static dk_status choose_versions(dk_query *query, dk_parser *parser, dk_error *error) {
  const dk_read_spec *spec = &query->spec->read;
  dk_value as_of = dk_value_of_integer(spec->as_of_micros ? *spec->as_of_micros : DK_CELL_NEWEST);
  if (spec->as_of_text != nullptr) {
    DK_TRY(dk_parse_text(parser, &dk_cell_fields[DK_CELL_FIELD_TIMESTAMP],
                         dk_bytes_of_string(spec->as_of_text), &as_of, error));
  }
  if (!as_of.present) {
    return dk_fail(error, DK_INVALID, "the time to read as of is blank");
  }
  query->reader.as_of_micros = as_of.integer;
  query->reader.versions = DK_MAX(spec->versions, 1);
  if (query->relation.kind == DK_RELATION_DIMENSION &&
      (spec->cells || spec->versions > 1 || as_of.integer != DK_CELL_NEWEST)) {
    return dk_fail(
        error, DK_INVALID,
        "a scan shows a dimension's members as they are: `export --history` has versions");
  }
  if (query->relation.kind == DK_RELATION_MAPPED && spec->versions > 1) {
    return dk_fail(error, DK_INVALID,
                   "a row shows one version: read it as of a time, or scan its cells");
  }
  return DK_OK;
}

static dk_status admit_filters(dk_query *query, dk_error *error) {
  const dk_scan_spec *spec = query->spec;
  if (spec->filter_count > DK_SCAN_MAX_PREDICATES) {
    return dk_fail(error, DK_TOO_LARGE, "a scan has at most %d predicates", DK_SCAN_MAX_PREDICATES);
  }
  size_t values = 0;
  for (size_t i = 0; i < spec->filter_count; i++) {
    values += spec->filters[i].values.rows;
  }
  return dk_claim_raise(&query->claim, values * BYTES_PER_FILTER_VALUE, error);
}

dk_status dk_query_open(dk_query *query, dk_keystore *keystore, dk_entry *entry,
                        const dk_scan_spec *spec, dk_row_sink sink, dk_error *error) {
  *query = (dk_query){.spec = spec, .claim = {keystore}, .sink = sink, .batch = {.is_first = true}};
  DK_TRY(admit_filters(query, error));
  query->relation = dk_relation_of(entry, spec->read.cells, &query->arena);
  bool *needed = DK_ARENA_NEW(&query->arena, bool, query->relation.field_count);
  query->reader = (dk_relation_reader){.relation = &query->relation, .needed = needed};
  dk_parser parser;
  DK_TRY(dk_parser_open(&parser, &spec->read.text, &query->arena, error));
  DK_TRY(choose_fields(query, needed, error));
  DK_TRY(choose_versions(query, &parser, error));
  query->filters = DK_ARENA_NEW(&query->arena, dk_filter, spec->filter_count);
  for (size_t i = 0; i < spec->filter_count; i++) {
    DK_TRY(dk_filter_make(&query->relation, &spec->filters[i], &parser, spec->exact_text,
                          &query->filters[i], error));
    needed[query->filters[i].field] = true;
  }
  query->applied_count = spec->filter_count;
  return DK_OK;
}

void dk_query_close(dk_query *query) {
  dk_relation_reader_close(&query->reader);
  dk_rows_builder_free(&query->batch.rows);
  dk_buffer_free(&query->batch.key_positions);
  dk_arena_free(&query->arena);
  dk_claim_release(&query->claim);
}

dk_plan dk_query_plan(dk_query *query, dk_db *db) {
  const dk_scan_spec *spec = query->spec;
  /* An index knows only the newest values. */
  return dk_plan_make(&query->relation, query->filters, spec->no_pushdown ? 0 : spec->filter_count,
                      query->reader.as_of_micros == DK_CELL_NEWEST, db, &query->arena);
}

void dk_query_trust(dk_query *query, const dk_plan *plan) {
  for (size_t part = 0; part < plan->settled_parts; part++) {
    for (size_t i = query->applied_count; i-- > 0;) {
      const dk_filter filter = query->filters[i];
      if (filter.field == query->relation.key.columns[part]) {
        query->filters[i] = query->filters[--query->applied_count];
        query->filters[query->applied_count] = filter;
      }
    }
  }
}

static dk_status send_batch(dk_query *query, dk_error *error) {
  dk_row_batch *batch = &query->batch;
  DK_TRY(dk_cursor_check(&query->reader.cursor, error));
  DK_TRY(query->sink.take(query->sink.context, batch, error));
  dk_rows_builder_clear(&batch->rows);
  batch->row_count = batch->key_positions.size = query->batch_bytes = 0;
  batch->is_first = false;
  return DK_OK;
}

dk_status dk_query_finish(dk_query *query, dk_error *error) {
  query->batch.is_last = true;
  return send_batch(query, error);
}

static bool passes(const dk_query *query) {
  for (size_t i = 0; i < query->applied_count; i++) {
    if (!dk_filter_passes(&query->filters[i], query->reader.values)) {
      return false;
    }
  }
  return true;
}

static void add_row(dk_query *query, const uint32_t *key_position) {
  dk_row_batch *batch = &query->batch;
  for (size_t i = 0; i < batch->field_count; i++) {
    dk_column_builder *column = &batch->rows.columns[i];
    const size_t before = column->data.size;
    dk_value_add_to_column(&batch->fields[i], &query->reader.values[query->selected[i]], column);
    query->batch_bytes += DK_MAX(column->data.size - before, NUMBER_BYTES);
  }
  if (key_position != nullptr) {
    *DK_BUFFER_PUSH(&batch->key_positions, uint32_t) = *key_position;
  }
  batch->row_count++;
}

dk_status dk_query_offer(dk_query *query, const uint32_t *key_position, dk_error *error) {
  query->batch.rows_read += query->reader.found;
  if (query->reader.found && passes(query)) {
    query->done = ++query->batch.rows_returned == query->spec->limit;
    if (!query->spec->explain) {
      add_row(query, key_position);
    }
  }
  return ++query->reads % READS_BETWEEN_BATCHES == 0 || query->batch_bytes >= BATCH_BYTES
             ? send_batch(query, error)
             : DK_OK;
}

dk_status dk_query_walk(dk_query *query, dk_bytes end, const uint32_t *key_position,
                        dk_error *error) {
  const dk_cursor *cursor = &query->reader.cursor;
  while (!query->done && cursor->valid &&
         (end.size == 0 || dk_bytes_compare(cursor->key, end) < 0)) {
    DK_TRY(dk_relation_read(&query->reader, error));
    DK_TRY(dk_query_offer(query, key_position, error));
    dk_relation_next(&query->reader);
  }
  return cursor->valid ? DK_OK : dk_cursor_check(cursor, error);
}
