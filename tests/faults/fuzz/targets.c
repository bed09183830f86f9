#include "tests/faults/fuzz/fuzz.h"

#include <err.h>

dk_fuzz_target *dk_fuzz_target_named(const char *name) {
  static const struct {
    const char *name;
    dk_fuzz_target *run;
  } targets[] = {
      {"backup", dk_fuzz_backup},   {"columns", dk_fuzz_columns},   {"csv", dk_fuzz_csv},
      {"journal", dk_fuzz_journal}, {"mutation", dk_fuzz_mutation}, {"record", dk_fuzz_record},
      {"request", dk_fuzz_request}, {"text", dk_fuzz_text},         {"values", dk_fuzz_values}};
  for (size_t i = 0; i < DK_LENGTH(targets); i++) {
    if (strcmp(targets[i].name, name) == 0) {
      return targets[i].run;
    }
  }
  errx(2, "there is no fuzz target %s", name);
}

char *dk_fuzz_path(const char *name) {
  DK_ASSERT(getenv("FUZZ_SCRATCH") != nullptr);
  return dk_format("%s/%s", getenv("FUZZ_SCRATCH"), name);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* For libFuzzer: runs the target $FUZZ_TARGET. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  const char *name = getenv("FUZZ_TARGET");
  DK_ASSERT(name != nullptr);
  dk_fuzz_target_named(name)(dk_bytes_of(data, size));
  return 0;
}
