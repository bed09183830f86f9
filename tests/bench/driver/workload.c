/* Keys are numbered, and run through the dimensions a batch at a time. */
#include "tests/bench/driver/driver.h"

#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <math.h>
#include <sys/mman.h>
#include <unistd.h>

constexpr int NEW_ONE_IN = 20;
constexpr double ZIPF_EXPONENT = 0.99;

static uint64_t next_random(uint64_t *seed) {
  return scramble(scramble(++*seed));
}

/* By the inverse of the continuous distribution. Ranks are scattered, so that the hot keys are not
 * neighbours in any index. */
static uint64_t zipf_below(uint64_t bound, uint64_t *seed) {
  const double uniform = ldexp((double)(next_random(seed) >> 11), -53);
  const double power = 1 - ZIPF_EXPONENT;
  const double rank = pow(1 + uniform * (pow((double)bound + 1, power) - 1), 1 / power);
  return scramble((uint64_t)rank) % bound;
}

static size_t dimension_of(const settings *options, uint64_t number) {
  return options->dimensions == 1 ? 0 : number / options->batch % options->dimensions;
}

static uint64_t uniform_in_dimension(const settings *options, size_t dimension, uint64_t *seed) {
  const uint64_t size = options->batch;
  for (;;) {
    const uint64_t drawn = next_random(seed) % options->known;
    const uint64_t number = drawn - dimension_of(options, drawn) * size + dimension * size;
    if (number < (uint64_t)options->known) {
      return number;
    }
  }
}

static void choose_numbers(const settings *options, workload *load, batch *keys, uint64_t *seed) {
  const bool lookup = strcmp(options->work, "lookup") == 0;
  const bool mixed = strcmp(options->work, "mixed") == 0;
  keys->dimension =
      dimension_of(options, lookup ? next_random(seed) % options->known : (uint64_t)load->next);
  for (size_t row = 0; row < keys->rows; row++) {
    if (lookup) {
      keys->numbers[row] = uniform_in_dimension(options, keys->dimension, seed);
    } else if (mixed && next_random(seed) % NEW_ONE_IN != 0) {
      keys->numbers[row] = zipf_below(options->known, seed);
    } else {
      keys->numbers[row] = load->next++;
    }
  }
}

static void write_keys(const key_shape *shape, dk_rows_builder *scratch, batch *keys,
                       dk_arena *arena) {
  dk_rows_builder_clear(scratch);
  for (size_t row = 0; row < keys->rows; row++) {
    shape->add(keys->numbers[row], scratch->columns);
  }
  for (size_t part = 0; part < shape->part_count; part++) {
    keys->parts[part] = dk_column_builder_copy(&scratch->columns[part], arena);
  }
}

workload make_workload(const settings *options) {
  const key_shape *shape = find_shape(options->shape);
  DK_AUTO_ROWS_BUILDER scratch = {};
  for (size_t part = 0; part < shape->part_count; part++) {
    dk_rows_builder_add_column(&scratch, shape->parts[part].type);
  }
  workload load = {.count = (options->count + options->batch - 1) / options->batch,
                   .next = options->next};
  load.batches = DK_ARENA_NEW(&load.arena, batch, load.count);
  uint64_t seed = scramble(options->seed);
  for (size_t i = 0; i < load.count; i++) {
    batch *keys = &load.batches[i];
    keys->rows = DK_MIN(options->batch, options->count - (long)i * options->batch);
    keys->numbers = DK_ARENA_NEW(&load.arena, uint32_t, keys->rows);
    keys->ids = DK_ARENA_NEW(&load.arena, int64_t, keys->rows);
    choose_numbers(options, &load, keys, &seed);
    write_keys(shape, &scratch, keys, &load.arena);
  }
  return load;
}

static int64_t *map_ids(const settings *options, long count) {
  const off_t size = count * (off_t)sizeof(int64_t);
  const int file = open(options->ids_file, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
  if (file < 0 || ftruncate(file, size) != 0) {
    err(1, "%s", options->ids_file);
  }
  int64_t *ids = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE, file, 0);
  if (ids == MAP_FAILED) {
    err(1, "%s", options->ids_file);
  }
  close(file);
  return ids;
}

void expect_ids(const settings *options, workload *load) {
  const int64_t *ids = map_ids(options, load->next);
  for (batch *keys = load->batches; keys < load->batches + load->count; keys++) {
    for (size_t row = 0; row < keys->rows; row++) {
      keys->ids[row] = ids[keys->numbers[row]];
      DK_ASSERT(keys->ids[row] > 0);
    }
  }
}

/* No work here makes two callers race for a key, so even the peers' ids must be dense. */
static void check_dense(const settings *options, const int64_t *ids, size_t count) {
  DK_AUTO_FREE size_t *starts = dk_allocate(options->dimensions + 1, sizeof *starts);
  for (size_t number = 0; number < count; number++) {
    starts[dimension_of(options, number) + 1]++;
  }
  for (long i = 0; i < options->dimensions; i++) {
    starts[i + 1] += starts[i];
  }
  DK_AUTO_FREE uint8_t *taken = dk_allocate(dk_bitmap_bytes(count), 1);
  for (size_t number = 0; number < count; number++) {
    const size_t *start = &starts[dimension_of(options, number)];
    const size_t slot = start[0] + ids[number] - 1;
    if (ids[number] < 1 || slot >= start[1] || dk_bit_get(taken, slot)) {
      errx(1, "key %zu got id %" PRId64 ", which is taken or out of range", number, ids[number]);
    }
    dk_bit_set(taken, slot);
  }
}

void check_ids(const settings *options, const workload *load) {
  int64_t *ids = map_ids(options, load->next);
  for (const batch *keys = load->batches; keys < load->batches + load->count; keys++) {
    for (size_t row = 0; row < keys->rows; row++) {
      int64_t *id = &ids[keys->numbers[row]];
      if (*id != 0 && *id != keys->ids[row]) {
        errx(1, "key %" PRIu32 " had id %" PRId64 ", and now has %" PRId64, keys->numbers[row], *id,
             keys->ids[row]);
      }
      *id = keys->ids[row];
    }
  }
  check_dense(options, ids, load->next);
  /* Now, so that the disk is quiet for the next side's turn. */
  msync(ids, load->next * sizeof *ids, MS_SYNC);
}
