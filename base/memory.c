#include "base/memory.h"

#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

static void *checked(void *memory) {
  if (memory == nullptr || memory == MAP_FAILED) {
    fputs("dimkey: out of memory\n", stderr);
    abort();
  }
  return memory;
}

void *dk_allocate(size_t count, size_t size) {
  return checked(calloc(DK_MAX(count, 1), DK_MAX(size, 1)));
}

void *dk_reallocate(void *memory, size_t size) {
  return checked(realloc(memory, DK_MAX(size, 1)));
}

char *dk_copy_string(const char *text) {
  return checked(strdup(text));
}

char *dk_format(const char *format, ...) {
  char *text = nullptr;
  va_list arguments;
  va_start(arguments, format);
  const int size = vasprintf(&text, format, arguments);
  va_end(arguments);
  return checked(size < 0 ? nullptr : text);
}

static uint8_t *map(size_t size) {
  return checked(mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
}

void *dk_map_pages(size_t size) {
  if (size < DK_HUGE_PAGE) {
    return map(size);
  }
  /* A huge page must be aligned: map more, and give back both ends. */
  const size_t whole = (size + DK_HUGE_PAGE - 1) / DK_HUGE_PAGE * DK_HUGE_PAGE;
  uint8_t *mapped = map(whole + DK_HUGE_PAGE);
  const size_t skipped = -(uintptr_t)mapped % DK_HUGE_PAGE;
  munmap(mapped, skipped);
  munmap(mapped + skipped + whole, DK_HUGE_PAGE - skipped);
  madvise(mapped + skipped, size, MADV_HUGEPAGE);
  return mapped + skipped;
}

void dk_unmap_pages(void *memory, size_t size) {
  const size_t unit = size < DK_HUGE_PAGE ? 1 : DK_HUGE_PAGE;
  munmap(memory, (size + unit - 1) / unit * unit);
}
