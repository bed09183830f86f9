/* The load driver: it makes its batches before the clock starts, sends them through one back end,
 * and checks every answer. Any failure ends the program. */
#pragma once

#include "base/column.h"

#include <dimkey.h>

constexpr int MAX_PARTS = 2;

typedef struct {
  char *backend;
  char *address;
  char *tls_ca;
  char *work;     /* "create", "lookup" or "mixed" */
  char *shape;    /* of the keys; see shapes.c */
  char *ids_file; /* the id that each key number was given, kept between runs */
  long known;     /* reads are of the keys numbered below this */
  long next;      /* the number of the first key never sent */
  long count;     /* keys to send; lookups go round them until the time is up */
  double seconds;
  double rate; /* keys a second to offer, or 0 for as many as are taken */
  long clients;
  long batch;
  long depth; /* batches that each client keeps in flight */
  long dimensions;
  long seed;
} settings;

typedef struct {
  size_t dimension;
  size_t rows;
  dk_column parts[MAX_PARTS];
  uint32_t *numbers; /* of the keys */
  int64_t *ids;      /* for a lookup those expected, otherwise those received */
} batch;

/* The peers take one dimension of one text part. A key without an id gets 0. */
typedef struct {
  const char *name;
  void *(*open)(const settings *options, bool assign);
  void (*submit)(void *connection, const batch *keys);
  /* The ids of the oldest batch in flight, which has `rows` rows. They hold until the next call. */
  const int64_t *(*receive)(void *connection, size_t rows);
  void (*close)(void *connection);
} backend;

extern const backend dimkey_backend, redis_backend, postgres_backend;

typedef struct {
  const char *name;
  size_t part_count;
  dk_key_part parts[MAX_PARTS];
  /* Adds the key of that number, which no other number has. */
  void (*add)(uint64_t number, dk_column_builder *parts);
} key_shape;

const key_shape *find_shape(const char *name);
/* A bijection that scatters its input. */
uint64_t scramble(uint64_t number);

typedef struct {
  size_t count;
  batch *batches;
  long next; /* as in the settings, after these batches */
  dk_arena arena;
} workload;

workload make_workload(const settings *options);
/* Before lookups: fills in each batch's ids from the file. */
void expect_ids(const settings *options, workload *load);
/* After assigning: checks that each key kept its id and shares it with no other, and records it. */
void check_ids(const settings *options, const workload *load);
