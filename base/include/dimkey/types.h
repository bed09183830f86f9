/* Errors, byte strings and columns: the vocabulary of every dimkey interface. */
#ifndef DIMKEY_TYPES_H
#define DIMKEY_TYPES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define DK_MUST_CHECK __attribute__((warn_unused_result))

/* From C23 on, the compiler warns of any dk_status that is ignored. */
#if defined(__STDC_VERSION__) && __STDC_VERSION__ >= 202311L
#define DK_NODISCARD [[nodiscard]]
#else
#define DK_NODISCARD
#endif

/* The numbers are those of ErrorCode in types.proto. */
typedef enum DK_NODISCARD {
  DK_OK = 0,
  DK_INVALID = 1,
  DK_NOT_FOUND = 2,
  DK_EXISTS = 3,
  DK_TOO_LARGE = 4,      /* past a stated limit */
  DK_EXHAUSTED = 5,      /* no ids are left below the maximum */
  DK_FROZEN = 6,         /* waits for `thaw` or `resume` */
  DK_WRONG_IDENTITY = 7, /* not the pinned store or dimension */
  DK_CONFLICT = 8,       /* the input clashes with what is stored */
  DK_UNAVAILABLE = 9,    /* the only one that is worth trying again */
  DK_OUTCOME_UNKNOWN = 10,
  DK_DISK_FULL = 11,
  DK_DAMAGED = 12,
  DK_IO = 13,
  DK_UNAUTHENTICATED = 14,
  DK_DENIED = 15,
  DK_CANCELLED = 16,
  DK_UNSUPPORTED = 17,
} dk_status;

/* Filled in by any function that returns a status other than DK_OK, and untouched otherwise. */
typedef struct {
  dk_status status;
  uint64_t row;       /* the row at fault, counted from 1, or 0 */
  char message[1000]; /* the cause, without the row */
} dk_error;

/* Borrowed bytes. */
typedef struct {
  const uint8_t *data;
  size_t size;
} dk_bytes;

/* The numbers are those of Type in types.proto, and are stored. */
typedef enum {
  DK_TEXT = 0,
  DK_NOCASE = 1,
  DK_BYTES = 2,
  DK_INT32 = 3,
  DK_INT64 = 4,
  DK_DATE = 5,      /* days since 1970-01-01 */
  DK_TIMESTAMP = 6, /* microseconds since 1970-01-01T00:00:00Z */
  DK_FLOAT64 = 7,
  DK_DECIMAL = 8,
  DK_BOOL = 9,
} dk_type;

/* A borrowed column, laid out as in Arrow. Its type is never DK_NOCASE or DK_INT32. */
typedef struct {
  dk_type type;
  size_t rows;
  /* DK_TEXT, DK_BYTES, DK_DECIMAL: row i is the bytes from offsets[i] to offsets[i + 1].
   * DK_FLOAT64: an array of double. Otherwise an array of int64_t. */
  const void *data;
  const uint32_t *offsets;
  /* Bit i % 8 of byte i / 8 is set where row i has a value. NULL if no row is NULL. */
  const uint8_t *present;
} dk_column;

#endif
