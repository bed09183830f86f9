/* The vectors that hold every client to the same ids. */
#include "proto/wire.h"
#include "tests/support/served.h"

#include <jansson.h>

static const char *text_at(const json_t *object, const char *name) {
  return json_string_value(json_object_get(object, name));
}

static dk_type type_of(const json_t *object) {
  dk_field field = {};
  EXPECT_OK(dk_field_parse_type(&field, text_at(object, "type"), &dk_test_error));
  return field.type;
}

static const char **strings_at(const json_t *object, const char *name, size_t *count,
                               dk_arena *arena) {
  const json_t *list = json_object_get(object, name);
  *count = json_array_size(list);
  const char **strings = DK_ARENA_NEW(arena, const char *, *count);
  for (size_t i = 0; i < *count; i++) {
    strings[i] = json_string_value(json_array_get(list, i));
  }
  return strings;
}

static const int64_t *id_at(const json_t *object, const char *name, dk_arena *arena) {
  int64_t *id = DK_ARENA_NEW(arena, int64_t, 1);
  *id = json_integer_value(json_object_get(object, name));
  return json_object_get(object, name) != nullptr ? id : nullptr;
}

static void create(dk_client *client, const char *name, const json_t *spec, dk_arena *arena) {
  const json_t *key = json_object_get(spec, "key");
  dk_key_part *parts = DK_ARENA_NEW(arena, dk_key_part, json_array_size(key));
  for (size_t i = 0; i < json_array_size(key); i++) {
    parts[i] =
        (dk_key_part){text_at(json_array_get(key, i), "name"), type_of(json_array_get(key, i))};
  }
  dk_definition definition = {name,
                              json_array_size(key),
                              parts,
                              id_at(spec, "start", arena),
                              id_at(spec, "max_id", arena),
                              id_at(spec, "unknown_id", arena)};
  definition.nulls = strings_at(spec, "nulls", &definition.null_count, arena);
  EXPECT_OK(dk_client_create(client, &definition, false, nullptr, &dk_test_error));
}

static void add_value(dk_column_builder *column, const json_t *value) {
  const char *text = json_string_value(value);
  if (json_is_null(value)) {
    dk_column_add_null(column);
  } else if (column->type == DK_BYTES) {
    for (; *text != '\0'; text += 2) {
      dk_buffer_put_byte(&column->data, strtol((char[]){text[0], text[1], 0}, nullptr, 16));
    }
    dk_column_end_row(column);
  } else if (text != nullptr) {
    dk_column_add_bytes(column, dk_bytes_of(text, json_string_length(value)));
  } else if (column->type == DK_FLOAT64) {
    dk_column_add_real(column, json_number_value(value));
  } else {
    dk_column_add_integer(column, json_integer_value(value));
  }
}

static dk_keys read_keys(const char *name, const json_t *columns, dk_arena *arena) {
  dk_column *parts = DK_ARENA_NEW(arena, dk_column, json_array_size(columns));
  for (size_t i = 0; i < json_array_size(columns); i++) {
    DK_AUTO_COLUMN_BUILDER part = {.type = type_of(json_array_get(columns, i))};
    const json_t *values = json_object_get(json_array_get(columns, i), "values");
    for (size_t row = 0; row < json_array_size(values); row++) {
      add_value(&part, json_array_get(values, row));
    }
    parts[i] = dk_column_builder_copy(&part, arena);
  }
  return (dk_keys){name, json_array_size(columns), parts};
}

static dk_key_options read_options(const json_t *step, dk_arena *arena) {
  dk_key_options options = {.date_format = text_at(step, "date_format"),
                            .timezone = text_at(step, "timezone")};
  options.nulls = strings_at(step, "nulls", &options.null_count, arena);
  const char *on_miss = text_at(step, "on_miss");
  if (on_miss != nullptr && strcmp(on_miss, "empty") != 0) {
    options.on_miss = strcmp(on_miss, "fail") == 0 ? DK_MISS_FAIL : DK_MISS_UNKNOWN;
  }
  return options;
}

static void check_failure(const json_t *step, dk_status status) {
  DK_AUTO_FREE char *code = dk_format("ERROR_CODE_%s", text_at(step, "error"));
  EXPECT_TEXT(
      protobuf_c_enum_descriptor_get_value(&dimkey__v1__error_code__descriptor, status)->name,
      code);
  if (json_object_get(step, "row") != nullptr) {
    EXPECT_EQUAL(dk_test_error.row, json_integer_value(json_object_get(step, "row")));
  }
}

static void run_step(dk_client *client, const char *name, const json_t *step, dk_arena *arena) {
  const dk_keys keys = read_keys(name, json_object_get(step, "columns"), arena);
  const dk_key_options options = read_options(step, arena);
  dk_test_keying *call =
      strcmp(text_at(step, "call"), "assign") == 0 ? dk_client_assign : dk_client_lookup;
  dk_result *result = nullptr;
  const dk_status status = call(client, &keys, 1, &options, &result, &dk_test_error);
  const json_t *ids = json_object_get(step, "ids");
  if (ids == nullptr) {
    check_failure(step, status);
    return;
  }
  EXPECT_OK(status);
  EXPECT_EQUAL(result->rows, json_array_size(ids));
  for (size_t row = 0; row < result->rows; row++) {
    const json_t *id = json_array_get(ids, row);
    EXPECT_EQUAL(dk_column_is_null(&result->items[0].ids, row), json_is_null(id));
    if (!json_is_null(id)) {
      EXPECT_EQUAL(dk_column_integer(&result->items[0].ids, row), json_integer_value(id));
    }
  }
  dk_release(result);
}

static void run_vector(dk_client *client, const json_t *vector) {
  DK_AUTO_ARENA arena = {};
  const char *name = text_at(vector, "name");
  create(client, name, json_object_get(vector, "dimension"), &arena);
  const json_t *steps = json_object_get(vector, "steps");
  for (size_t i = 0; i < json_array_size(steps); i++) {
    run_step(client, name, json_array_get(steps, i), &arena);
  }
  dk_dimension_info *info = nullptr;
  EXPECT_OK(dk_client_describe(client, name, &info, &dk_test_error));
  EXPECT_EQUAL(info->counter.members, *id_at(vector, "members", &arena));
  dk_release(info);
}

static void every_vector_holds(void) {
  json_t *file = json_load_file("tests/vectors/keys.json", JSON_ALLOW_NUL, nullptr);
  const json_t *vectors = json_object_get(file, "vectors");
  EXPECT(json_array_size(vectors) > 0);
  dk_test_served server = {};
  dk_test_serve(&server);
  dk_client *client = dk_test_connect(server.address);
  for (size_t i = 0; i < json_array_size(vectors); i++) {
    run_vector(client, json_array_get(vectors, i));
  }
  dk_client_close(client);
  json_decref(file);
}

DK_TEST_MAIN(DK_TEST(every_vector_holds))
