/* Threads that share one client. */
#include "base/thread.h"
#include "clients/c/rpc.h"
#include "ops/command/embedded.h"
#include "tests/support/served.h"

enum {
  THREADS = 8,
  CALLS = 100
};

typedef struct {
  dk_client *client;
  int number;
  int64_t ids[CALLS];
  int64_t numbers[CALLS];
  pthread_t thread;
} sharer;

static void *run_sharer(void *argument) {
  sharer *self = argument;
  for (int call = 0; call < CALLS; call++) {
    const int key = (call + 7 * self->number) % CALLS;
    DK_AUTO_FREE char *text = dk_format("key%d", key);
    self->ids[key] =
        strtol(dk_test_call(dk_client_assign, self->client, "shared", text), nullptr, 10);
    DK_ASSERT(strtol(dk_test_call(dk_client_lookup, self->client, "shared", text), nullptr, 10) ==
              self->ids[key]);
    DK_ASSERT(dk_client_next(self->client, "ticket", 1, &(dk_sequence_options){.create = true},
                             &self->numbers[call], &dk_test_error) == DK_OK);
  }
  return nullptr;
}

static void share(dk_client *client) {
  dk_test_create(client, "shared");
  sharer sharers[THREADS];
  for (int i = 0; i < THREADS; i++) {
    sharers[i] = (sharer){client, i};
    sharers[i].thread = dk_thread_start("sharer", run_sharer, &sharers[i]);
  }
  int uses_of_id[CALLS + 1] = {};
  int uses_of_number[THREADS * CALLS + 1] = {};
  for (const sharer *each = sharers; each < sharers + THREADS; each++) {
    pthread_join(each->thread, nullptr);
    for (int i = 0; i < CALLS; i++) {
      EXPECT_EQUAL(each->ids[i], sharers[0].ids[i]);
      EXPECT(each->ids[i] >= 1 && each->ids[i] <= CALLS && ++uses_of_id[each->ids[i]] <= THREADS);
      EXPECT(each->numbers[i] <= THREADS * CALLS && ++uses_of_number[each->numbers[i]] == 1);
    }
  }
  dk_client_close(client);
}

static void threads_share_a_client_in_process(void) {
  dk_transport *transport = nullptr;
  const dk_keystore_options store = {.path = dk_test_folder(), .mode = DK_OPEN_NEW};
  EXPECT_OK(dk_embedded_open(&store, &transport, &dk_test_error));
  dk_client *client = nullptr;
  EXPECT_OK(dk_client_over(transport, nullptr, &client, &dk_test_error));
  share(client);
}

/* TSan cannot see the locks inside gRPC, and would take every message for a race. */
#ifdef __SANITIZE_THREAD__
DK_TEST_MAIN(DK_TEST(threads_share_a_client_in_process))
#else
static void threads_share_a_client_of_a_server(void) {
  dk_test_served server = {};
  dk_test_serve(&server);
  share(dk_test_connect(server.address));
}

DK_TEST_MAIN(DK_TEST(threads_share_a_client_in_process),
             DK_TEST(threads_share_a_client_of_a_server))
#endif
