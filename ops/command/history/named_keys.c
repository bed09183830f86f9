#include "ops/command/history/named_keys.h"

#include "keystore/history/identity.h"
#include "ops/command/catalog/definition.h"
#include "ops/command/file_options.h"
#include "ops/command/report.h"
#include "proto/limits.h"

static struct {
  char *file;
  const char **key;
} flags;

const struct poptOption dk_named_key_options[] = {
    DK_OPTION_VALUE("file", &flags.file, "FILE", "read the keys from this file"),
    DK_OPTION_LIST("key", &flags.key, "COL,...", "with --file: the key's columns"),
    DK_OPTIONS_FOR_INPUT, POPT_TABLEEND};

static void read_arguments(dk_named_keys *named, const dk_invocation *invocation) {
  for (size_t i = 1; i < invocation->argument_count; i++) {
    dk_rows_builder_add_column(&named->builders, DK_TEXT);
    dk_column_add_argument(&named->builders.columns[i - 1], invocation->arguments[i]);
  }
}

static void append_column(dk_column_builder *all, const dk_column *column) {
  for (size_t row = 0; row < column->rows; row++) {
    if (dk_column_is_null(column, row)) {
      dk_column_add_null(all);
    } else {
      dk_column_add_bytes(all, dk_column_bytes(column, row));
    }
  }
}

static dk_status read_blocks(dk_named_keys *named, dk_invocation *invocation) {
  DK_AUTO_CSV_BLOCK block = {};
  DK_AUTO_ROWS_BUILDER builders = {};
  while (!block.is_last) {
    DK_TRY(dk_csv_read(named->file, &block, invocation->error));
    if (block.rows_before + block.row_count > DK_IDENTITY_MAX_ROWS) {
      return dk_fail(invocation->error, DK_TOO_LARGE, "the file has more than %s: split it",
                     dk_counted(DK_IDENTITY_MAX_ROWS, "row").text);
    }
    const dk_column *columns = dk_csv_wanted_columns(&block, &builders, invocation->arena);
    for (size_t i = 0; i < named->builders.count; i++) {
      append_column(&named->builders.columns[i], &columns[i]);
    }
    if (dk_rows_builder_bytes(&named->builders) > DK_MESSAGE_MAX_BYTES) {
      return dk_fail(invocation->error, DK_TOO_LARGE,
                     "the keys take more than %zu MiB: split the file",
                     DK_MESSAGE_MAX_BYTES / DK_MIB);
    }
  }
  return DK_OK;
}

static dk_status open_file(dk_named_keys *named, dk_invocation *invocation,
                           const char *const *others) {
  const char **wanted = dk_option_columns(invocation->arena, flags.key, dk_list_count(others));
  named->keys.part_count = dk_list_count(wanted);
  for (size_t i = 0; i < dk_list_count(others); i++) {
    wanted[named->keys.part_count + i] = others[i];
  }
  const dk_csv_options reading = {
      .layout = {.wanted_count = dk_list_count(wanted), .wanted = wanted}, .rewindable = true};
  DK_TRY(dk_command_open_input(invocation, flags.file, reading, &named->file));
  while (named->builders.count < reading.layout.wanted_count) {
    dk_rows_builder_add_column(&named->builders, DK_TEXT);
  }
  return DK_OK;
}

static dk_status check_usage(dk_invocation *invocation, size_t key_count,
                             const char *const *others) {
  const size_t values = invocation->argument_count - 1;
  if ((flags.file != nullptr) == (values > 0) ||
      (flags.file != nullptr) != (flags.key != nullptr)) {
    return dk_fail_usage(invocation, "give the parts of a key, or --file FILE --key COL[,COL...]");
  }
  if (flags.file == nullptr && others != nullptr) {
    return dk_fail_usage(invocation, "options that name columns need --file");
  }
  if (values % key_count != 0) {
    return dk_fail_usage(invocation, "give all parts of the old key, and then of the new one");
  }
  return dk_command_rejects_path() == nullptr
             ? DK_OK
             : dk_fail_usage(invocation, "--rejects does not apply: a bad row stops this command");
}

static void view_keys(dk_named_keys *named, dk_arena *arena) {
  named->keys.parts = dk_rows_builder_view(&named->builders, arena);
  named->others = named->keys.parts + named->keys.part_count;
  named->rows = named->keys.parts->rows;
}

dk_status dk_named_keys_open(dk_named_keys *named, dk_invocation *invocation, size_t key_count,
                             const char *const *others) {
  DK_TRY(check_usage(invocation, key_count, others));
  named->keys = (dk_keys){invocation->arguments[0], (invocation->argument_count - 1) / key_count};
  read_arguments(named, invocation);
  if (flags.file != nullptr) {
    DK_TRY(open_file(named, invocation, others));
  }
  view_keys(named, invocation->arena);
  Dimkey__V1__Dimension *dimension = nullptr;
  DK_TRY(dk_command_connect(invocation, DK_STORE_MUST_EXIST, &named->client));
  DK_TRY(dk_command_describe(invocation, named->keys.dimension, &dimension));
  return dk_definition_check_parts(dimension->spec, named->keys.part_count,
                                   flags.file != nullptr ? "column" : "value", invocation->error);
}

dk_status dk_named_keys_read(dk_named_keys *named, dk_invocation *invocation, size_t key_count,
                             const char *const *others) {
  DK_TRY(dk_named_keys_open(named, invocation, key_count, others));
  if (named->file != nullptr) {
    DK_TRY(read_blocks(named, invocation));
    view_keys(named, invocation->arena);
  }
  return DK_OK;
}

dk_status dk_named_keys_blame(dk_named_keys *named, dk_error *error) {
  if (named->file != nullptr) {
    return dk_csv_blame(named->file, error);
  }
  error->row = 0;
  return error->status;
}

void dk_named_keys_free(dk_named_keys *named) {
  dk_csv_close(&named->file);
  dk_rows_builder_free(&named->builders);
}
