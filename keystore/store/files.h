/* The file operations that a store needs beside LevelDB's own. */
#pragma once

#include "base/buffer.h"

/* A descriptor, or -1, that is closed at the end of its scope. */
#define DK_AUTO_DESCRIPTOR DK_CLEANUP(dk_descriptor_close) int
/* Leaves -1, and takes it. */
void dk_descriptor_close(int *descriptor);

/* Replaces `contents` with the file's. With `past_bad_sectors`, what the disk cannot read comes as
 * zeros, and a file that it cannot open as empty. A missing file gives DK_NOT_FOUND. */
dk_status dk_file_read(const char *path, bool past_bad_sectors, dk_buffer *contents,
                       dk_error *error);
/* Makes a private file. It is not synced. */
dk_status dk_file_write(const char *path, dk_bytes contents, dk_error *error);

/* LevelDB's numbered files. */
#define DK_LOG_SUFFIX ".log"
#define DK_TABLE_SUFFIX ".ldb"

/* The caller frees it. */
char *dk_numbered_path(const char *folder, uint64_t number, const char *suffix);
/* Appends a uint64_t for each such file, rising. */
dk_status dk_list_numbered(const char *folder, const char *suffix, dk_buffer *numbers,
                           dk_error *error);

/* Puts the folder's names on disk. */
dk_status dk_sync_folder(const char *path, dk_error *error);
/* Makes a folder, on disk, with any missing parents. Only its owner can read what is put in it. */
dk_status dk_make_private_folder(const char *path, dk_error *error);
