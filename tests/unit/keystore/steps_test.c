/* A node that stops between two steps of a mutation ends up like one that did not. */
#include "keystore/history/identity.h"
#include "keystore/maintenance/records.h"
#include "keystore/order.h"
#include "keystore/replica.h"
#include "keystore/steps.h"
#include "keystore/store/head.h"
#include "tests/support/served.h"
#include "tests/support/store.h"

constexpr size_t MEMORY_BYTES = 32 * DK_MIB;
constexpr int MEMBERS = 1200;
constexpr int KEY_BYTES = 8200; /* two to a block */

/* A group of one, which keeps its last record and what came of it. */
typedef struct {
  dk_order order;
  dk_keystore *keystore;
  dk_log_position before;
  dk_log_position position;
  dk_buffer record;
  dk_outcome outcome;
} node;

static dk_status apply_record(node *self, dk_error *error) {
  self->before = self->position;
  self->position.next_offset++;
  DK_TRY(dk_replica_apply(self->keystore, dk_buffer_bytes(&self->record), &self->position,
                          &self->outcome, error));
  DK_TRY(dk_committer_wait(self->keystore->committer, self->outcome.commit, error));
  *error = self->outcome.refusal;
  return error->status;
}

static dk_status submit(dk_order *order, dk_bytes mutation, dk_buffer *answer, dk_error *error) {
  node *self = (node *)order;
  self->record.size = answer->size = 0;
  dk_buffer_put(&self->record, mutation);
  DK_TRY(apply_record(self, error));
  dk_buffer_put(answer, dk_buffer_bytes(&self->outcome.answer));
  return DK_OK;
}

typedef struct {
  dk_db *db;
  dk_cursor view; /* of the store between two steps, once it is `found` */
  bool found;
  atomic_bool over;
} watcher;

static void *watch(void *argument) {
  watcher *self = argument;
  while (!self->over && !self->found) {
    dk_cursor_close(&self->view);
    self->view = dk_cursor_open(self->db);
    DK_ASSERT(dk_steps_find(&self->view, &self->found, &dk_test_error) == DK_OK);
  }
  return nullptr;
}

static dk_status fill_from_view(dk_db *db, void *view, dk_error *error) {
  uint64_t commit = 0;
  DK_TRY(dk_head_read(view, &commit, error));
  DK_AUTO_COPY copy = {.db = db};
  DK_TRY(dk_records_visit(view, dk_copy_add, &copy, error));
  return dk_copy_finish(&copy, commit, error);
}

static void expect_copy_to_catch_up(const node *whole, dk_cursor *view) {
  const char *path = dk_test_folder();
  dk_folder folder;
  EXPECT_OK(dk_folder_open(&folder, path, true, &dk_test_error));
  EXPECT_OK(dk_folder_create_store(&folder, fill_from_view, view, &dk_test_error));
  dk_folder_close(&folder);
  /* With another budget, which must not change the steps. */
  node stopped = {
      .keystore = dk_test_open(path, 0), .position = whole->before, .record = whole->record};
  EXPECT_OK(apply_record(&stopped, &dk_test_error));
  EXPECT_EQUAL(stopped.position.checksum, whole->position.checksum);
  EXPECT(dk_bytes_equal(dk_buffer_bytes(&stopped.outcome.answer),
                        dk_buffer_bytes(&whole->outcome.answer)));
  dk_cursor after = dk_cursor_open(stopped.keystore->db);
  bool is_unfinished = true;
  EXPECT_OK(dk_steps_find(&after, &is_unfinished, &dk_test_error));
  EXPECT(!is_unfinished);
  dk_cursor_close(&after);
  dk_buffer_free(&stopped.outcome.answer);
  dk_test_close(stopped.keystore);
}

static void change(node *whole, dk_entry *dimension, const dk_column *keys, bool renames) {
  DK_AUTO_ARENA arena = {};
  dk_key_batch batch = {.dimension = dimension, .parts = keys, .part_count = 1};
  dk_key_request request = {.batches = &batch, .batch_count = 1, .rows = keys->rows};
  EXPECT_OK(dk_keying_look_up(whole->keystore, &request, &arena, &dk_test_error));
  dk_bytes old_keys[MEMBERS / 2];
  dk_bytes new_keys[MEMBERS / 2];
  for (size_t i = 0; i < DK_LENGTH(old_keys); i++) {
    old_keys[i] = batch.keys[2 * i];
    new_keys[i] = dk_bytes_after(old_keys[i], KEY_BYTES - 5);
  }
  dk_erasure erased = {};
  uint64_t renamed = 0;
  EXPECT_OK(renames ? dk_rename(whole->keystore, dimension, old_keys, new_keys, DK_LENGTH(old_keys),
                                DK_NO_REQUEST_ID, &renamed, &dk_test_error)
                    : dk_erase(whole->keystore, dimension, old_keys, DK_LENGTH(old_keys),
                               DK_NO_REQUEST_ID, &erased, &dk_test_error));
  EXPECT_EQUAL(renames ? renamed : erased.members, DK_LENGTH(old_keys));
}

/* Returns false if the steps were over before the watcher had its turn. */
static bool run_trial(bool renames) {
  node whole = {.order.submit = submit,
                .keystore = dk_test_open(dk_test_folder(), MEMORY_BYTES),
                .position = {.group = "test", .next_offset = 1}};
  dk_keystore_set_order(whole.keystore, &whole.order);
  dk_entry *dimension = dk_test_dimension(whole.keystore, "d");
  DK_AUTO_COLUMN_BUILDER builder = {};
  for (uint64_t number = 0; number < MEMBERS; number++) {
    dk_test_add_number(&builder, number, KEY_BYTES);
  }
  const dk_column keys = dk_column_builder_view(&builder);
  EXPECT_OK(dk_test_key_column(whole.keystore, dimension, &keys, true, (int64_t[MEMBERS]){}));

  watcher between = {.db = whole.keystore->db};
  const pthread_t thread = dk_thread_start("watcher", watch, &between);
  change(&whole, dimension, &keys, renames);
  between.over = true;
  pthread_join(thread, nullptr);
  if (between.found) {
    expect_copy_to_catch_up(&whole, &between.view);
  }
  dk_cursor_close(&between.view);
  dk_buffer_free(&whole.record);
  dk_buffer_free(&whole.outcome.answer);
  dk_test_close(whole.keystore);
  return between.found;
}

static void expect_a_trial(bool renames) {
  for (int missed = 0; !run_trial(renames); missed++) {
    EXPECT(missed < 10);
  }
}

static void a_rename_goes_on(void) {
  expect_a_trial(true);
}

static void an_erasure_goes_on(void) {
  expect_a_trial(false);
}

DK_TEST_MAIN(DK_TEST(a_rename_goes_on), DK_TEST(an_erasure_goes_on))
