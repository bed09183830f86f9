/* Redis and Valkey: HMGET for lookups, and one Lua call for get-or-create. Commands are written and
 * replies read without an allocation for each key, so that the client does not hold the peer back.
 */
#include "tests/bench/driver/driver.h"

#include <err.h>
#include <hiredis.h>

static const char get_or_create[] = "local ids = redis.call('HMGET', KEYS[1], unpack(ARGV))\n"
                                    "local place, made, count = {}, {}, 0\n"
                                    "for i = 1, #ARGV do\n"
                                    "  if not ids[i] and not place[ARGV[i]] then\n"
                                    "    count = count + 1\n"
                                    "    place[ARGV[i]] = count\n"
                                    "    made[2 * count - 1] = ARGV[i]\n"
                                    "    made[2 * count] = false\n"
                                    "  end\n"
                                    "end\n"
                                    "if count == 0 then return ids end\n"
                                    "local base = redis.call('INCRBY', KEYS[2], count) - count\n"
                                    "for n = 1, count do\n"
                                    "  made[2 * n] = string.format('%d', base + n)\n"
                                    "end\n"
                                    "redis.call('HSET', KEYS[1], unpack(made))\n"
                                    "for i = 1, #ARGV do\n"
                                    "  ids[i] = ids[i] or base + place[ARGV[i]]\n"
                                    "end\n"
                                    "return ids";

typedef struct {
  redisContext *context;
  dk_buffer head; /* the arguments before the keys */
  size_t head_count;
  dk_buffer command;
  dk_buffer ids;
} connection;

static void put_count(dk_buffer *out, char kind, size_t count) {
  char text[24];
  char *start = text + sizeof text;
  *--start = '\n';
  *--start = '\r';
  do {
    *--start = (char)('0' + count % 10);
  } while ((count /= 10) > 0);
  *--start = kind;
  dk_buffer_put(out, dk_bytes_of(start, text + sizeof text - start));
}

static void put_argument(dk_buffer *out, dk_bytes argument) {
  put_count(out, '$', argument.size);
  dk_buffer_put(out, argument);
  dk_buffer_put(out, dk_bytes_of("\r\n", 2));
}

static void *read_integer(const redisReadTask *task, long long id) {
  connection *self = task->privdata;
  *DK_BUFFER_PUSH(&self->ids, int64_t) = id;
  return self;
}

static void *read_string(const redisReadTask *task, char *text, size_t size) {
  if (task->type != REDIS_REPLY_STRING) {
    errx(1, "redis: %.*s", (int)size, text);
  }
  long long id = 0;
  for (size_t i = 0; i < size; i++) {
    id = id * 10 + (text[i] - '0');
  }
  return read_integer(task, id);
}

static void *read_nil(const redisReadTask *task) {
  return read_integer(task, 0);
}

static void set_head(connection *self, const char *const *arguments, size_t count) {
  self->head_count = count;
  for (size_t i = 0; i < count; i++) {
    put_argument(&self->head, dk_bytes_of_string(arguments[i]));
  }
}

static void *open_connection(const settings *options, bool assign) {
  /* Without createArray, hiredis makes no object for an array. */
  static redisReplyObjectFunctions readers = {
      .createString = read_string, .createInteger = read_integer, .createNil = read_nil};
  connection *self = dk_allocate(1, sizeof *self);
  self->context =
      redisConnect("127.0.0.1", (int)strtol(strchr(options->address, ':') + 1, nullptr, 10));
  redisReply *script = redisCommand(self->context, "SCRIPT LOAD %s", get_or_create);
  if (script == nullptr || script->type != REDIS_REPLY_STRING) {
    errx(1, "redis: %s", script != nullptr ? script->str : self->context->errstr);
  }
  if (assign) {
    set_head(self, (const char *[]){"EVALSHA", script->str, "2", "bench", "counter"}, 5);
  } else {
    set_head(self, (const char *[]){"HMGET", "bench"}, 2);
  }
  freeReplyObject(script);
  self->context->reader->fn = &readers;
  self->context->reader->privdata = self;
  self->context->reader->maxbuf = 0;
  return self;
}

static void submit(void *argument, const batch *keys) {
  connection *self = argument;
  self->command.size = 0;
  put_count(&self->command, '*', self->head_count + keys->rows);
  dk_buffer_put(&self->command, dk_buffer_bytes(&self->head));
  for (size_t row = 0; row < keys->rows; row++) {
    put_argument(&self->command, dk_column_bytes(&keys->parts[0], row));
  }
  redisAppendFormattedCommand(self->context, (char *)self->command.data, self->command.size);
}

static const int64_t *receive(void *argument, size_t rows) {
  connection *self = argument;
  self->ids.size = 0;
  void *reply = nullptr;
  if (redisGetReply(self->context, &reply) != REDIS_OK ||
      DK_BUFFER_COUNT(&self->ids, int64_t) != rows) {
    errx(1, "redis left keys unanswered: %s", self->context->errstr);
  }
  return DK_BUFFER_ITEMS(&self->ids, int64_t);
}

static void close_connection(void *argument) {
  connection *self = argument;
  redisFree(self->context);
  dk_buffer_free(&self->head);
  dk_buffer_free(&self->command);
  dk_buffer_free(&self->ids);
  free(self);
}

const backend redis_backend = {"redis", open_connection, submit, receive, close_connection};
