/* PostgreSQL: a prepared statement over a binary array, in pipeline mode, a transaction a batch. */
#include "base/reader.h"
#include "tests/bench/driver/driver.h"

#include <err.h>
#include <libpq-fe.h>

constexpr int TEXT_TYPE = 25;
constexpr int ARRAY_HEADER_BYTES = 20;

/* The index covers the id. The planner takes any array for ten rows, so it is kept from the plans
 * that suit only ten. */
static const char set_up[] =
    "CREATE TABLE IF NOT EXISTS bench (id bigint GENERATED ALWAYS AS IDENTITY,"
    "  key text COLLATE \"C\" NOT NULL, UNIQUE (key) INCLUDE (id));"
    "SET jit = off; SET enable_seqscan = off;"
    "SET enable_nestloop = off; SET plan_cache_mode = force_generic_plan";

static const char lookup[] =
    "SELECT ARRAY(SELECT (SELECT id FROM bench WHERE key = k) FROM unnest($1::text[]) k)";

static const char get_or_create[] =
    "WITH input AS MATERIALIZED (SELECT k, n, (SELECT id FROM bench WHERE key = k) AS id"
    "  FROM unnest($1::text[]) WITH ORDINALITY AS u (k, n)),"
    " made AS (INSERT INTO bench (key) SELECT k FROM input WHERE id IS NULL"
    "  ON CONFLICT DO NOTHING RETURNING key, id)"
    " SELECT array_agg(coalesce(input.id, made.id) ORDER BY n)"
    " FROM input LEFT JOIN made ON made.key = input.k";

typedef struct {
  PGconn *server;
  dk_buffer array;
  dk_buffer ids;
} connection;

static PGresult *expect(const connection *self, PGresult *result, ExecStatusType status) {
  if (result == nullptr || PQresultStatus(result) != status) {
    errx(1, "postgres: %s", PQerrorMessage(self->server));
  }
  return result;
}

static void *open_connection(const settings *options, bool assign) {
  connection *self = dk_allocate(1, sizeof *self);
  DK_AUTO_FREE char *address = dk_format("postgresql://bench@%s/postgres"
                                         "?sslmode=disable&options=-cclient_min_messages%%3Derror",
                                         options->address);
  self->server = PQconnectdb(address);
  PQclear(expect(self, PQexec(self->server, set_up), PGRES_COMMAND_OK));
  PQclear(expect(self, PQprepare(self->server, "keys", assign ? get_or_create : lookup, 0, nullptr),
                 PGRES_COMMAND_OK));
  PQenterPipelineMode(self->server);
  return self;
}

static void submit(void *argument, const batch *keys) {
  connection *self = argument;
  self->array.size = 0;
  /* Dimensions, whether any is NULL, the type, the length and the first index. */
  const uint32_t header[] = {1, 0, TEXT_TYPE, keys->rows, 1};
  for (size_t i = 0; i < DK_LENGTH(header); i++) {
    dk_buffer_put_uint32(&self->array, header[i]);
  }
  for (size_t row = 0; row < keys->rows; row++) {
    const dk_bytes key = dk_column_bytes(&keys->parts[0], row);
    dk_buffer_put_uint32(&self->array, key.size);
    dk_buffer_put(&self->array, key);
  }
  const char *value = (const char *)self->array.data;
  const int size = (int)self->array.size;
  const int binary = 1;
  if (!PQsendQueryPrepared(self->server, "keys", 1, &value, &size, &binary, binary) ||
      !PQpipelineSync(self->server)) {
    errx(1, "postgres: %s", PQerrorMessage(self->server));
  }
}

static const int64_t *receive(void *argument, size_t rows) {
  connection *self = argument;
  PGresult *result = expect(self, PQgetResult(self->server), PGRES_TUPLES_OK);
  dk_reader reader = dk_reader_of(dk_bytes_of(PQgetvalue(result, 0, 0), PQgetlength(result, 0, 0)));
  dk_read_bytes(&reader, ARRAY_HEADER_BYTES);
  self->ids.size = 0;
  for (size_t row = 0; row < rows; row++) {
    const bool present = dk_read_uint32(&reader) == sizeof(int64_t);
    *DK_BUFFER_PUSH(&self->ids, uint64_t) = present ? dk_read_uint64(&reader) : 0;
  }
  if (!dk_reader_finished(&reader) || PQgetResult(self->server) != nullptr) {
    errx(1, "postgres did not give an id for each key");
  }
  PQclear(result);
  /* Only this says that the transaction has committed. */
  PQclear(expect(self, PQgetResult(self->server), PGRES_PIPELINE_SYNC));
  return DK_BUFFER_ITEMS(&self->ids, int64_t);
}

static void close_connection(void *argument) {
  connection *self = argument;
  PQfinish(self->server);
  dk_buffer_free(&self->array);
  dk_buffer_free(&self->ids);
  free(self);
}

const backend postgres_backend = {"postgres", open_connection, submit, receive, close_connection};
