#include "ops/files/workbook_check.h"

#include "base/buffer.h"

#include <minizip/unzip.h>

constexpr size_t PIECE_BYTES = 256 * DK_KIB;
/* Enough for the name of a part's root, at its start and at its end. */
constexpr size_t EDGE_BYTES = 128;

typedef struct {
  dk_buffer start;
  dk_buffer end;
  uint64_t size;
} part;

static void free_part(part *xml) {
  dk_buffer_free(&xml->start);
  dk_buffer_free(&xml->end);
}

static bool read_part(unzFile archive, part *xml) {
  if (unzOpenCurrentFile(archive) != UNZ_OK) {
    return false;
  }
  dk_buffer *end = &xml->end;
  int size = 0;
  while ((size = unzReadCurrentFile(archive, dk_buffer_reserve(end, PIECE_BYTES), PIECE_BYTES)) >
         0) {
    end->size += (size_t)size;
    const size_t kept = DK_MIN(end->size, EDGE_BYTES);
    if (xml->size == 0) {
      dk_buffer_put(&xml->start, dk_bytes_of(end->data, kept));
    }
    memmove(end->data, end->data + end->size - kept, kept);
    end->size = kept;
    xml->size += (size_t)size;
  }
  /* Closing compares the checksum. */
  return unzCloseCurrentFile(archive) == UNZ_OK && size == 0;
}

static bool is_part_whole(unzFile archive, uint64_t row_bytes) {
  DK_CLEANUP(free_part) part xml = {};
  if (!read_part(archive, &xml)) {
    return false;
  }
  const char *declaration_end = strstr(dk_buffer_string(&xml.start), "?>");
  const char *root = declaration_end != nullptr ? strchr(declaration_end, '<') : nullptr;
  if (root == nullptr) {
    return false;
  }
  DK_AUTO_FREE char *closing = dk_format("</%.*s>", (int)strcspn(root + 1, " >"), root + 1);
  /* A failed write loses a disk block or more, which is more than a sheet holds beside rows. */
  const bool lacks_rows = strcmp(closing, "</worksheet>") == 0 && xml.size <= row_bytes;
  return !lacks_rows && strstr(dk_buffer_string(&xml.end), closing) != nullptr;
}

bool dk_workbook_is_whole(const char *path, uint64_t row_bytes) {
  unzFile archive = unzOpen64(path);
  if (archive == nullptr) {
    return false;
  }
  int code = unzGoToFirstFile(archive);
  while (code == UNZ_OK && is_part_whole(archive, row_bytes)) {
    code = unzGoToNextFile(archive);
  }
  unzClose(archive);
  return code == UNZ_END_OF_LIST_OF_FILE;
}
