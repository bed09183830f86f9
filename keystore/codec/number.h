/* Numbers to and from text. The parsers take trimmed text, and fail with DK_INVALID. */
#pragma once

#include "base/buffer.h"

typedef enum {
  DK_NUMBER_UNSAID, /* 1,234.5; what would mean something else as 1.234,5 is mostly refused */
  DK_NUMBER_POINT,  /* 1,234.5 */
  DK_NUMBER_COMMA,  /* 1.234,5 */
  DK_NUMBER_PLAIN,  /* 1234.5, written by a program */
} dk_number_style;

/* A fraction is accepted if it is zero. */
dk_status dk_integer_parse(dk_bytes text, dk_number_style style, int64_t *integer, dk_error *error);
/* Never rounds. */
dk_status dk_decimal_parse(dk_bytes text, dk_number_style style, unsigned precision, unsigned scale,
                           __int128 *units, dk_error *error);
dk_status dk_real_parse(dk_bytes text, dk_number_style style, double *real, dk_error *error);

/* With scale 0 it writes an integer. */
void dk_decimal_format(__int128 units, unsigned scale, dk_buffer *out);
/* With as few digits, from 15 up, as read back exactly. */
void dk_real_format(double real, dk_buffer *out);
