/* Allocation. Running out of memory ends the process, as it does inside LevelDB and gRPC; a store
 * survives that as it does any crash. So nothing here returns NULL. */
#pragma once

#include <stddef.h>
#include <stdlib.h>

#define DK_LENGTH(array) (sizeof(array) / sizeof((array)[0]))
#define DK_MIN(a, b) ((a) < (b) ? (a) : (b))
#define DK_MAX(a, b) ((a) > (b) ? (a) : (b))
constexpr size_t DK_KIB = (size_t)1 << 10;
constexpr size_t DK_MIB = (size_t)1 << 20;

/* Calls `function(&variable)` when the variable leaves its scope. */
#define DK_CLEANUP(function) __attribute__((cleanup(function), unused))
/* Frees a pointer variable when it leaves its scope. */
#define DK_AUTO_FREE DK_CLEANUP(dk_free_variable)

/* Zeroed. */
void *dk_allocate(size_t count, size_t size) __attribute__((returns_nonnull));
void *dk_reallocate(void *memory, size_t size) __attribute__((returns_nonnull));
char *dk_copy_string(const char *text) __attribute__((returns_nonnull));
char *dk_format(const char *format, ...) __attribute__((format(printf, 1, 2), returns_nonnull));

/* Zeroed memory straight from the kernel, to which it returns when unmapped. From DK_HUGE_PAGE up
 * it is backed by huge pages, which make random access several times faster. */
constexpr size_t DK_HUGE_PAGE = 2 * DK_MIB;
void *dk_map_pages(size_t size) __attribute__((returns_nonnull));
void dk_unmap_pages(void *memory, size_t size);

static inline void dk_free_variable(void *variable) {
  free(*(void **)variable);
}
