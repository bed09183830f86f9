/* PostgreSQL: prepared statements over binary arrays, an index that covers every column, and COPY
 * over ranges of pages for a whole scan. */
#include "base/reader.h"
#include "tests/bench/tables/tables.h"

#include <err.h>
#include <libpq-fe.h>

constexpr int INT8_TYPE = 20;
constexpr int TEXT_TYPE = 25;
constexpr int COPY_HEADER_BYTES = 19;

static const char set_up[] =
    "CREATE TABLE IF NOT EXISTS bench (key text COLLATE \"C\", number bigint, text text,"
    "  PRIMARY KEY (key) INCLUDE (number, text));"
    "SET jit = off; SET enable_seqscan = off; SET enable_bitmapscan = off;"
    "SET max_parallel_workers_per_gather = 0; SET plan_cache_mode = force_generic_plan";

static const char *const statements[][2] = {
    {"put", "INSERT INTO bench SELECT * FROM unnest($1::text[], $2::bigint[], $3::text[])"
            " ON CONFLICT (key) DO UPDATE SET number = excluded.number, text = excluded.text"},
    {"get", "SELECT bench.* FROM unnest($1::text[]) k JOIN bench ON key = k"},
    {"range", "SELECT * FROM bench WHERE key >= $1::text ORDER BY key LIMIT $2::bigint"},
};

static PGresult *expect(PGconn *server, PGresult *result, ExecStatusType status) {
  if (PQresultStatus(result) != status) {
    errx(1, "postgres: %s", PQerrorMessage(server));
  }
  return result;
}

static void *open_connection(const char *address) {
  DK_AUTO_FREE char *url = dk_format(
      "postgresql://bench@%s/postgres?sslmode=disable&options=-cclient_min_messages%%3Derror",
      address);
  PGconn *server = PQconnectdb(url);
  PQclear(expect(server, PQexec(server, set_up), PGRES_COMMAND_OK));
  for (size_t i = 0; i < DK_LENGTH(statements); i++) {
    PQclear(expect(server, PQprepare(server, statements[i][0], statements[i][1], 0, nullptr),
                   PGRES_COMMAND_OK));
  }
  return server;
}

static void put_array(const dk_column *column, dk_buffer *out) {
  const bool is_text = column->type == DK_TEXT;
  /* Dimensions, whether any is NULL, the type, the length and the first index. */
  const uint32_t header[] = {1, 0, is_text ? TEXT_TYPE : INT8_TYPE, column->rows, 1};
  for (size_t i = 0; i < DK_LENGTH(header); i++) {
    dk_buffer_put_uint32(out, header[i]);
  }
  for (size_t row = 0; row < column->rows; row++) {
    const uint64_t big = is_text ? 0 : htobe64((uint64_t)dk_column_integer(column, row));
    const dk_bytes value = is_text ? dk_column_bytes(column, row) : dk_bytes_of(&big, sizeof big);
    dk_buffer_put_uint32(out, value.size);
    dk_buffer_put(out, value);
  }
}

static int64_t number_of(dk_bytes bytes) {
  dk_reader reader = dk_reader_of(bytes);
  return (int64_t)dk_read_uint64(&reader);
}

/* Frees the parameters. Without `read`, no rows are expected. */
static void execute(PGconn *server, const char *name, dk_buffer *parameters, int count,
                    tally *read) {
  const char *values[FIELDS];
  int sizes[FIELDS];
  for (int i = 0; i < count; i++) {
    values[i] = (const char *)parameters[i].data;
    sizes[i] = (int)parameters[i].size;
  }
  PGresult *result = PQexecPrepared(server, name, count, values, sizes, (int[]){1, 1, 1}, 1);
  expect(server, result, read == nullptr ? PGRES_COMMAND_OK : PGRES_TUPLES_OK);
  for (int row = 0; row < PQntuples(result); row++) {
    dk_bytes fields[FIELDS];
    for (int i = 0; i < FIELDS; i++) {
      fields[i] = dk_bytes_of(PQgetvalue(result, row, i), PQgetlength(result, row, i));
    }
    tally_row(read, fields[KEY], number_of(fields[NUMBER]), fields[TEXT]);
  }
  PQclear(result);
  for (int i = 0; i < count; i++) {
    dk_buffer_free(&parameters[i]);
  }
}

static void put(void *server, const dk_column *rows) {
  dk_buffer arrays[FIELDS] = {};
  for (size_t i = 0; i < FIELDS; i++) {
    put_array(&rows[i], &arrays[i]);
  }
  execute(server, "put", arrays, FIELDS, nullptr);
}

static void get(void *server, const dk_column *keys, tally *read) {
  dk_buffer array = {};
  put_array(keys, &array);
  execute(server, "get", &array, 1, read);
}

static void scan_from(void *server, const dk_column *key, size_t count, tally *read) {
  dk_buffer parameters[2] = {};
  dk_buffer_put(&parameters[0], dk_column_bytes(key, 0));
  dk_buffer_put_uint64(&parameters[1], count);
  execute(server, "range", parameters, 2, read);
}

static void tally_copied_row(dk_bytes message, tally *read) {
  dk_reader reader = dk_reader_of(message);
  if (dk_bytes_start_with(message, dk_bytes_of_string("PGCOPY"))) {
    dk_read_bytes(&reader, COPY_HEADER_BYTES);
  }
  dk_read_bytes(&reader, sizeof(uint16_t));
  if (reader.rest.size > 0) {
    dk_bytes fields[FIELDS];
    for (size_t i = 0; i < FIELDS; i++) {
      fields[i] = dk_read_bytes(&reader, dk_read_uint32(&reader));
    }
    tally_row(read, fields[KEY], number_of(fields[NUMBER]), fields[TEXT]);
  }
}

static void scan_part(void *server, size_t part, size_t parts, tally *read) {
  PGresult *size =
      expect(server, PQexec(server, "SELECT pg_relation_size('bench') / 8192"), PGRES_TUPLES_OK);
  const size_t pages = strtoul(PQgetvalue(size, 0, 0), nullptr, 10);
  PQclear(size);
  DK_AUTO_FREE char *copy = dk_format("COPY (SELECT * FROM bench WHERE ctid >= '(%zu,0)' AND ctid "
                                      "< '(%zu,0)') TO STDOUT (FORMAT binary)",
                                      pages * part / parts, pages * (part + 1) / parts);
  PQclear(expect(server, PQexec(server, copy), PGRES_COPY_OUT));
  char *message = nullptr;
  for (int length = 0; (length = PQgetCopyData(server, &message, 0)) > 0; PQfreemem(message)) {
    tally_copied_row(dk_bytes_of(message, length), read);
  }
  PQclear(expect(server, PQgetResult(server), PGRES_COMMAND_OK));
}

const table_backend postgres_tables = {"postgres", open_connection, put, get, scan_from, scan_part};
