/* Columns in, canonical keys out. Every key of every request passes here, so what can be learnt
 * of a column as a whole is learnt once: an ASCII column needs nothing but trimming. */
#include "keystore/codec/key.h"

#include "keystore/codec/ordered.h"
#include "keystore/codec/parser.h"
#include "keystore/codec/text.h"

constexpr size_t SLAB_BYTES = 64 * DK_KIB;

typedef struct {
  const dk_field *field;
  const dk_column *column;
  /* If the column is ASCII text: its bytes from the offset `ascii_start`, folded if need be. */
  const uint8_t *ascii;
  uint32_t ascii_start;
  /* The spellings of NULL as canonical values, so that they hold however a value is sent. */
  dk_value *nulls;
  size_t null_count;
} part_reader;

typedef struct {
  const dk_key_schema *schema;
  dk_parser *parser;
  dk_arena *arena;
  part_reader *parts;
  size_t rows;
  uint8_t *slab; /* where the next encoded key goes */
  size_t slab_left;
} key_batch;

static dk_status canonicalize_text(key_batch *batch, const dk_field *field, dk_bytes text,
                                   dk_value *value, dk_error *error) {
  value->present = true;
  return dk_text_canonicalize(text, field->type == DK_NOCASE, batch->arena, &value->bytes, error);
}

static void read_null_spellings(key_batch *batch, part_reader *part) {
  dk_text_options *options = &batch->parser->options;
  const size_t count = options->null_count;
  part->nulls = dk_arena_take(batch->arena, count * sizeof(dk_value));
  options->null_count = 0;
  for (size_t i = 0; i < count; i++) {
    const dk_bytes text = dk_text_trim(dk_bytes_of_string(options->nulls[i]));
    dk_value *value = &part->nulls[part->null_count];
    dk_error of_another_type;
    const dk_status status =
        dk_type_is_text(part->field->type)
            ? canonicalize_text(batch, part->field, text, value, &of_another_type)
            : dk_parse_text(batch->parser, part->field, text, value, &of_another_type);
    part->null_count += status == DK_OK && value->present;
  }
  options->null_count = count;
}

static void find_ascii(part_reader *part, dk_arena *arena) {
  const dk_column *column = part->column;
  const uint32_t start = column->offsets[0];
  const size_t size = column->offsets[column->rows] - start;
  const dk_bytes all = dk_bytes_of(size == 0 ? "" : (const char *)column->data + start, size);
  if (dk_text_is_ascii(all)) {
    part->ascii = part->field->type == DK_NOCASE ? dk_text_lower_ascii(all, arena).data : all.data;
    part->ascii_start = start;
  }
}

static dk_status open_part(key_batch *batch, size_t index, const dk_column *column,
                           dk_error *error) {
  part_reader *part = &batch->parts[index];
  *part = (part_reader){.field = &batch->schema->parts[index], .column = column};
  DK_ASSERT(column->rows == batch->rows);
  if (dk_parser_check_column(batch->parser, part->field, column, error) != DK_OK) {
    return dk_error_wrap(error, "key part %s", part->field->name);
  }
  if (dk_type_is_text(part->field->type) && column->rows > 0) {
    find_ascii(part, batch->arena);
  }
  if (batch->parser->options.null_count > 0) {
    read_null_spellings(batch, part);
  }
  return DK_OK;
}

static inline dk_bytes ascii_at(const part_reader *part, const uint32_t *offsets, size_t row) {
  return dk_text_trim(dk_bytes_of(part->ascii + (offsets[row] - part->ascii_start),
                                  offsets[row + 1] - offsets[row]));
}

static inline dk_status read_part(key_batch *batch, const part_reader *part, size_t row,
                                  dk_value *value, dk_error *error) {
  const dk_column *column = part->column;
  if (dk_column_is_null(column, row)) {
    value->present = false;
    return DK_OK;
  }
  dk_status status = DK_OK;
  if (part->ascii != nullptr) {
    value->bytes = ascii_at(part, column->offsets, row);
    value->present = true;
  } else if (dk_type_is_text(part->field->type)) {
    status = canonicalize_text(batch, part->field, dk_column_bytes(column, row), value, error);
  } else {
    status = dk_parse_cell(batch->parser, part->field, column, row, value, error);
  }
  if (status != DK_OK) {
    (void)dk_error_wrap(error, "key part %s", part->field->name);
    return status;
  }
  for (size_t i = 0; i < part->null_count; i++) {
    value->present &= dk_value_compare(part->field->type, value, &part->nulls[i]) != 0;
  }
  return DK_OK;
}

static dk_bytes encode(key_batch *batch, size_t row, const dk_value *values, size_t bound) {
  if (bound > batch->slab_left) {
    batch->slab_left = DK_MAX(bound, DK_MIN(bound * (batch->rows - row), SLAB_BYTES));
    batch->slab = dk_arena_take(batch->arena, batch->slab_left);
  }
  uint8_t *end = batch->slab;
  for (size_t i = 0; i < batch->schema->part_count; i++) {
    end = dk_ordered_write(end, batch->schema->parts[i].type, &values[i]);
  }
  const dk_bytes key = dk_bytes_of(batch->slab, (size_t)(end - batch->slab));
  batch->slab = end;
  batch->slab_left -= key.size;
  return key;
}

static dk_status read_key(key_batch *batch, size_t row, dk_bytes *key, dk_error *error) {
  dk_value values[DK_KEY_MAX_PARTS];
  size_t bound = 0;
  bool present = false;
  for (size_t i = 0; i < batch->schema->part_count; i++) {
    DK_TRY(read_part(batch, &batch->parts[i], row, &values[i], error));
    bound += dk_ordered_bound(batch->schema->parts[i].type, &values[i]);
    present |= values[i].present;
  }
  if (!present) {
    *key = (dk_bytes){};
  } else if (dk_key_is_bare(batch->schema)) {
    *key = values[0].bytes.size > 0 ? values[0].bytes : dk_bytes_of("", 0);
  } else {
    *key = encode(batch, row, values, bound);
  }
  return key->size <= DK_KEY_MAX_BYTES
             ? DK_OK
             : dk_fail(error, DK_TOO_LARGE, "the key has %zu bytes, and the limit is %zu",
                       key->size, DK_KEY_MAX_BYTES);
}

/* The usual batch, a loop at a time. Returns false if some key is too long. */
static bool borrow_ascii_keys(const part_reader *shared, dk_bytes *restrict keys) {
  const part_reader part = *shared;
  const dk_column column = *part.column;
  size_t longest = 0;
  for (size_t row = 0; row < column.rows; row++) {
    keys[row] = ascii_at(&part, column.offsets, row);
    longest = DK_MAX(longest, keys[row].size);
  }
  for (size_t i = 0; i < part.null_count; i++) {
    const dk_bytes spelling = part.nulls[i].bytes;
    for (size_t row = 0; row < column.rows; row++) {
      if (dk_bytes_equal(keys[row], spelling)) {
        keys[row] = (dk_bytes){};
      }
    }
  }
  for (size_t row = 0; column.present != nullptr && row < column.rows; row++) {
    if (!dk_bit_get(column.present, row)) {
      keys[row] = (dk_bytes){};
    }
  }
  return longest <= DK_KEY_MAX_BYTES;
}

static dk_status read_keys(key_batch *batch, dk_bytes *keys, dk_buffer *rejects, dk_error *error) {
  for (size_t row = 0; row < batch->rows; row++) {
    dk_error cause;
    if (read_key(batch, row, &keys[row], &cause) == DK_OK) {
      continue;
    }
    if (rejects == nullptr) {
      *error = cause;
      error->row = row + 1;
      return error->status;
    }
    keys[row] = (dk_bytes){};
    *DK_BUFFER_PUSH(rejects, dk_reject) =
        (dk_reject){row, cause.status, dk_arena_copy_string(batch->arena, cause.message)};
  }
  return DK_OK;
}

void dk_key_add_stored_nulls(const dk_key_schema *schema, dk_text_options *options,
                             dk_arena *arena) {
  if (schema->null_count == 0) {
    return;
  }
  const char **nulls = DK_ARENA_NEW(arena, const char *, schema->null_count + options->null_count);
  memcpy(nulls, schema->nulls, schema->null_count * sizeof *nulls);
  for (size_t i = 0; i < options->null_count; i++) {
    nulls[schema->null_count + i] = options->nulls[i];
  }
  options->nulls = nulls;
  options->null_count += schema->null_count;
}

static dk_status refuse_part_count(const dk_key_schema *schema, size_t given, dk_error *error) {
  DK_AUTO_BUFFER names = {};
  for (size_t i = 0; i < schema->part_count; i++) {
    dk_buffer_printf(&names, "%s%s", i > 0 ? ", " : "", schema->parts[i].name);
  }
  return dk_fail(error, DK_INVALID, "the key has %zu part%s (%s), but %zu %s given",
                 schema->part_count, schema->part_count == 1 ? "" : "s", dk_buffer_string(&names),
                 given, given == 1 ? "was" : "were");
}

dk_status dk_keys_canonicalize(const dk_key_schema *schema, const dk_column *parts,
                               size_t part_count, const dk_text_options *options, dk_arena *arena,
                               dk_bytes *keys, dk_buffer *rejects, dk_error *error) {
  if (part_count != schema->part_count || part_count == 0) {
    return refuse_part_count(schema, part_count, error);
  }
  dk_parser parser;
  DK_TRY(dk_parser_open(&parser, options, arena, error));
  parser.for_keys = true;
  dk_key_add_stored_nulls(schema, &parser.options, arena);
  part_reader readers[DK_KEY_MAX_PARTS];
  key_batch batch = {schema, &parser, arena, readers, parts[0].rows};
  for (size_t i = 0; i < part_count; i++) {
    DK_TRY(open_part(&batch, i, &parts[i], error));
  }
  if (part_count == 1 && readers[0].ascii != nullptr && borrow_ascii_keys(&readers[0], keys)) {
    return DK_OK;
  }
  return read_keys(&batch, keys, rejects, error);
}
