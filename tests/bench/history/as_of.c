/* dimkey-as-of dimkey|postgres ADDRESS MEMBERS
 *
 * Four clients key the same random facts by time, with several batches in flight, round and round
 * for two seconds and at least once. Prints the rate, and a checksum of the first round's ids,
 * which every later round must repeat. */
#include "base/column.h"
#include "base/reader.h"
#include "base/thread.h"

#include <dimkey.h>
#include <err.h>
#include <inttypes.h>
#include <libpq-fe.h>
#include <stdio.h>

constexpr int CLIENTS = 4;
constexpr int BATCH_ROWS = 1000;
constexpr int DEPTH = 32;
constexpr int64_t DURATION = 2 * DK_SECOND;
constexpr int64_t JANUARY_2026 = 1767225600 * DK_SECOND;
constexpr int64_t POSTGRES_EPOCH = 946684800 * DK_SECOND;
constexpr int64_t SPAN = 150 * (86400 * DK_SECOND);

/* One probe of the covering index, and another only for a fact older than every version. */
static const char query[] =
    "SELECT ARRAY(SELECT coalesce("
    "  (SELECT sk FROM customer WHERE code = k AND valid_from <= t ORDER BY valid_from DESC LIMIT "
    "1),"
    "  (SELECT sk FROM customer WHERE code = k ORDER BY valid_from LIMIT 1))"
    " FROM unnest($1::text[], $2::timestamptz[]) AS fact (k, t))";

/* In the forms of both sides. */
typedef struct {
  dk_column columns[2];
  dk_buffer arrays[2];
  uint64_t checksum; /* 0 until it has been answered */
} batch;

typedef struct {
  pthread_t thread;
  batch *batches;
  size_t batch_count;
  size_t answered;
  dk_pipeline *pipeline; /* or else */
  PGconn *postgres;
} client;

static uint64_t next_random(uint64_t *state) {
  *state = *state * 6364136223846793005 + 1442695040888963407;
  return *state >> 16;
}

static void begin_array(dk_buffer *array, uint32_t element_type) {
  const uint32_t header[] = {1, 0, element_type, BATCH_ROWS, 1};
  for (size_t i = 0; i < DK_LENGTH(header); i++) {
    dk_buffer_put_uint32(array, header[i]);
  }
}

static batch make_batch(uint64_t *state, uint64_t members, dk_arena *arena) {
  enum {
    TEXT = 25,
    TIMESTAMPTZ = 1184
  };
  DK_AUTO_COLUMN_BUILDER keys = {DK_TEXT};
  DK_AUTO_COLUMN_BUILDER times = {DK_TIMESTAMP};
  batch made = {};
  begin_array(&made.arrays[0], TEXT);
  begin_array(&made.arrays[1], TIMESTAMPTZ);
  for (size_t row = 0; row < BATCH_ROWS; row++) {
    char key[32];
    snprintf(key, sizeof key, "CUS-%016" PRIx64, next_random(state) % members * 0x9e3779b97f4a7c15);
    const int64_t time = JANUARY_2026 + (int64_t)(next_random(state) % SPAN);
    dk_column_add_bytes(&keys, dk_bytes_of_string(key));
    dk_column_add_integer(&times, time);
    dk_buffer_put_uint32(&made.arrays[0], strlen(key));
    dk_buffer_put(&made.arrays[0], dk_bytes_of_string(key));
    dk_buffer_put_uint32(&made.arrays[1], sizeof time);
    dk_buffer_put_uint64(&made.arrays[1], time - POSTGRES_EPOCH);
  }
  made.columns[0] = dk_column_builder_copy(&keys, arena);
  made.columns[1] = dk_column_builder_copy(&times, arena);
  return made;
}

static void check(dk_status status, const dk_error *error) {
  if (status != DK_OK) {
    errx(1, "dimkey: %s", error->message);
  }
}

static PGresult *expect(PGconn *postgres, PGresult *result, ExecStatusType status) {
  if (PQresultStatus(result) != status) {
    errx(1, "postgres: %s", PQerrorMessage(postgres));
  }
  return result;
}

static void connect_client(client *self, const char *side, const char *address) {
  if (strcmp(side, "dimkey") == 0) {
    dk_client *connection = nullptr;
    dk_error error;
    check(dk_client_connect(address, nullptr, &connection, &error), &error);
    self->pipeline = dk_pipeline_open(connection, DK_PIPELINE_LOOKUP, nullptr);
    return;
  }
  DK_AUTO_FREE char *uri = dk_format("postgresql://bench@%s/postgres?sslmode=disable", address);
  PGconn *postgres = self->postgres = PQconnectdb(uri);
  PQclear(expect(postgres,
                 PQexec(postgres, "SET jit = off; SET plan_cache_mode = force_generic_plan"),
                 PGRES_COMMAND_OK));
  PQclear(expect(postgres, PQprepare(postgres, "", query, 0, nullptr), PGRES_COMMAND_OK));
  PQenterPipelineMode(postgres);
}

static void send_batch(const client *self, const batch *facts) {
  if (self->pipeline != nullptr) {
    const dk_keys keys = {"customer", 1, facts->columns, .times = &facts->columns[1]};
    dk_error error;
    check(dk_pipeline_submit(self->pipeline, &keys, 1, &error), &error);
    return;
  }
  const char *values[] = {(char *)facts->arrays[0].data, (char *)facts->arrays[1].data};
  const int sizes[] = {(int)facts->arrays[0].size, (int)facts->arrays[1].size};
  if (!PQsendQueryPrepared(self->postgres, "", 2, values, sizes, (int[]){1, 1}, 1) ||
      !PQpipelineSync(self->postgres)) {
    errx(1, "postgres: %s", PQerrorMessage(self->postgres));
  }
}

static uint64_t receive_from_dimkey(dk_pipeline *pipeline) {
  dk_result *result = nullptr;
  dk_error error;
  check(dk_pipeline_receive(pipeline, &result, &error), &error);
  uint64_t checksum = 1;
  for (size_t row = 0; row < BATCH_ROWS; row++) {
    checksum = checksum * 31 + (uint64_t)dk_column_integer(&result->items->ids, row);
  }
  dk_release(result);
  return checksum;
}

static uint64_t receive_from_postgres(PGconn *postgres) {
  PGresult *result = expect(postgres, PQgetResult(postgres), PGRES_TUPLES_OK);
  dk_reader array = dk_reader_of(dk_bytes_of(PQgetvalue(result, 0, 0), PQgetlength(result, 0, 0)));
  dk_read_bytes(&array, 5 * sizeof(uint32_t));
  uint64_t checksum = 1;
  for (size_t row = 0; row < BATCH_ROWS; row++) {
    dk_read_uint32(&array);
    checksum = checksum * 31 + dk_read_uint64(&array);
  }
  PQclear(result);
  PQclear(PQgetResult(postgres));
  PQclear(expect(postgres, PQgetResult(postgres), PGRES_PIPELINE_SYNC));
  return checksum;
}

static void *run_client(void *argument) {
  client *self = argument;
  DK_ASSERT(self->batch_count > 0);
  const int64_t end = dk_steady_micros() + DURATION;
  for (size_t sent = 0;; self->answered++) {
    while (sent - self->answered < DEPTH &&
           (sent < self->batch_count || dk_steady_micros() < end)) {
      send_batch(self, &self->batches[sent++ % self->batch_count]);
    }
    if (self->answered == sent) {
      return nullptr;
    }
    batch *facts = &self->batches[self->answered % self->batch_count];
    const uint64_t checksum = self->pipeline != nullptr ? receive_from_dimkey(self->pipeline)
                                                        : receive_from_postgres(self->postgres);
    if (facts->checksum != 0 && facts->checksum != checksum) {
      errx(1, "the same facts got other ids");
    }
    facts->checksum = checksum;
  }
}

int main(int argc, char **argv) {
  const uint64_t members = argc == 4 ? strtoull(argv[3], nullptr, 10) : 0;
  if (members == 0) {
    errx(2, "usage: dimkey-as-of dimkey|postgres ADDRESS MEMBERS");
  }
  static dk_arena arena;
  static client clients[CLIENTS];
  uint64_t state = 1;
  for (client *each = clients; each < clients + CLIENTS; each++) {
    each->batch_count = members / BATCH_ROWS / CLIENTS + 1;
    each->batches = DK_ARENA_NEW(&arena, batch, each->batch_count);
    for (size_t i = 0; i < each->batch_count; i++) {
      each->batches[i] = make_batch(&state, members, &arena);
    }
    connect_client(each, argv[1], argv[2]);
  }
  const int64_t started = dk_steady_micros();
  for (client *each = clients; each < clients + CLIENTS; each++) {
    each->thread = dk_thread_start("as-of", run_client, each);
  }
  uint64_t checksum = 0;
  size_t answered = 0;
  for (client *each = clients; each < clients + CLIENTS; each++) {
    pthread_join(each->thread, nullptr);
    answered += each->answered;
    for (size_t i = 0; i < each->batch_count; i++) {
      checksum = checksum * 31 + each->batches[i].checksum;
    }
  }
  printf("{\"rate\": %f, \"checksum\": \"%" PRIx64 "\"}\n",
         (double)(answered * BATCH_ROWS) * DK_SECOND / (double)(dk_steady_micros() - started),
         checksum);
  return 0;
}
