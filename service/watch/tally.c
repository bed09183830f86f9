#include "service/watch/tally.h"

#include "proto/wire.h"

#include <ctype.h>

const int64_t dk_latency_bounds_micros[DK_LATENCY_BUCKETS - 1] = {
    10,    25,    50,    100,    250,    500,     1000,    2500,     5000,
    10000, 25000, 50000, 100000, 250000, 1000000, 2500000, 10000000, 60000000};

void dk_tally_add_latency(dk_tally *tally, int64_t micros) {
  size_t bucket = 0;
  while (bucket < DK_LATENCY_BUCKETS - 1 && micros > dk_latency_bounds_micros[bucket]) {
    bucket++;
  }
  tally->latencies[bucket]++;
  tally->latency_sum_micros += (uint64_t)micros;
}

dk_status_word dk_status_word_of(dk_status status) {
  if (status == DK_OK) {
    return (dk_status_word){"ok"};
  }
  const char *name =
      protobuf_c_enum_descriptor_get_value(&dimkey__v1__error_code__descriptor, (int)status)->name +
      strlen("ERROR_CODE_");
  dk_status_word word = {""};
  for (size_t i = 0; name[i] != '\0'; i++) {
    word.text[i] = (char)tolower(name[i]);
  }
  return word;
}
