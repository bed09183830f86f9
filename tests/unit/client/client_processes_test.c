/* Sixteen client processes send overlapping keys, while the server is killed again and again. */
#include "base/clock.h"
#include "tests/support/served.h"

#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
  CLIENTS = 16,
  KILLS = 5,
  BATCHES = 240,
  BATCH_ROWS = 250,
  DEPTH = 4
};
enum {
  KEYS = BATCHES * BATCH_ROWS
};

static struct {
  atomic_int kills;
  atomic_int batches_answered;
  int64_t ids[CLIENTS][KEYS];
} *shared;

/* Every client sends every key. Neighbours share a start, and each has its own order in a batch. */
static size_t key_of(size_t client, size_t batch, size_t row) {
  return (client / 4 * 1111 + batch * BATCH_ROWS + (row + client * 31) % BATCH_ROWS) % KEYS;
}

static void submit(dk_pipeline *pipeline, size_t client, size_t batch) {
  /* No client may finish before the last kill. */
  while (batch >= (size_t)(shared->kills + 1) * BATCHES / (KILLS + 1)) {
    dk_sleep_micros(DK_MILLISECOND);
  }
  DK_AUTO_COLUMN_BUILDER builder = {};
  for (size_t row = 0; row < BATCH_ROWS; row++) {
    dk_test_add_number(&builder, key_of(client, batch, row), 12);
  }
  const dk_column keys = dk_column_builder_view(&builder);
  DK_ASSERT(dk_pipeline_submit(pipeline, &(dk_keys){"key", 1, &keys}, 1, &dk_test_error) == DK_OK);
}

static dk_status run_client(const char *address, size_t number, dk_error *error) {
  dk_client *client = nullptr;
  DK_TRY(dk_client_connect(address, nullptr, &client, error));
  DK_TRY(dk_client_create(client, &(dk_definition){"key"}, false, nullptr, error));
  dk_pipeline *pipeline = dk_pipeline_open(client, DK_PIPELINE_ASSIGN, nullptr);
  for (size_t sent = 0, answered = 0; answered < BATCHES; answered++) {
    while (sent < BATCHES && sent < answered + DEPTH) {
      submit(pipeline, number, sent++);
    }
    dk_result *result = nullptr;
    DK_TRY(dk_pipeline_receive(pipeline, &result, error));
    for (size_t row = 0; row < BATCH_ROWS; row++) {
      shared->ids[number][key_of(number, answered, row)] =
          dk_column_integer(&result->items[0].ids, row);
    }
    dk_release(result);
    shared->batches_answered++;
  }
  return DK_OK;
}

static pid_t start_client(const char *address, size_t number) {
  const pid_t process = fork();
  if (process == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    const dk_status status = run_client(address, number, &dk_test_error);
    fputs(status == DK_OK ? "" : dk_test_error.message, stderr);
    _exit(status);
  }
  return process;
}

/* Each kill comes halfway through the batches that the one before it let go. */
static void kill_repeatedly(dk_test_served *server) {
  const int64_t deadline = dk_steady_micros() + 120 * DK_SECOND;
  for (; shared->kills < KILLS; shared->kills++) {
    while (shared->batches_answered <
           (2 * shared->kills + 1) * CLIENTS * BATCHES / (2 * KILLS + 2)) {
      EXPECT(dk_steady_micros() < deadline);
      dk_sleep_micros(200);
    }
    dk_test_kill(server);
    dk_test_serve(server);
  }
}

static void check_ids(const char *address) {
  static bool taken[KEYS + 1];
  DK_AUTO_COLUMN_BUILDER builder = {};
  for (size_t key = 0; key < KEYS; key++) {
    const int64_t id = shared->ids[0][key];
    EXPECT(id >= 1 && id <= KEYS && !taken[id]);
    taken[id] = true;
    dk_test_add_number(&builder, key, 12);
  }
  const dk_column keys = dk_column_builder_view(&builder);
  dk_client *client = dk_test_connect(address);
  dk_result *stored = nullptr;
  EXPECT_OK(
      dk_client_lookup(client, &(dk_keys){"key", 1, &keys}, 1, nullptr, &stored, &dk_test_error));
  for (size_t i = 0; i < CLIENTS; i++) {
    EXPECT(memcmp(shared->ids[i], stored->items[0].ids.data, sizeof shared->ids[i]) == 0);
  }
  EXPECT_EQUAL(strtol(dk_test_call(dk_client_assign, client, "key", "last"), nullptr, 10),
               KEYS + 1);
  dk_release(stored);
  dk_client_close(client);
}

static void each_key_ends_with_one_id_and_the_ids_are_dense(void) {
  shared = mmap(nullptr, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  dk_test_served server = {};
  dk_test_serve(&server);
  pid_t clients[CLIENTS];
  for (size_t i = 0; i < CLIENTS; i++) {
    clients[i] = start_client(server.address, i);
  }
  kill_repeatedly(&server);
  for (size_t i = 0; i < CLIENTS; i++) {
    int status = -1;
    waitpid(clients[i], &status, 0);
    EXPECT_EQUAL(status, 0);
  }
  check_ids(server.address);
}

DK_TEST_MAIN(DK_TEST(each_key_ends_with_one_id_and_the_ids_are_dense))
