/* Files that are built into the program. service/build.cmake says where they lie. */
#pragma once

#include "base/bytes.h"

/* Defines `static dk_bytes name(void)`, which gives the contents of `file`. */
#define DK_EMBED(name, file)                                                                       \
  __asm__(".pushsection .rodata\n" #name "_start: .incbin \"" file "\"\n" #name "_end:\n"          \
          ".popsection");                                                                          \
  extern const uint8_t name##_start[] __attribute__((visibility("hidden")));                       \
  extern const uint8_t name##_end[] __attribute__((visibility("hidden")));                         \
  static dk_bytes name(void) {                                                                     \
    return dk_bytes_of(name##_start, (uintptr_t)name##_end - (uintptr_t)name##_start);             \
  }
