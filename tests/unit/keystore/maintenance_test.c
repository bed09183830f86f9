/* What the tests of the command cannot reach: records that are sound but wrong, and retries. */
#include "keystore/dimension/members.h"
#include "keystore/dimension/rows.h"
#include "keystore/maintenance/backup.h"
#include "keystore/maintenance/drop.h"
#include "keystore/maintenance/fence.h"
#include "keystore/maintenance/repair.h"
#include "keystore/maintenance/verify.h"
#include "keystore/store/files.h"
#include "tests/support/store.h"

#include <fcntl.h>
#include <unistd.h>

static const char *joined(const dk_findings *findings) {
  static dk_buffer text;
  text.size = 0;
  for (const char *each = nullptr; (each = dk_findings_next(findings, each)) != nullptr;) {
    dk_buffer_printf(&text, "%s\n", each);
  }
  return dk_buffer_string(&text);
}

static const char *verdict(dk_keystore *keystore) {
  DK_AUTO_FINDINGS findings = {};
  EXPECT_OK(dk_verify(keystore, &findings, &dk_test_error));
  return joined(&findings);
}

/* A block of one-letter keys, behind the engine's back. */
static void plant_block(dk_keystore *keystore, int64_t first_id, const char *letters) {
  DK_AUTO_BATCH batch = {};
  dk_block_writer writer = {&batch, 1};
  for (int64_t i = 0; letters[i] != '\0'; i++) {
    dk_block_writer_add(&writer,
                        &(dk_slot){first_id + i, DK_SLOT_MEMBER, dk_bytes_of(letters + i, 1)});
  }
  dk_block_writer_finish(&writer);
  EXPECT_OK(dk_db_write(keystore->db, &batch, true, &dk_test_error));
}

static void delete_record(dk_keystore *keystore, dk_record_key key) {
  DK_AUTO_BATCH batch = {};
  dk_batch_delete(&batch, dk_record_bytes(&key));
  EXPECT_OK(dk_db_write(keystore->db, &batch, true, &dk_test_error));
}

/* The blocks "a b", "c d" and "e f". */
static dk_keystore *open_sample(const char *path) {
  dk_keystore *keystore = dk_test_open(path, 0);
  dk_entry *letter = dk_test_dimension(keystore, "letter");
  EXPECT_TEXT(dk_test_assign(keystore, letter, "a b"), "1 2");
  EXPECT_TEXT(dk_test_assign(keystore, letter, "c d"), "3 4");
  EXPECT_TEXT(dk_test_assign(keystore, letter, "e f"), "5 6");
  EXPECT_TEXT(verdict(keystore), "");
  return keystore;
}

/* Closes the store, and repairs it. */
static void expect_salvage(dk_keystore *keystore, const char *finding, const char *ids) {
  DK_AUTO_FREE char *old_path = dk_copy_string(keystore->folder.path);
  dk_test_close(keystore);
  const char *path = dk_test_folder();
  DK_AUTO_FINDINGS findings = {};
  EXPECT_OK(dk_repair(&(dk_keystore_options){old_path}, nullptr, path, &findings, &dk_test_error));
  EXPECT(strstr(joined(&findings), finding) != nullptr);
  keystore = dk_test_open(path, 0);
  EXPECT_TEXT(verdict(keystore), "");
  EXPECT(dk_state_get(keystore).fenced);
  EXPECT_TEXT(dk_test_lookup(keystore, dk_test_dimension(keystore, "letter"), "a b c d e f"), ids);
  dk_test_close(keystore);
}

static void a_key_with_two_ids_is_found_and_left_out(void) {
  dk_keystore *keystore = open_sample(dk_test_folder());
  plant_block(keystore, 5, "bf");
  EXPECT(strstr(verdict(keystore), "ids 2 and 5 have one key") != nullptr);
  expect_salvage(keystore, "ids 2 and 5 are left out", "1 - 3 4 - 6");
}

static void blocks_that_overlap_are_found_and_left_out(void) {
  dk_keystore *keystore = open_sample(dk_test_folder());
  plant_block(keystore, 3, "x");
  EXPECT(strstr(verdict(keystore), "id 3 is in two key blocks") != nullptr);
  expect_salvage(keystore, "ids 3 to 4 are left out", "1 2 - - 5 6");
}

static void a_missing_block_is_found_and_named(void) {
  dk_keystore *keystore = open_sample(dk_test_folder());
  delete_record(keystore, dk_record_at(DK_SPACE_BLOCK, 1, 6));
  EXPECT(strstr(verdict(keystore), "hold 4 members up to id 4") != nullptr);
  expect_salvage(keystore, "ids without a key: 5 to 6", "1 2 3 4 - -");
}

static void a_missing_counter_is_found_and_frozen(void) {
  dk_keystore *keystore = open_sample(dk_test_folder());
  delete_record(keystore, dk_record_of(DK_SPACE_COUNTER, 1));
  EXPECT(strstr(verdict(keystore), "a counter is missing") != nullptr);
  expect_salvage(keystore, "frozen until `dimkey thaw letter", "1 2 3 4 5 6");
}

static void an_index_that_differs_from_the_blocks_is_found(void) {
  dk_keystore *keystore = open_sample(dk_test_folder());
  plant_block(keystore, 3, "dc");
  EXPECT(strstr(verdict(keystore), "the index in memory does not lead to id 3") != nullptr);
  dk_test_close(keystore);
}

static dk_status write_piece(void *buffer, dk_bytes bytes, dk_error *error) {
  (void)error;
  dk_buffer_put(buffer, bytes);
  return DK_OK;
}

static dk_keystore *open_restored(dk_keystore *keystore, bool rejoin, dk_backup_header *header) {
  DK_AUTO_BUFFER backup = {};
  EXPECT_OK(dk_backup(keystore, write_piece, &backup, &dk_test_error));
  DK_AUTO_FREE char *file = dk_format("%s/backup", dk_test_folder());
  EXPECT_OK(dk_file_write(file, dk_buffer_bytes(&backup), &dk_test_error));
  const dk_restore_options options = {
      {open(file, O_RDONLY), file}, dk_test_folder(), .rejoin = rejoin};
  EXPECT_OK(dk_restore(&options, header, &dk_test_error));
  close(options.source.descriptor);
  return dk_test_open(options.path, 0);
}

static void only_a_node_that_rejoins_keeps_its_place_and_no_fence(void) {
  dk_keystore *keystore = open_sample(dk_test_folder());
  const dk_bytes key = dk_bytes_of(&(uint8_t){DK_SPACE_LOG_POSITION}, 1);
  DK_AUTO_BATCH batch = {};
  dk_batch_put(&batch, key, dk_bytes_of_string("place"));
  EXPECT_OK(dk_db_write(keystore->db, &batch, true, &dk_test_error));
  for (int rejoin = 0; rejoin <= 1; rejoin++) {
    dk_backup_header header;
    dk_keystore *copy = open_restored(keystore, rejoin, &header);
    EXPECT_EQUAL(header.log_position_size, 5);
    EXPECT_EQUAL(dk_committer_durable(copy->committer), dk_committer_durable(keystore->committer));
    EXPECT_EQUAL(dk_state_get(copy).fenced, !rejoin);
    DK_AUTO_BUFFER value = {};
    bool found = false;
    EXPECT_OK(dk_db_get(copy->db, key, &value, &found, &dk_test_error));
    EXPECT_EQUAL(found, rejoin);
    dk_test_close(copy);
  }
  dk_test_close(keystore);
}

static void a_repeated_resume_skips_once(void) {
  dk_keystore *keystore = open_sample(dk_test_folder());
  dk_backup_header header;
  dk_keystore *copy = open_restored(keystore, false, &header);
  const dk_request_id id = dk_request_id_new();
  for (int i = 0; i < 2; i++) {
    EXPECT_OK(dk_resume(copy, DK_SKIP, 10, dk_bytes_of(&id, sizeof id), nullptr, &dk_test_error));
  }
  EXPECT_TEXT(dk_test_assign(copy, dk_test_dimension(copy, "letter"), "g"), "17");
  EXPECT(strcmp(dk_keystore_identity(copy).epoch.text, header.identity.epoch.text) != 0);
  dk_test_close(copy);
  dk_test_close(keystore);
}

static bool holds_records(dk_db *db, uint32_t entry_number) {
  DK_AUTO_CURSOR cursor = dk_cursor_open(db);
  dk_owned_seek(&cursor, entry_number, (dk_bytes){});
  return cursor.valid;
}

static void a_drop_frees_all_and_its_repeat_spares_a_new_dimension(void) {
  dk_keystore *keystore = open_sample(dk_test_folder());
  EXPECT_OK(dk_rows_build(keystore, dk_test_dimension(keystore, "letter"), &dk_test_error));
  EXPECT(holds_records(keystore->db, 1) && holds_records(keystore->rows->db, 1));
  const dk_request_id id = dk_request_id_new();
  const dk_kind *kind = nullptr;
  EXPECT_OK(dk_drop(keystore, "letter", dk_bytes_of(&id, sizeof id), &kind, &dk_test_error));
  EXPECT(!holds_records(keystore->db, 1) && keystore->budget.index_bytes > 0);
  dk_keystore_leave(keystore);
  for (int i = 0; i < 3000 && holds_records(keystore->rows->db, 1); i++) {
    dk_sleep_micros(10 * DK_MILLISECOND);
  }
  EXPECT_OK(dk_keystore_enter(keystore, &dk_test_error));
  EXPECT(!holds_records(keystore->rows->db, 1) && keystore->budget.index_bytes == 0);
  EXPECT_TEXT(dk_test_assign(keystore, dk_test_dimension(keystore, "letter"), "f"), "1");
  EXPECT_OK(dk_drop(keystore, "letter", dk_bytes_of(&id, sizeof id), &kind, &dk_test_error));
  EXPECT_TEXT(dk_test_lookup(keystore, dk_test_dimension(keystore, "letter"), "f"), "1");
  dk_test_close(keystore);
}

static void get_does_not_take_a_vanished_table_for_absence(void) {
  DK_AUTO_FREE char *path = dk_format("%s/db", dk_test_folder());
  dk_db_options options = dk_folder_main_options(DK_MIB);
  options.create = true;
  dk_db *db = nullptr;
  EXPECT_OK(dk_db_open(path, &options, &db, &dk_test_error));
  DK_AUTO_BATCH batch = {};
  const dk_bytes key = dk_bytes_of_string("key");
  dk_batch_put(&batch, key, key);
  EXPECT_OK(dk_db_write(db, &batch, true, &dk_test_error));
  dk_db_flush(db);
  dk_db_close(db);
  options.create = false;
  EXPECT_OK(dk_db_open(path, &options, &db, &dk_test_error));
  DK_AUTO_BUFFER value = {};
  bool found = false;
  dk_sleep_micros(50 * DK_MILLISECOND);
  EXPECT_OK(dk_db_get(db, dk_bytes_of_string("other"), &value, &found, &dk_test_error));
  DK_AUTO_BUFFER tables = {};
  EXPECT_OK(dk_list_numbered(path, DK_TABLE_SUFFIX, &tables, &dk_test_error));
  DK_AUTO_FREE char *table =
      dk_numbered_path(path, *DK_BUFFER_ITEMS(&tables, uint64_t), DK_TABLE_SUFFIX);
  EXPECT_EQUAL(unlink(table), 0);
  for (int i = 0; i < 2; i++) { /* while the folder's time is too new to trust, and after */
    EXPECT_ERROR(dk_db_get(db, key, &value, &found, &dk_test_error), DK_DAMAGED, "dimkey repair");
    dk_sleep_micros(50 * DK_MILLISECOND);
  }
  dk_db_close(db);
}

DK_TEST_MAIN(DK_TEST(a_key_with_two_ids_is_found_and_left_out),
             DK_TEST(blocks_that_overlap_are_found_and_left_out),
             DK_TEST(a_missing_block_is_found_and_named),
             DK_TEST(a_missing_counter_is_found_and_frozen),
             DK_TEST(an_index_that_differs_from_the_blocks_is_found),
             DK_TEST(only_a_node_that_rejoins_keeps_its_place_and_no_fence),
             DK_TEST(a_repeated_resume_skips_once),
             DK_TEST(a_drop_frees_all_and_its_repeat_spares_a_new_dimension),
             DK_TEST(get_does_not_take_a_vanished_table_for_absence))
