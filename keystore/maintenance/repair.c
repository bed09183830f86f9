#include "keystore/maintenance/repair.h"

#include "keystore/maintenance/mend.h"
#include "keystore/maintenance/records.h"
#include "keystore/maintenance/remains.h"
#include "keystore/maintenance/verify.h"
#include "keystore/steps.h"
#include "keystore/store/head.h"
#include "keystore/store/mark.h"
#include "keystore/table/table.h"

#include <inttypes.h>
#include <libgen.h>
#include <strings.h>

typedef struct {
  dk_folder old;
  dk_folder new;
  dk_mark mark; /* of the old folder */
  const char *store_id;
  size_t memory_bytes;
  dk_findings *findings;
} repairing;

static void close_folders(repairing *work) {
  dk_folder_close(&work->old);
  dk_folder_close(&work->new);
}

static dk_status find_last_commit(const repairing *work, dk_cursor *view, uint64_t *commit,
                                  dk_error *error) {
  size_t heads = 0;
  DK_TRY(dk_head_find(view, commit, &heads, error));
  const uint64_t reached = work->mark.commit;
  if (heads > 1) {
    dk_findings_add(work->findings, "commits before commit %" PRIu64 " are lost", *commit);
  }
  if (!work->mark.has_commit) {
    dk_findings_add(work->findings, "the mark is lost, so the last commits may be too");
  } else if (heads == 0 || reached > *commit) {
    dk_findings_add(work->findings,
                    "the store had reached commit %" PRIu64 ", and what was saved ends at %" PRIu64,
                    reached, *commit);
  }
  *commit = DK_MAX(*commit, reached);
  return DK_OK;
}

/* Finds the highest number of an entry, and reports those that have records and no definition. */
static dk_status find_orphans(const repairing *work, dk_cursor *view, uint32_t *highest,
                              dk_error *error) {
  DK_AUTO_CURSOR entries = dk_cursor_open(view->db);
  for (dk_cursor_rewind(view); view->valid && dk_record_owner(view->key) != 0;) {
    const uint32_t number = dk_record_owner(view->key);
    const dk_space space = view->key.data[0];
    const dk_record_key entry = dk_record_of(DK_SPACE_ENTRY, number);
    DK_TRY(dk_cursor_find(&entries, dk_record_bytes(&entry), error));
    if (!entries.valid) {
      dk_findings_add(work->findings,
                      "records of kind %c are left out for entry %" PRIu32
                      ", whose name and definition are lost, or which was being dropped",
                      space, number);
    }
    *highest = DK_MAX(*highest, number);
    const dk_record_key next = dk_record_of(space + (number == UINT32_MAX), number + 1);
    dk_cursor_seek(view, dk_record_bytes(&next), 0);
  }
  return dk_cursor_check(view, error);
}

static dk_status mend_state(const repairing *work, dk_cursor *view, dk_error *error) {
  dk_store_state state;
  const dk_status status = dk_state_read(view, &state, error);
  DK_TRY(status == DK_DAMAGED ? dk_cursor_check(view, error) : status);
  if (status == DK_DAMAGED) {
    state = (dk_store_state){.identity = {dk_uuid_new(), dk_uuid_new()}};
    dk_findings_add(
        work->findings,
        "the store's id is lost, with the count of any ids skipped before; it is now %s",
        state.identity.id.text);
  }
  DK_TRY(dk_store_check_id(&state.identity, work->store_id, error));
  work->findings->was_fenced = state.fenced || work->mark.is_copy;
  DK_TRY(find_orphans(work, view, &state.entries_made, error));
  DK_AUTO_BATCH batch = {};
  dk_state_put(&batch, &state);
  return dk_db_write(view->db, &batch, false, error);
}

static int by_name_and_age(const void *a, const void *b) {
  const dk_entry *first = *(dk_entry *const *)a;
  const dk_entry *second = *(dk_entry *const *)b;
  const int order = strcasecmp(first->name, second->name);
  return order != 0 ? order : (first->number > second->number) - (first->number < second->number);
}

static dk_status mend_entries(const repairing *work, dk_cursor *view, dk_error *error) {
  DK_AUTO_ARENA arena = {};
  DK_AUTO_BUFFER entries = {};
  const dk_record_key first = dk_record_of(DK_SPACE_ENTRY, 0);
  for (dk_cursor_seek(view, dk_record_bytes(&first), 1); view->valid; dk_cursor_next(view)) {
    dk_entry *entry = dk_entry_decode(dk_record_owner(view->key), view->value, &arena);
    if (entry == nullptr) {
      return dk_fail(error, DK_UNSUPPORTED, "a definition is from a later release: upgrade dimkey");
    }
    *DK_BUFFER_PUSH(&entries, dk_entry *) = entry;
  }
  dk_entry **all = DK_BUFFER_ITEMS(&entries, dk_entry *);
  const size_t count = DK_BUFFER_COUNT(&entries, dk_entry *);
  if (count > 1) {
    qsort(all, count, sizeof *all, by_name_and_age);
  }
  DK_AUTO_BATCH dropped = {};
  for (size_t i = 0; i < count; i++) {
    dk_entry *entry = all[i];
    /* An entry whose drop was lost may share its name with the one that was made after it. */
    if (i + 1 < count && dk_name_equal(all[i + 1]->name, entry->name)) {
      const dk_record_key key = dk_record_of(DK_SPACE_ENTRY, entry->number);
      dk_batch_delete(&dropped, dk_record_bytes(&key));
      dk_findings_add(work->findings, "an older %s, which had been dropped, is left out",
                      entry->name);
    } else if (entry->kind->has_counter) {
      DK_TRY(dk_mend(view->db, entry, work->memory_bytes / 4, work->findings, error));
    } else if (entry->kind == &dk_table_kind) {
      DK_TRY(dk_mend_table(view->db, entry, work->findings, error));
    }
  }
  DK_TRY(dk_cursor_check(view, error));
  return dk_db_write(view->db, &dropped, false, error);
}

/* It may be one that had ended, whose end was lost: going on could erase members made since. */
static dk_status give_up_steps(const repairing *work, dk_cursor *view, dk_error *error) {
  bool found = false;
  DK_TRY(dk_steps_find(view, &found, error));
  if (!found) {
    return DK_OK;
  }
  dk_findings_add(work->findings, "a large load, rename or erasure was cut short: run it again");
  DK_AUTO_BATCH batch = {};
  dk_steps_forget(&batch);
  return dk_db_write(view->db, &batch, false, error);
}

static dk_status salvage(const repairing *work, const char *scratch, dk_db *db, dk_error *error) {
  DK_AUTO_DB *remains = nullptr;
  DK_TRY(dk_remains_gather(&work->old, scratch, &remains, work->findings, error));
  /* LevelDB passes over what it had no room to save. */
  DK_TRY(dk_folder_check_room(&work->new, error));
  DK_AUTO_CURSOR found = dk_cursor_open(remains);
  uint64_t commit = 0;
  DK_TRY(find_last_commit(work, &found, &commit, error));
  DK_TRY(mend_state(work, &found, error));
  DK_TRY(give_up_steps(work, &found, error));
  DK_TRY(mend_entries(work, &found, error));
  DK_AUTO_CURSOR mended = dk_cursor_open(remains);
  DK_AUTO_COPY copy = {db, .fenced = true};
  DK_TRY(dk_records_visit(&mended, dk_copy_add, &copy, error));
  return dk_copy_finish(&copy, commit, error);
}

static dk_status fill_from_remains(dk_db *db, void *context, dk_error *error) {
  const repairing *work = context;
  DK_AUTO_FREE char *scratch = dk_format("%s/.salvage", work->new.path);
  DK_TRY(dk_remains_remove(scratch, error));
  const dk_status status = salvage(work, scratch, db, error);
  dk_error later;
  const dk_status removed = dk_remains_remove(scratch, status == DK_OK ? error : &later);
  return status == DK_OK ? removed : status;
}

static bool lies_within(const char *path, const char *folder) {
  DK_AUTO_FREE char *outer = realpath(folder, nullptr);
  DK_AUTO_FREE char *copy = dk_copy_string(path);
  DK_AUTO_FREE char *inner = nullptr;
  char *ancestor = copy;
  while ((inner = realpath(ancestor, nullptr)) == nullptr && strlen(ancestor) > 1) {
    ancestor = dirname(ancestor);
  }
  inner = inner != nullptr ? inner : realpath(".", nullptr);
  return outer != nullptr && inner != nullptr && strncmp(inner, outer, strlen(outer)) == 0 &&
         strchr("/", inner[strlen(outer)]) != nullptr;
}

static dk_status make_store(const dk_keystore_options *old, const char *store_id,
                            const char *new_path, dk_findings *findings, dk_error *error) {
  DK_CLEANUP(close_folders) repairing work = {.store_id = store_id, .findings = findings};
  work.memory_bytes = old->memory_bytes != 0 ? old->memory_bytes : dk_default_memory_bytes();
  work.memory_bytes = DK_MAX(work.memory_bytes, DK_MEMORY_MIN_BYTES);
  DK_TRY(dk_folder_open(&work.old, old->path, false, error));
  DK_TRY(dk_folder_check_store(&work.old, error));
  if (lies_within(new_path, old->path)) {
    return dk_fail(error, DK_INVALID, "the new folder must lie outside %s", old->path);
  }
  DK_TRY(dk_mark_read(&work.old, &work.mark, error));
  DK_TRY(dk_folder_open(&work.new, new_path, true, error));
  return dk_folder_create_store(&work.new, fill_from_remains, &work, error);
}

static dk_status verify_store(const dk_keystore_options *options, dk_findings *findings,
                              dk_error *error) {
  dk_keystore *keystore = nullptr;
  DK_TRY(dk_keystore_open(options, &keystore, error));
  dk_status status = dk_keystore_enter(keystore, error);
  if (status == DK_OK) {
    status = dk_verify(keystore, findings, error);
    dk_keystore_leave(keystore);
  }
  dk_keystore_close(keystore);
  return status;
}

dk_status dk_repair(const dk_keystore_options *old, const char *store_id, const char *new_path,
                    dk_findings *findings, dk_error *error) {
  DK_TRY(make_store(old, store_id, new_path, findings, error));
  return verify_store(&(dk_keystore_options){new_path, DK_OPEN_EXISTING, old->memory_bytes},
                      findings, error);
}
