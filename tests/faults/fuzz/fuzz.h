/* Each target takes any bytes. It must return, and abort if a property does not hold. */
#pragma once

#include "base/buffer.h"
#include "base/reader.h"

typedef void dk_fuzz_target(dk_bytes input);

/* Aborts for an unknown name. */
dk_fuzz_target *dk_fuzz_target_named(const char *name);

/* A path in the scratch folder $FUZZ_SCRATCH, which `seed` has filled. The caller frees it. */
char *dk_fuzz_path(const char *name);

dk_fuzz_target dk_fuzz_backup, dk_fuzz_columns, dk_fuzz_csv, dk_fuzz_journal, dk_fuzz_mutation,
    dk_fuzz_record, dk_fuzz_request, dk_fuzz_text, dk_fuzz_values;
