/* fuzz TARGET RUNS FILE...: runs a target on the files, then on seeded changes to them. The input
 * that fails is left in $FUZZ_SCRATCH/last-input. */
#include "base/arena.h"
#include "keystore/store/files.h"
#include "tests/faults/fuzz/fuzz.h"
#include "tests/support/unit.h"

#include <fcntl.h>
#include <unistd.h>

constexpr int PATIENCE_SECONDS = 60;

static uint64_t seed;

static size_t below(size_t bound) {
  return dk_test_random_below(&seed, DK_MAX(bound, 1));
}

static dk_bytes piece_of(dk_bytes source, size_t longest) {
  const size_t start = below(source.size);
  const size_t size = 1 + below(longest);
  return dk_bytes_of(source.data + start, DK_MIN(size, source.size - start));
}

static dk_bytes replacement(dk_bytes input, dk_bytes other, uint8_t *byte) {
  static const char edges[] =
      "\0\1\2\x7f\x80\xff\xff\xff\xff\xff\xff\xff\xff\xff\1\0\0\0\0\0\0\0\x80"
      "\",\r\n;\t-9e.:\xc3\xa9\xef\xbb\xbf";
  switch (below(5)) {
  case 0:
    return piece_of(input, 40);
  case 1:
    return piece_of(other, 40);
  case 2:
    return piece_of(dk_bytes_of(edges, sizeof edges - 1), 10);
  case 3:
    *byte = (uint8_t)(*byte + below(7) - 3);
    return dk_bytes_of(byte, 1);
  default:
    *byte = (uint8_t)below(256);
    return dk_bytes_of(byte, 1);
  }
}

/* Most changes keep the size, which nested formats state. */
static void change(dk_buffer *input, dk_bytes other) {
  const dk_bytes old = dk_buffer_bytes(input);
  const size_t place = below(old.size);
  uint8_t byte = old.size > 0 ? old.data[place] : 0;
  const dk_bytes put = below(10) == 0 ? dk_bytes_of("", 0) : replacement(old, other, &byte);
  const size_t taken = below(4) == 0 || put.size == 0 ? below(below(old.size + 1) + 2) : put.size;
  dk_buffer changed = {};
  dk_buffer_reserve(&changed, 0);
  dk_buffer_put(&changed, dk_bytes_of(old.data, place));
  dk_buffer_put(&changed, put);
  dk_buffer_put(&changed, dk_bytes_after(old, DK_MIN(place + taken, old.size)));
  dk_buffer_free(input);
  *input = changed;
}

static void run(dk_fuzz_target *target, dk_bytes input, int last_input) {
  DK_ASSERT(pwrite(last_input, input.data, input.size, 0) == (ssize_t)input.size &&
            ftruncate(last_input, (off_t)input.size) == 0);
  DK_AUTO_FREE uint8_t *exact = dk_allocate(input.size, 1); /* so that an overrun shows */
  memcpy(exact, input.data, input.size);
  alarm(PATIENCE_SECONDS);
  target(dk_bytes_of(exact, input.size));
}

int main(int argc, char **argv) {
  DK_ASSERT(argc > 3);
  dk_fuzz_target *target = dk_fuzz_target_named(argv[1]);
  DK_AUTO_FREE char *path = dk_fuzz_path("last-input");
  const int last_input = open(path, O_WRONLY | O_CREAT, 0600);
  const size_t count = (size_t)argc - 3;
  DK_AUTO_ARENA arena = {};
  dk_bytes *files = DK_ARENA_NEW(&arena, dk_bytes, count);
  DK_AUTO_BUFFER input = {};
  for (size_t i = 0; i < count; i++) {
    DK_ASSERT(dk_file_read(argv[3 + i], false, &input, &dk_test_error) == DK_OK);
    files[i] = dk_arena_copy(&arena, dk_buffer_bytes(&input));
    run(target, files[i], last_input);
  }
  for (long runs = strtol(argv[2], nullptr, 10); runs > 0; runs--) {
    input.size = 0;
    dk_buffer_put(&input, files[below(count)]);
    for (size_t changes = 1 + below(1 + below(6)); changes > 0; changes--) {
      change(&input, files[below(count)]);
    }
    run(target, dk_buffer_bytes(&input), last_input);
  }
  return 0;
}
