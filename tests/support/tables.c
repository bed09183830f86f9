#include "tests/support/tables.h"

#include "clients/c/rpc.h"
#include "keystore/codec/parser.h"
#include "ops/command/embedded.h"
#include "tests/support/store.h"
#include "tests/support/values.h"

dk_client *dk_test_embedded_client(const char *path) {
  dk_transport *transport = nullptr;
  dk_client *client = nullptr;
  EXPECT_OK(dk_embedded_open(&(dk_keystore_options){path, DK_OPEN_OR_CREATE}, &transport,
                             &dk_test_error));
  EXPECT_OK(dk_client_over(transport, nullptr, &client, &dk_test_error));
  return client;
}

void dk_test_verify_table(const char *path, const char *name) {
  dk_keystore *keystore = dk_test_open(path, 0);
  dk_entry *entry = dk_catalog_find(keystore, name);
  dk_cursor view = dk_cursor_open(keystore->db);
  const dk_status status = entry->kind->verify(&view, entry, &dk_test_error);
  dk_cursor_close(&view);
  dk_test_close(keystore);
  EXPECT_OK(status);
}

void dk_test_add_line(const dk_field *fields, const dk_value *values, size_t count,
                      dk_buffer *out) {
  dk_values_describe(fields, values, count, out);
  dk_buffer_put_byte(out, '\n');
}

dk_status dk_test_collect_lines(void *context, const dk_table_batch *batch, dk_error *error) {
  DK_AUTO_ARENA arena = {};
  dk_parser parser;
  DK_TRY(dk_parser_open(&parser, nullptr, &arena, error));
  const size_t width = batch->field_count;
  dk_field *fields = DK_ARENA_NEW(&arena, dk_field, width);
  dk_value *values = DK_ARENA_NEW(&arena, dk_value, width * batch->rows + width);
  for (size_t i = 0; i < width; i++) {
    const dk_column_definition *given = &batch->fields[i];
    fields[i] = (dk_field){"", given->type, (uint8_t)given->precision, (uint8_t)given->scale};
    DK_TRY(dk_test_parse_column(&parser, &fields[i], &batch->columns[i], values + i, width, error));
  }
  for (size_t row = 0; row < batch->rows; row++) {
    if (batch->key_positions != nullptr) {
      dk_buffer_printf(context, "%zu ", batch->key_positions[row]);
    }
    dk_test_add_line(fields, values + row * width, width, context);
  }
  return DK_OK;
}

static int compare_lines(const void *a, const void *b) {
  return strcmp(*(char *const *)a, *(char *const *)b);
}

const char *dk_test_sort_lines(dk_buffer *lines) {
  DK_AUTO_FREE char *copy = dk_copy_string(dk_buffer_string(lines));
  DK_AUTO_FREE char **items = dk_allocate(lines->size + 1, sizeof *items);
  size_t count = 0;
  for (char *rest = copy; *rest != '\0';) {
    items[count++] = strsep(&rest, "\n");
  }
  qsort(items, count, sizeof *items, compare_lines);
  lines->size = 0;
  for (size_t i = 0; i < count; i++) {
    dk_buffer_printf(lines, "%s\n", items[i]);
  }
  return dk_buffer_string(lines);
}
