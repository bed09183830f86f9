/* The text of a file or of standard input, as UTF-8 without a byte order mark. The encoding is the
 * one that such a mark names, else the one given, else UTF-8; it is never guessed. Bytes that are
 * not valid in it arrive as invalid UTF-8, so that the reader can name their line. */
#pragma once

#include "base/buffer.h"

typedef struct dk_source dk_source;

/* "-" is standard input. With `rewindable`, what is read from a pipe is kept in $TMPDIR. */
dk_status dk_source_open(const char *path, const char *encoding, bool rewindable,
                         dk_source **source, dk_error *error);
/* Takes NULL. */
void dk_source_close(dk_source *source);

/* Appends to `text` until it holds at least `size` bytes, or the input has ended. */
dk_status dk_source_fill(dk_source *source, dk_buffer *text, size_t size, dk_error *error);
bool dk_source_has_ended(const dk_source *source);
/* Back to the start. Once the end has been seen it stays there, even if the file grows. */
void dk_source_rewind(dk_source *source);

const char *dk_source_name(const dk_source *source);
const char *dk_source_encoding(const dk_source *source);
uint64_t dk_source_position(const dk_source *source);
/* 0 if it is not known. */
uint64_t dk_source_size(const dk_source *source);

/* An empty file in $TMPDIR that has no name, and so vanishes with its descriptor. */
dk_status dk_scratch_file(int *descriptor, dk_error *error);
const char *dk_scratch_folder(void);
