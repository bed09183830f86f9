#include "base/buffer.h"

#include <stdarg.h>
#include <stdio.h>

void dk_buffer_free(dk_buffer *buffer) {
  free(buffer->data);
  *buffer = (dk_buffer){};
}

void dk_buffer_grow(dk_buffer *buffer, size_t more) {
  buffer->capacity = DK_MAX(buffer->size + more + 64, buffer->capacity * 2);
  buffer->data = dk_reallocate(buffer->data, buffer->capacity);
}

void dk_buffer_printf(dk_buffer *buffer, const char *format, ...) {
  size_t size = 32;
  size_t room = 0;
  while (size >= room) {
    char *end = (char *)dk_buffer_reserve(buffer, size + 1);
    room = buffer->capacity - buffer->size;
    va_list arguments;
    va_start(arguments, format);
    size = (size_t)vsnprintf(end, room, format, arguments);
    va_end(arguments);
  }
  buffer->size += size;
}
