/* The results that a caller frees with dk_release: a struct, and an arena for all it points to. */
#pragma once

#include "base/arena.h"

#include <dimkey.h>

/* Zeroed. */
void *dk_owned_new(size_t size);
dk_arena *dk_owned_arena(void *result);

/* Ends a call that built `result`: gives it to `*result_out` on success, if that is not NULL, and
 * otherwise releases it. Returns `status`. */
dk_status dk_owned_hand_over(dk_status status, void *result, void *result_out);
