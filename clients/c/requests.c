#include "clients/c/requests.h"

#include "proto/limits.h"

constexpr int REQUEST_MAX_KEYS = 100000;
/* The rest of a message is for names and options. */
constexpr size_t ROW_MAX_BYTES = DK_MESSAGE_MAX_BYTES - DK_MIB;

/* The parts, the new attributes and the times; then NULL. */
static const dk_column *column_of(const dk_keys *keys, size_t index) {
  if (index < keys->part_count) {
    return &keys->parts[index];
  }
  index -= keys->part_count;
  if (index < keys->new_attribute_count) {
    return &keys->new_attributes[index];
  }
  return index == keys->new_attribute_count ? keys->times : nullptr;
}

static size_t wire_bytes(const dk_outgoing *batch, size_t first, size_t rows) {
  size_t bytes = 0;
  for (const dk_keys *keys = batch->keys; keys < batch->keys + batch->count; keys++) {
    const dk_column *column = nullptr;
    for (size_t i = 0; (column = column_of(keys, i)) != nullptr; i++) {
      bytes += dk_column_wire_bytes(column, first, rows);
    }
  }
  return bytes;
}

/* Only a span that is too large as a whole can hide a row that is. */
static dk_status check_row_sizes(const dk_outgoing *batch, size_t first, size_t rows,
                                 dk_error *error) {
  const size_t bytes = wire_bytes(batch, first, rows);
  if (bytes <= ROW_MAX_BYTES) {
    return DK_OK;
  }
  if (rows == 1) {
    dk_error_set(error, DK_TOO_LARGE, "the row has %zu bytes, which no request can hold", bytes);
    error->row = first + 1;
    return DK_TOO_LARGE;
  }
  DK_TRY(check_row_sizes(batch, first, rows / 2, error));
  return check_row_sizes(batch, first + rows / 2, rows - rows / 2, error);
}

static dk_status check_keys(const dk_keys *keys, size_t rows, dk_error *error) {
  const dk_column *column = nullptr;
  for (size_t i = 0; (column = column_of(keys, i)) != nullptr; i++) {
    if (column->rows != rows) {
      return dk_fail(error, DK_INVALID, "column %zu has %zu rows, but the first column has %zu",
                     i + 1, column->rows, rows);
    }
    if (dk_column_check(column, error) != DK_OK) {
      return dk_error_wrap(error, "column %zu", i + 1);
    }
  }
  return DK_OK;
}

dk_status dk_outgoing_init(dk_outgoing *batch, const dk_keys *keys, size_t count, dk_error *error) {
  if (count == 0) {
    return dk_fail(error, DK_INVALID, "a batch needs the keys of at least one dimension");
  }
  for (size_t i = 0; i < count; i++) {
    if (keys[i].dimension == nullptr || keys[i].part_count == 0) {
      return dk_fail(error, DK_INVALID, "keys need a dimension's name and at least one column");
    }
    if (check_keys(&keys[i], keys[0].parts[0].rows, error) != DK_OK) {
      return dk_error_wrap(error, "dimension %s", keys[i].dimension);
    }
  }
  *batch = (dk_outgoing){keys, count, keys[0].parts[0].rows};
  return check_row_sizes(batch, 0, batch->rows, error);
}

dk_row_span dk_outgoing_fit_within(const dk_outgoing *batch, size_t first, size_t bytes) {
  size_t too_many = DK_MIN(batch->rows - first, DK_MAX(REQUEST_MAX_KEYS / batch->count, 1));
  if (wire_bytes(batch, first, too_many) <= bytes) {
    return (dk_row_span){first, too_many};
  }
  size_t fitting = 1;
  while (fitting + 1 < too_many) {
    const size_t middle = (fitting + too_many) / 2;
    if (wire_bytes(batch, first, middle) <= bytes) {
      fitting = middle;
    } else {
      too_many = middle;
    }
  }
  return (dk_row_span){first, fitting};
}

dk_row_span dk_outgoing_fit(const dk_outgoing *batch, size_t first) {
  return dk_outgoing_fit_within(batch, first, DK_MESSAGE_TARGET_BYTES);
}

static char *copy_optional_string(dk_arena *arena, const char *text) {
  return text != nullptr ? dk_arena_copy_string(arena, text) : nullptr;
}

static Dimkey__V1__TextOptions *text_options_to_wire(const dk_key_options *options,
                                                     dk_arena *arena) {
  const char **nulls = DK_ARENA_NEW(arena, const char *, options->null_count);
  for (size_t i = 0; i < options->null_count; i++) {
    nulls[i] = dk_arena_copy_string(arena, options->nulls[i]);
  }
  const dk_text_options text = {.null_count = options->null_count,
                                .nulls = nulls,
                                .date_format = copy_optional_string(arena, options->date_format),
                                .timezone = copy_optional_string(arena, options->timezone),
                                .decimal_comma = options->decimal_comma,
                                .decimal_point = options->decimal_point};
  return dk_text_options_to_wire(&text, arena);
}

Dimkey__V1__KeyRequest *dk_key_request_new(const dk_key_options *options, dk_arena *arena) {
  Dimkey__V1__KeyRequest *request = DK_MESSAGE_NEW(arena, key_request);
  if (options != nullptr) {
    request->on_miss = (Dimkey__V1__OnMiss)options->on_miss;
    request->rejects = options->rejects;
    request->text_options = text_options_to_wire(options, arena);
  }
  return request;
}

static Dimkey__V1__KeyBatch *keys_to_wire(const dk_keys *keys, dk_row_span span, dk_arena *arena) {
  Dimkey__V1__KeyBatch *message = DK_MESSAGE_NEW(arena, key_batch);
  message->dimension = (char *)keys->dimension;
  message->n_parts = keys->part_count;
  message->parts = dk_slices_to_wire(keys->parts, keys->part_count, span, arena);
  message->times = dk_slice_to_wire(keys->times, span, arena);
  message->at = (char *)keys->at;
  message->member = keys->member;
  message->n_attributes = keys->attribute_count;
  message->attributes = (char **)keys->attributes;
  message->n_new_attribute_names = message->n_new_attributes = keys->new_attribute_count;
  message->new_attribute_names = (char **)keys->new_attribute_names;
  message->new_attributes =
      dk_slices_to_wire(keys->new_attributes, keys->new_attribute_count, span, arena);
  return message;
}

void dk_key_request_set_rows(Dimkey__V1__KeyRequest *request, const dk_outgoing *batch,
                             dk_row_span span, dk_arena *arena) {
  request->n_batches = batch->count;
  request->batches = DK_ARENA_NEW(arena, Dimkey__V1__KeyBatch *, batch->count);
  for (size_t i = 0; i < batch->count; i++) {
    request->batches[i] = keys_to_wire(&batch->keys[i], span, arena);
  }
}

Dimkey__V1__KeyRequest *dk_keys_to_wire(const dk_keys *keys, size_t count,
                                        const dk_key_options *options, dk_arena *arena) {
  Dimkey__V1__KeyRequest *request = dk_key_request_new(options, arena);
  const dk_outgoing batch = {keys, count, keys[0].parts[0].rows};
  dk_key_request_set_rows(request, &batch, (dk_row_span){0, batch.rows}, arena);
  return request;
}
