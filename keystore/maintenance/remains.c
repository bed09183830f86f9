#include "keystore/maintenance/remains.h"

#include "keystore/store/files.h"
#include "keystore/store/inventory.h"
#include "keystore/store/journal.h"

#include <inttypes.h>
#include <unistd.h>

typedef struct {
  const char *main;
  const char *scratch;
  const dk_inventory *inventory; /* NULL if it cannot be trusted: then every file is taken */
  dk_findings *findings;
} gathering;

/* LevelDB's repair would take a log's damaged records for sound ones. */
static void keep_sound_records(const char *path, dk_buffer *contents, dk_findings *findings) {
  DK_AUTO_JOURNAL journal = {dk_buffer_bytes(contents)};
  dk_buffer sound = {};
  while (dk_journal_next(&journal)) {
    dk_journal_append(&sound, dk_buffer_bytes(&journal.record));
  }
  if (dk_journal_finish(&journal) == DK_JOURNAL_DAMAGED) {
    dk_findings_add(findings, "%s is damaged after byte %zu; the commits there are lost", path,
                    journal.sound_bytes);
  }
  dk_buffer_free(contents);
  *contents = sound;
}

static dk_status copy_file(const gathering *work, uint64_t number, bool log, dk_error *error) {
  const char *suffix = log ? DK_LOG_SUFFIX : DK_TABLE_SUFFIX;
  DK_AUTO_FREE char *from = dk_numbered_path(work->main, number, suffix);
  DK_AUTO_FREE char *to = dk_numbered_path(work->scratch, number, suffix);
  DK_AUTO_BUFFER contents = {};
  DK_TRY(dk_file_read(from, true, &contents, error));
  if (log) {
    keep_sound_records(from, &contents, work->findings);
  }
  DK_TRY(dk_file_write(to, dk_buffer_bytes(&contents), error));
  return dk_findings_pulse_if_due(work->findings, error);
}

static dk_status copy_files(const gathering *work, bool logs, size_t *copied, dk_error *error) {
  DK_AUTO_BUFFER numbers = {};
  DK_TRY(dk_list_numbered(work->main, logs ? DK_LOG_SUFFIX : DK_TABLE_SUFFIX, &numbers, error));
  for (size_t i = 0; i < DK_BUFFER_COUNT(&numbers, uint64_t); i++) {
    const uint64_t number = DK_BUFFER_ITEMS(&numbers, uint64_t)[i];
    if (work->inventory == nullptr || (logs ? number >= work->inventory->oldest_log
                                            : dk_inventory_has_table(work->inventory, number))) {
      DK_TRY(copy_file(work, number, logs, error));
      ++*copied;
    }
  }
  return DK_OK;
}

static dk_status report_damaged_tables(const gathering *work, dk_error *error) {
  DK_AUTO_FREE char *lost = dk_format("%s/lost", work->scratch);
  DK_AUTO_BUFFER numbers = {};
  DK_TRY(access(lost, F_OK) == 0 ? dk_list_numbered(lost, DK_TABLE_SUFFIX, &numbers, error)
                                 : DK_OK);
  for (size_t i = 0; i < DK_BUFFER_COUNT(&numbers, uint64_t); i++) {
    DK_AUTO_FREE char *table =
        dk_numbered_path(work->main, DK_BUFFER_ITEMS(&numbers, uint64_t)[i], DK_TABLE_SUFFIX);
    dk_findings_add(work->findings, "%s is damaged; some or all of its records are lost", table);
  }
  return DK_OK;
}

dk_status dk_remains_gather(const dk_folder *old, const char *scratch, dk_db **db,
                            dk_findings *findings, dk_error *error) {
  DK_AUTO_FREE char *main = dk_format("%s/" DK_MAIN_FOLDER, old->path);
  DK_AUTO_INVENTORY inventory = {};
  gathering work = {main, scratch, &inventory, findings};
  if (dk_inventory_read(main, &inventory, error) != DK_OK) {
    dk_findings_add(findings, "%s; whole files may be lost", error->message);
    work.inventory = nullptr;
  }
  DK_TRY(dk_make_private_folder(scratch, error));
  size_t copied = 0;
  DK_TRY(copy_files(&work, false, &copied, error));
  DK_TRY(copy_files(&work, true, &copied, error));
  if (copied == 0) {
    return dk_fail(error, DK_DAMAGED, "%s holds nothing to salvage: restore a backup", main);
  }
  const dk_db_options options = dk_folder_main_options(4 * DK_MIB);
  DK_TRY(dk_db_open_remains(scratch, &options, db, error));
  return report_damaged_tables(&work, error);
}

dk_status dk_remains_remove(const char *scratch, dk_error *error) {
  DK_AUTO_FREE char *lost = dk_format("%s/lost", scratch);
  DK_TRY(dk_db_destroy(lost, error));
  return dk_db_destroy(scratch, error);
}
