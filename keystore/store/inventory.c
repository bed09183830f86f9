#include "keystore/store/inventory.h"

#include "base/column.h"
#include "base/log.h"
#include "base/reader.h"
#include "keystore/store/files.h"
#include "keystore/store/journal.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

/* At a file a second, thirty years. */
constexpr uint64_t MAX_FILE_NUMBER = (uint64_t)1 << 30;

/* The fields of LevelDB's VersionEdit. */
enum {
  COMPARATOR = 1,
  LOG_NUMBER = 2,
  NEXT_FILE_NUMBER = 3,
  LAST_SEQUENCE = 4,
  COMPACTION_POINTER = 5,
  REMOVED_TABLE = 6,
  ADDED_TABLE = 7,
  PREVIOUS_LOG_NUMBER = 9,
};

bool dk_inventory_has_table(const dk_inventory *inventory, uint64_t number) {
  return number / 8 < inventory->tables.size && dk_bit_get(inventory->tables.data, number);
}

static void read_table(dk_inventory *inventory, dk_reader *edit, bool added) {
  dk_read_varint(edit); /* its level */
  const uint64_t number = dk_read_varint(edit);
  if (number > MAX_FILE_NUMBER) {
    dk_reader_fail(edit);
    return;
  }
  const size_t missing = DK_MAX(number / 8 + 1, inventory->tables.size) - inventory->tables.size;
  memset(dk_buffer_extend(&inventory->tables, missing), 0, missing);
  (added ? dk_bit_set : dk_bit_clear)(inventory->tables.data, number);
  if (added) {
    dk_read_varint(edit); /* its size, its first key and its last */
    dk_read_sized(edit);
    dk_read_sized(edit);
  }
}

bool dk_inventory_apply(dk_inventory *inventory, dk_bytes edit) {
  dk_reader reader = dk_reader_of(edit);
  while (reader.rest.size > 0) {
    const uint64_t field = dk_read_varint(&reader);
    if (field == LOG_NUMBER) {
      inventory->oldest_log = dk_read_varint(&reader);
    } else if (field == REMOVED_TABLE || field == ADDED_TABLE) {
      read_table(inventory, &reader, field == ADDED_TABLE);
    } else if (field == COMPARATOR) {
      dk_read_sized(&reader);
    } else if (field == COMPACTION_POINTER) {
      dk_read_varint(&reader);
      dk_read_sized(&reader);
    } else if (field == NEXT_FILE_NUMBER || field == LAST_SEQUENCE ||
               field == PREVIOUS_LOG_NUMBER) {
      dk_read_varint(&reader);
    } else {
      dk_reader_fail(&reader);
    }
  }
  return !reader.failed;
}

void dk_inventory_free(dk_inventory *inventory) {
  dk_buffer_free(&inventory->tables);
}

static dk_status read_needed(const char *path, dk_buffer *contents, dk_error *error) {
  const dk_status status = dk_file_read(path, false, contents, error);
  return status == DK_NOT_FOUND ? (error->status = DK_DAMAGED) : status;
}

static dk_status find_manifest(const char *path, char **manifest, dk_error *error) {
  DK_AUTO_FREE char *current = dk_format("%s/CURRENT", path);
  DK_AUTO_BUFFER name = {};
  DK_TRY(read_needed(current, &name, error));
  const char *text = dk_buffer_string(&name);
  const size_t stem = strlen("MANIFEST-");
  if (strncmp(text, "MANIFEST-", stem) != 0 ||
      strcmp(text + stem + strspn(text + stem, "0123456789"), "\n") != 0) {
    return dk_fail(error, DK_DAMAGED, "%s names no MANIFEST", current);
  }
  *manifest = dk_format("%s/%.*s", path, (int)strlen(text) - 1, text);
  return DK_OK;
}

static dk_status check_present(const char *path, uint64_t number, const char *suffix,
                               dk_error *error) {
  DK_AUTO_FREE char *file = dk_numbered_path(path, number, suffix);
  return access(file, F_OK) == 0 || errno != ENOENT
             ? DK_OK
             : dk_fail(error, DK_DAMAGED, "%s is missing, or the MANIFEST is cut short", file);
}

/* A MANIFEST that lost its end names files that have since been deleted. */
static dk_status check_all_present(const char *path, const dk_inventory *inventory,
                                   dk_error *error) {
  for (uint64_t number = 0; number < inventory->tables.size * 8; number++) {
    DK_TRY(dk_inventory_has_table(inventory, number)
               ? check_present(path, number, DK_TABLE_SUFFIX, error)
               : DK_OK);
  }
  return check_present(path, inventory->oldest_log, DK_LOG_SUFFIX, error);
}

static dk_status fail_for_journal(const char *path, const dk_journal *journal, dk_error *error) {
  return dk_fail(error, DK_DAMAGED, "%s cannot be read past byte %zu", path, journal->sound_bytes);
}

static dk_status cut(const char *path, const dk_journal *journal, dk_error *error) {
  if (journal->sound_bytes == journal->file.size) {
    return DK_OK;
  }
  dk_log(DK_LOG_WARNING, "write_discarded", "%s ended in %zu bytes of an unfinished write", path,
         journal->file.size - journal->sound_bytes);
  return truncate(path, (off_t)journal->sound_bytes) == 0
             ? DK_OK
             : dk_fail_errno(error, errno, "cannot shorten %s", path);
}

static dk_status read_manifest(const char *path, bool may_cut, dk_inventory *inventory,
                               dk_error *error) {
  DK_AUTO_FREE char *manifest = nullptr;
  DK_TRY(find_manifest(path, &manifest, error));
  DK_AUTO_BUFFER contents = {};
  DK_TRY(read_needed(manifest, &contents, error));
  DK_AUTO_JOURNAL journal = {dk_buffer_bytes(&contents)};
  bool understood = true;
  while (dk_journal_next(&journal)) {
    understood &= dk_inventory_apply(inventory, dk_buffer_bytes(&journal.record));
  }
  if (!understood || dk_journal_finish(&journal) == DK_JOURNAL_DAMAGED ||
      inventory->oldest_log == 0) {
    return fail_for_journal(manifest, &journal, error);
  }
  DK_TRY(check_all_present(path, inventory, error));
  return may_cut ? cut(manifest, &journal, error) : DK_OK;
}

dk_status dk_inventory_read(const char *path, dk_inventory *inventory, dk_error *error) {
  return read_manifest(path, false, inventory, error);
}

/* Each write to the main database is synced before the next, so only the very last can be torn. */
static dk_status prepare_log(const char *path, bool derived, bool *later_writes, dk_error *error) {
  DK_AUTO_BUFFER contents = {};
  DK_TRY(read_needed(path, &contents, error));
  DK_AUTO_JOURNAL journal = {dk_buffer_bytes(&contents)};
  const dk_journal_state state = dk_journal_finish(&journal);
  if (!derived && (state == DK_JOURNAL_DAMAGED || (state == DK_JOURNAL_TORN && *later_writes))) {
    return fail_for_journal(path, &journal, error);
  }
  *later_writes |= contents.size > 0;
  return cut(path, &journal, error);
}

dk_status dk_inventory_prepare(const char *path, bool derived, dk_error *error) {
  DK_AUTO_INVENTORY inventory = {};
  DK_TRY(read_manifest(path, true, &inventory, error));
  DK_AUTO_BUFFER logs = {};
  DK_TRY(dk_list_numbered(path, DK_LOG_SUFFIX, &logs, error));
  const uint64_t *numbers = DK_BUFFER_ITEMS(&logs, uint64_t);
  bool later_writes = false;
  for (size_t i = DK_BUFFER_COUNT(&logs, uint64_t);
       i-- > 0 && numbers[i] >= inventory.oldest_log;) {
    DK_AUTO_FREE char *log = dk_numbered_path(path, numbers[i], DK_LOG_SUFFIX);
    DK_TRY(prepare_log(log, derived, &later_writes, error));
  }
  return DK_OK;
}
