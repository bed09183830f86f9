/* Prints one JSON object: the keys answered, the seconds taken, the 99th percentile and the longest
 * of the batches' latencies if a rate was offered, and the number of the next new key. */
#include "base/sort.h"
#include "base/thread.h"
#include "tests/bench/driver/driver.h"

#include <err.h>
#include <popt.h>
#include <stdatomic.h>
#include <stdio.h>

static settings options = {.work = "lookup",
                           .shape = "random",
                           .seconds = 1,
                           .clients = 4,
                           .batch = 1000,
                           .depth = 1,
                           .dimensions = 1};
static const backend *side;
static workload load;
static bool is_lookup;
static int64_t *latencies;
static pthread_barrier_t barrier;
static int64_t started;
static atomic_size_t keys_answered;

static void take_answer(void *connection, batch *keys) {
  const int64_t *ids = side->receive(connection, keys->rows);
  if (!is_lookup) {
    memcpy(keys->ids, ids, keys->rows * sizeof *ids);
  } else if (memcmp(keys->ids, ids, keys->rows * sizeof *ids) != 0) {
    errx(1, "%s looked up a wrong id", side->name);
  }
  keys_answered += keys->rows;
}

/* Clients take the batches in turn, so a client's are `clients` apart. */
static void run_flat_out(void *connection, size_t first) {
  const int64_t end = started + (int64_t)(options.seconds * DK_SECOND);
  const size_t window = options.depth * options.clients;
  for (size_t sent = first, answered = first;; answered += options.clients) {
    const bool time_left = sent == first || dk_steady_micros() < end;
    for (; sent - answered < window && (is_lookup ? time_left : sent < load.count);
         sent += options.clients) {
      side->submit(connection, &load.batches[sent % load.count]);
    }
    if (answered == sent) {
      return;
    }
    take_answer(connection, &load.batches[answered % load.count]);
  }
}

/* Latency counts from when a batch was due, so a stall is charged for all that it delays. */
static void run_paced(void *connection, size_t first) {
  for (size_t i = first; i < load.count; i += options.clients) {
    const int64_t due = started + (int64_t)((double)(i * options.batch * DK_SECOND) / options.rate);
    const int64_t early = due - dk_steady_micros();
    if (early > 0) {
      dk_sleep_micros(early);
    }
    side->submit(connection, &load.batches[i]);
    take_answer(connection, &load.batches[i]);
    latencies[i] = dk_steady_micros() - due;
  }
}

typedef struct {
  pthread_t thread;
  size_t number;
  void *connection;
} client;

static void *run_client(void *argument) {
  const client *self = argument;
  pthread_barrier_wait(&barrier);
  (options.rate > 0 ? run_paced : run_flat_out)(self->connection, self->number);
  return nullptr;
}

static int64_t run_clients(void) {
  DK_AUTO_FREE client *clients = dk_allocate(options.clients, sizeof *clients);
  pthread_barrier_init(&barrier, nullptr, options.clients + 1);
  for (long i = 0; i < options.clients; i++) {
    clients[i] = (client){.number = i, .connection = side->open(&options, !is_lookup)};
    clients[i].thread = dk_thread_start("load", run_client, &clients[i]);
  }
  started = dk_steady_micros();
  pthread_barrier_wait(&barrier);
  for (long i = 0; i < options.clients; i++) {
    pthread_join(clients[i].thread, nullptr);
  }
  const int64_t ended = dk_steady_micros();
  for (long i = 0; i < options.clients; i++) {
    side->close(clients[i].connection);
  }
  return ended;
}

static void parse_options(int argc, const char **argv) {
#define OPTION(field, type)                                                                        \
  {                                                                                                \
    #field, 0, POPT_ARG_##type, &options.field                                                     \
  }
  const struct poptOption table[] = {
      OPTION(backend, STRING), OPTION(address, STRING),    OPTION(tls_ca, STRING),
      OPTION(work, STRING),    OPTION(shape, STRING),      OPTION(ids_file, STRING),
      OPTION(known, LONG),     OPTION(next, LONG),         OPTION(count, LONG),
      OPTION(seconds, DOUBLE), OPTION(rate, DOUBLE),       OPTION(clients, LONG),
      OPTION(batch, LONG),     OPTION(depth, LONG),        OPTION(dimensions, LONG),
      OPTION(seed, LONG),      POPT_AUTOHELP POPT_TABLEEND};
  poptContext context = poptGetContext(nullptr, argc, argv, table, 0);
  if (poptGetNextOpt(context) != -1 || !options.backend || !options.address || !options.ids_file ||
      options.count < 1) {
    errx(2, "wrong usage: tests/bench/harness/load.py shows the right one");
  }
  poptFreeContext(context);
}

static const backend *find_backend(const char *name) {
  const backend *all[] = {&dimkey_backend, &redis_backend, &postgres_backend};
  for (size_t i = 0; i < DK_LENGTH(all); i++) {
    if (strcmp(all[i]->name, name) == 0) {
      return all[i];
    }
  }
  errx(2, "no back end is called %s", name);
}

int main(int argc, const char **argv) {
  parse_options(argc, argv);
  side = find_backend(options.backend);
  is_lookup = strcmp(options.work, "lookup") == 0;
  load = make_workload(&options);
  latencies = DK_ARENA_NEW(&load.arena, int64_t, load.count);
  if (is_lookup) {
    expect_ids(&options, &load);
  }
  const int64_t ended = run_clients();
  if (!is_lookup) {
    check_ids(&options, &load);
  }
  qsort(latencies, load.count, sizeof *latencies, dk_compare_int64);
  const int64_t p99 = latencies[load.count * 99 / 100];
  printf("{\"keys\": %zu, \"started\": %f, \"seconds\": %f, \"p99_seconds\": %f, "
         "\"longest_seconds\": %f, \"next\": %ld}\n",
         (size_t)keys_answered, (double)started / DK_SECOND, (double)(ended - started) / DK_SECOND,
         (double)p99 / DK_SECOND, (double)latencies[load.count - 1] / DK_SECOND, load.next);
  return 0;
}
