/* Builds a dimension's index from its blocks. */
#pragma once

#include "keystore/dimension/amendments.h"
#include "keystore/dimension/dimension.h"

/* All of it, published, or with `partial` only what the sorted rows lack. */
dk_status dk_index_load(dk_keystore *keystore, dk_entry *dimension, bool partial, dk_index **index,
                        dk_error *error);
