/* Files of facts, backups, and LevelDB's logs. */
#include "keystore/maintenance/backup_format.h"
#include "keystore/store/files.h"
#include "keystore/store/inventory.h"
#include "keystore/store/journal.h"
#include "ops/files/csv.h"
#include "tests/faults/fuzz/fuzz.h"

#include <unistd.h>
#include <xxhash.h>

static dk_error error;

static void add_rows(const dk_csv_block *block, dk_buffer *fields) {
  DK_AUTO_ROWS_BUILDER builders = {};
  DK_AUTO_FREE dk_column *columns = dk_allocate(block->column_count, sizeof *columns);
  for (size_t i = 0; i < block->column_count; i++) {
    dk_rows_builder_add_column(&builders, DK_TEXT);
  }
  for (size_t i = 0; i < block->column_count; i++) {
    columns[i] = dk_csv_column(block, i, &builders.columns[i]);
  }
  for (size_t row = 0; row < block->row_count; row++) {
    for (size_t i = 0; i < block->column_count; i++) {
      dk_buffer_put_sized(fields, dk_column_bytes(&columns[i], row));
    }
  }
}

static dk_status read_fields(const char *path, const dk_csv_options *options, dk_buffer *fields) {
  DK_AUTO_CSV *file = nullptr;
  DK_TRY(dk_csv_open(path, options, &file, &error));
  DK_AUTO_CSV_BLOCK block = {};
  do {
    DK_TRY(dk_csv_read(file, &block, &error));
    add_rows(&block, fields);
  } while (!block.is_last);
  return DK_OK;
}

/* Where blocks end makes no difference. */
void dk_fuzz_csv(dk_bytes input) {
  DK_AUTO_FREE char *path = dk_fuzz_path("input.csv");
  unlink(path);
  DK_ASSERT(dk_file_write(path, input, &error) == DK_OK);
  dk_csv_options options = {.layout.no_header = input.size % 5 == 0,
                            .encoding = input.size % 7 == 0 ? "windows-1252" : nullptr,
                            .set_aside = input.size % 2,
                            .has_empty_text = input.size % 3 == 0};
  DK_AUTO_BUFFER whole = {};
  DK_AUTO_BUFFER piecemeal = {};
  const dk_status status = read_fields(path, &options, &whole);
  options.max_rows = 2;
  DK_ASSERT(read_fields(path, &options, &piecemeal) == status);
  DK_ASSERT(status != DK_OK ||
            dk_bytes_equal(dk_buffer_bytes(&whole), dk_buffer_bytes(&piecemeal)));
}

static dk_status read_state(void *context, dk_bytes key, dk_bytes value, dk_error *failure) {
  return key.data[0] == DK_SPACE_STATE ? dk_state_decode(value, context, failure) : DK_OK;
}

static dk_status read_backup(dk_bytes backup, size_t piece_bytes) {
  dk_store_state state;
  DK_AUTO_BACKUP_READER reader = {read_state, &state};
  while (backup.size > 0) {
    const size_t size = DK_MIN(piece_bytes, backup.size);
    DK_TRY(dk_backup_feed(&reader, dk_bytes_of(backup.data, size), &error));
    backup = dk_bytes_after(backup, size);
  }
  return dk_backup_check_end(&reader, &error);
}

/* So that a changed frame gets as far as its decoder. */
static void mend_checksums(dk_buffer *backup) {
  dk_reader reader = dk_reader_of(dk_buffer_bytes(backup));
  dk_read_bytes(&reader, strlen("dimkey backup\n"));
  for (uint64_t checksum = 0; !reader.failed;) {
    const dk_bytes payload = dk_read_bytes(&reader, dk_read_uint32(&reader));
    const dk_bytes stored = dk_read_bytes(&reader, sizeof checksum);
    checksum = XXH3_64bits_withSeed(payload.data, payload.size, checksum);
    if (!reader.failed) {
      memcpy((void *)stored.data, &(uint64_t){htobe64(checksum)}, sizeof checksum);
    }
  }
}

void dk_fuzz_backup(dk_bytes input) {
  DK_AUTO_BUFFER mended = {};
  dk_buffer_put(&mended, input);
  mend_checksums(&mended);
  const dk_bytes backup = dk_buffer_bytes(&mended);
  DK_ASSERT(read_backup(input, SIZE_MAX) != DK_OK || dk_bytes_equal(input, backup));
  DK_ASSERT(read_backup(backup, SIZE_MAX) == read_backup(backup, 1 + input.size % 100));
}

/* What is salvaged from any bytes is a whole log of as many records. */
void dk_fuzz_journal(dk_bytes input) {
  DK_AUTO_INVENTORY inventory = {};
  dk_inventory_apply(&inventory, dk_bytes_after(input, DK_MIN(input.size, 7)));
  DK_AUTO_JOURNAL journal = {input};
  DK_AUTO_BUFFER sound = {};
  size_t records = 1;
  dk_journal_append(&sound, input);
  for (; dk_journal_next(&journal); records++) {
    dk_journal_append(&sound, dk_buffer_bytes(&journal.record));
  }
  dk_journal_finish(&journal);
  DK_ASSERT(journal.sound_bytes <= input.size);
  DK_AUTO_JOURNAL again = {dk_buffer_bytes(&sound)};
  DK_ASSERT(dk_journal_next(&again) && dk_bytes_equal(dk_buffer_bytes(&again.record), input));
  while (dk_journal_next(&again)) {
    records--;
  }
  DK_ASSERT(records == 1 && dk_journal_finish(&again) == DK_JOURNAL_WHOLE);
}
