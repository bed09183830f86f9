/* Named sequences: a counter, and no keys. */
#pragma once

#include "keystore/catalog.h"

extern const dk_kind dk_sequence_kind;

/* Reserves `count` numbers, at least one, from `*first` on. */
dk_status dk_sequence_next(dk_keystore *keystore, dk_entry *sequence, uint64_t count,
                           dk_bytes request_id, int64_t *first, dk_error *error);
