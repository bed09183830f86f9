/* Clients that race each other, and replies that are lost. */
#include "base/thread.h"
#include "tests/support/lossy.h"
#include "tests/support/served.h"

#include <stdio.h>

static const char *address(void) {
  static dk_test_served server;
  if (server.process == 0) {
    dk_test_serve(&server);
  }
  return server.address;
}

typedef struct {
  dk_client *client;
  const char *dimension;
  const char *keys;
  char ids[100];
  pthread_barrier_t *start;
  pthread_t thread;
} racer;

static void *run_racer(void *argument) {
  racer *self = argument;
  pthread_barrier_wait(self->start);
  snprintf(self->ids, sizeof self->ids, "%s",
           dk_test_call(dk_client_assign, self->client, self->dimension, self->keys));
  return nullptr;
}

static void race(racer *racers, size_t count) {
  pthread_barrier_t start;
  pthread_barrier_init(&start, nullptr, count);
  for (size_t i = 0; i < count; i++) {
    racers[i].start = &start;
    racers[i].thread = dk_thread_start("racer", run_racer, &racers[i]);
  }
  for (size_t i = 0; i < count; i++) {
    pthread_join(racers[i].thread, nullptr);
  }
}

static void eight_clients_agree_though_one_loses_its_reply(void) {
  dk_test_losses losses[8] = {};
  racer racers[8];
  for (size_t i = 0; i < 8; i++) {
    racers[i] = (racer){dk_test_connect_lossy(address(), &losses[i]), "tree", "oak elm oak"};
  }
  dk_test_create(racers[0].client, "tree");
  losses[3].lose_next = 1;
  race(racers, 8);
  EXPECT_EQUAL(losses[3].lost, 1);
  EXPECT_TEXT(dk_test_call(dk_client_assign, racers[0].client, "tree", "ash"), "3");
  for (size_t i = 0; i < 8; i++) {
    EXPECT_TEXT(racers[i].ids, "1 2 1");
    dk_client_close(racers[i].client);
  }
}

static void opposite_batches_both_succeed_and_agree(void) {
  dk_client *client = dk_test_connect(address());
  for (int round = 0; round < 20; round++) {
    DK_AUTO_FREE char *name = dk_format("opposite%d", round);
    dk_test_create(client, name);
    racer racers[] = {{client, name, "p q r"}, {client, name, "r q p"}};
    race(racers, 2);
    const bool first_won = racers[0].ids[0] == '1';
    EXPECT_TEXT(racers[!first_won].ids, "1 2 3");
    EXPECT_TEXT(racers[first_won].ids, "3 2 1");
  }
  dk_client_close(client);
}

static void a_lost_reply_reserves_no_second_range(void) {
  dk_test_losses losses = {};
  dk_client *client = dk_test_connect_lossy(address(), &losses);
  for (int64_t expected = 1; expected < 30; expected += 10) {
    losses.lose_next = 2;
    int64_t first = 0;
    EXPECT_OK(dk_client_next(client, "order", 10, &(dk_sequence_options){.create = true}, &first,
                             &dk_test_error));
    EXPECT_EQUAL(first, expected);
  }
  dk_client_close(client);
}

/* Each key is new, or one seen before. Keys are numbered by first sight, so that is their id. */
static void submit_random(dk_pipeline *pipeline, uint64_t *seed, int64_t *last_id, dk_buffer *ids) {
  const size_t rows = dk_test_random_below(seed, dk_test_random_below(seed, 40) ? 300 : 20000);
  DK_AUTO_COLUMN_BUILDER builder = {};
  for (size_t row = 0; row < rows; row++) {
    const bool seen = *last_id > 0 && dk_test_random_below(seed, 2);
    const int64_t id = seen ? 1 + (int64_t)dk_test_random_below(seed, *last_id) : ++*last_id;
    dk_test_add_number(&builder, id, 120);
    *DK_BUFFER_PUSH(ids, int64_t) = id;
  }
  const dk_column keys = dk_column_builder_view(&builder);
  EXPECT_OK(dk_pipeline_submit(pipeline, &(dk_keys){"ordered", 1, &keys}, 1, &dk_test_error));
}

static void a_pipeline_keeps_order_of_first_sight_through_losses(void) {
  dk_test_losses losses = {.lose_one_in = 8, .seed = 1};
  dk_client *client = dk_test_connect_lossy(address(), &losses);
  dk_test_create(client, "ordered");
  dk_pipeline *pipeline = dk_pipeline_open(client, DK_PIPELINE_ASSIGN, nullptr);
  DK_AUTO_BUFFER expected = {};
  DK_AUTO_BUFFER received = {};
  uint64_t seed = 2;
  int64_t last_id = 0;
  for (int left = 500; left > 0 || dk_pipeline_pending(pipeline) > 0;) {
    if (left > 0 && dk_pipeline_pending(pipeline) <= dk_test_random_below(&seed, 20)) {
      submit_random(pipeline, &seed, &last_id, &expected);
      left--;
      continue;
    }
    dk_result *result = nullptr;
    EXPECT_OK(dk_pipeline_receive(pipeline, &result, &dk_test_error));
    dk_buffer_put(&received, dk_bytes_of(result->items[0].ids.data, result->rows * sizeof last_id));
    EXPECT_EQUAL(result->items[0].found + result->items[0].created, result->rows);
    dk_release(result);
  }
  EXPECT(dk_bytes_equal(dk_buffer_bytes(&received), dk_buffer_bytes(&expected)));
  EXPECT(losses.lost > 0);
  dk_pipeline_close(pipeline);
  dk_client_close(client);
}

DK_TEST_MAIN(DK_TEST(eight_clients_agree_though_one_loses_its_reply),
             DK_TEST(opposite_batches_both_succeed_and_agree),
             DK_TEST(a_lost_reply_reserves_no_second_range),
             DK_TEST(a_pipeline_keeps_order_of_first_sight_through_losses))
