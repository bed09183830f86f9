#include "proto/wire.h"

constexpr int NUMBER_BYTES = 8;

static dk_status check_offsets(const dk_column *column, size_t data_size, dk_error *error) {
  /* No early exit, so that the compiler vectorises the usual case. */
  uint32_t decreases = 0;
  for (size_t row = 0; row < column->rows; row++) {
    decreases |= column->offsets[row] > column->offsets[row + 1];
  }
  if (!decreases && column->offsets[column->rows] <= data_size) {
    return DK_OK;
  }
  dk_error_set(error, DK_INVALID, "the offsets decrease, or pass the end of the %zu bytes of data",
               data_size);
  for (size_t row = column->rows; row > 0; row--) {
    if (column->offsets[row - 1] > column->offsets[row] || column->offsets[row] > data_size) {
      error->row = row;
    }
  }
  return DK_INVALID;
}

static dk_status read_packed(const Dimkey__V1__Column *message, dk_column *column,
                             dk_error *error) {
  if (dk_type_has_offsets(column->type)) {
    if (message->offsets.len % sizeof(uint32_t) != 0 ||
        (message->offsets.len == 0 && message->data.len > 0)) {
      return dk_fail(error, DK_INVALID, "a %s column needs rows + 1 offsets of four bytes each",
                     dk_type_name(column->type));
    }
    if (message->offsets.len > 0) {
      column->offsets = (const void *)message->offsets.data;
      column->rows = message->offsets.len / sizeof(uint32_t) - 1;
      DK_TRY(check_offsets(column, message->data.len, error));
    }
  } else if (message->data.len % NUMBER_BYTES != 0 || message->offsets.len > 0) {
    return dk_fail(error, DK_INVALID, "a column of %s has eight bytes a row, and no offsets",
                   dk_type_name(column->type));
  } else {
    column->rows = message->data.len / NUMBER_BYTES;
  }
  if (message->present.len > 0 && message->present.len < dk_bitmap_bytes(column->rows)) {
    return dk_fail(error, DK_INVALID, "the `present` bitmap is too short for %zu rows",
                   column->rows);
  }
  column->data = message->data.len > 0 ? message->data.data : column->data;
  column->present = message->present.len > 0 ? message->present.data : nullptr;
  return DK_OK;
}

/* A plain column may leave its type out: its first value then tells. */
static dk_type plain_type(const Dimkey__V1__Column *message, dk_type declared) {
  for (size_t row = 0; row < message->n_values; row++) {
    switch (message->values[row]->value_case) {
    case DIMKEY__V1__VALUE__VALUE_TEXT:
      return dk_type_has_offsets(declared) ? declared : DK_TEXT;
    case DIMKEY__V1__VALUE__VALUE_BINARY:
      return DK_BYTES;
    case DIMKEY__V1__VALUE__VALUE_INTEGER:
      return dk_type_has_offsets(declared) || declared == DK_FLOAT64 ? DK_INT64 : declared;
    case DIMKEY__V1__VALUE__VALUE_REAL:
      return DK_FLOAT64;
    default:
      break;
    }
  }
  return declared;
}

static Dimkey__V1__Value__ValueCase value_case(dk_type type) {
  if (dk_type_has_offsets(type)) {
    return type == DK_BYTES ? DIMKEY__V1__VALUE__VALUE_BINARY : DIMKEY__V1__VALUE__VALUE_TEXT;
  }
  return type == DK_FLOAT64 ? DIMKEY__V1__VALUE__VALUE_REAL : DIMKEY__V1__VALUE__VALUE_INTEGER;
}

static dk_status read_plain(const Dimkey__V1__Column *message, dk_arena *arena, dk_column *column,
                            dk_error *error) {
  if (message->data.len + message->offsets.len + message->present.len > 0) {
    return dk_fail(error, DK_INVALID, "a column has either `values` or `data`, not both");
  }
  DK_AUTO_COLUMN_BUILDER builder = {.type = plain_type(message, column->type)};
  for (size_t row = 0; row < message->n_values; row++) {
    const Dimkey__V1__Value *value = message->values[row];
    if (value->value_case == DIMKEY__V1__VALUE__VALUE__NOT_SET) {
      dk_column_add_null(&builder);
    } else if (value->value_case != value_case(builder.type)) {
      dk_error_set(error, DK_INVALID, "the value is of another kind than those before it");
      error->row = row + 1;
      return DK_INVALID;
    } else if (dk_type_has_offsets(builder.type)) {
      dk_column_add_bytes(&builder, dk_bytes_from_wire(value->binary));
    } else {
      dk_column_add_integer(&builder, value->integer); /* a real's bits lie there too */
    }
  }
  *column = dk_column_builder_copy(&builder, arena);
  return DK_OK;
}

dk_status dk_column_from_wire(const Dimkey__V1__Column *message, dk_arena *arena, dk_column *column,
                              dk_error *error) {
  static const int64_t nothing = 0;
  *column = (dk_column){.data = &nothing, .offsets = (const void *)&nothing};
  if (message == nullptr) {
    return DK_OK;
  }
  DK_TRY((unsigned)message->type <= DK_BOOL
             ? DK_OK
             : dk_fail(error, DK_INVALID, "column type %d is not known", (int)message->type));
  column->type = dk_column_type((dk_type)message->type);
  return dk_column_is_plain(message) ? read_plain(message, arena, column, error)
                                     : read_packed(message, column, error);
}

dk_status dk_columns_from_wire(Dimkey__V1__Column *const *messages, size_t count, dk_arena *arena,
                               dk_column **columns, dk_error *error) {
  dk_column *read = DK_ARENA_NEW(arena, dk_column, count);
  for (size_t i = 0; i < count; i++) {
    if (dk_column_from_wire(messages[i], arena, &read[i], error) != DK_OK) {
      return dk_error_wrap(error, "column %zu", i + 1);
    }
    if (read[i].rows != read[0].rows) {
      return dk_fail(error, DK_INVALID, "column %zu has %zu rows, but column 1 has %zu", i + 1,
                     read[i].rows, read[0].rows);
    }
  }
  *columns = read;
  return DK_OK;
}

static void write_plain(const dk_column *column, dk_arena *arena, Dimkey__V1__Column *message) {
  message->n_values = column->rows;
  message->values = DK_ARENA_NEW(arena, Dimkey__V1__Value *, column->rows);
  for (size_t row = 0; row < column->rows; row++) {
    Dimkey__V1__Value *value = message->values[row] = DK_MESSAGE_NEW(arena, value);
    if (dk_column_is_null(column, row)) {
      continue;
    }
    value->value_case = value_case(column->type);
    if (dk_type_has_offsets(column->type)) {
      value->binary = dk_bytes_to_wire(dk_column_bytes(column, row));
    } else {
      value->integer = dk_column_integer(column, row);
    }
  }
}

static void write_packed(const dk_column *column, Dimkey__V1__Column *message) {
  size_t data_size = column->rows * NUMBER_BYTES;
  if (dk_type_has_offsets(column->type)) {
    data_size = column->offsets[column->rows];
    message->offsets =
        dk_bytes_to_wire(dk_bytes_of(column->offsets, (column->rows + 1) * sizeof(uint32_t)));
  }
  message->data = dk_bytes_to_wire(dk_bytes_of(column->data, data_size));
  if (column->present != nullptr) {
    message->present =
        dk_bytes_to_wire(dk_bytes_of(column->present, dk_bitmap_bytes(column->rows)));
  }
}

Dimkey__V1__Column *dk_column_to_wire(const dk_column *column, bool plain, dk_arena *arena) {
  Dimkey__V1__Column *message = DK_MESSAGE_NEW(arena, column);
  message->type = (Dimkey__V1__Type)column->type;
  if (plain) {
    write_plain(column, arena, message);
  } else {
    write_packed(column, message);
  }
  return message;
}

Dimkey__V1__Column **dk_columns_to_wire(const dk_column *columns, size_t count, bool plain,
                                        dk_arena *arena) {
  Dimkey__V1__Column **messages = DK_ARENA_NEW(arena, Dimkey__V1__Column *, count);
  for (size_t i = 0; i < count; i++) {
    messages[i] = dk_column_to_wire(&columns[i], plain, arena);
  }
  return messages;
}

Dimkey__V1__Rows *dk_rows_to_wire(dk_rows_builder *builder, dk_arena *arena) {
  Dimkey__V1__Rows *rows = DK_MESSAGE_NEW(arena, rows);
  rows->n_columns = builder->count;
  rows->columns =
      dk_columns_to_wire(dk_rows_builder_view(builder, arena), builder->count, false, arena);
  return rows;
}
