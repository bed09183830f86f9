/* A progress bar on stderr, drawn only on a terminal and only for work that takes a while. One
 * thread at a time. */
#pragma once

#include <stdint.h>

/* Cheap enough to call for every batch. Without a `total` only `rows` is shown. */
void dk_progress_show(const char *activity, uint64_t rows, uint64_t done, uint64_t total);
/* Draws no bar if data goes to the terminal. `path` is as for dk_output_open. */
void dk_progress_yield_to(const char *path);
/* Before anything else is written to the terminal. */
void dk_progress_clear(void);
