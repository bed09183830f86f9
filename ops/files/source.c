#include "ops/files/source.h"

#include "ops/files/output.h"

#include <errno.h>
#include <fcntl.h>
#include <iconv.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

constexpr size_t CHUNK_BYTES = 64 * DK_KIB;
constexpr int NEVER_UTF8 = 0xff;

struct dk_source {
  char *name;
  int descriptor;
  int spool; /* a copy of the first `size` bytes of a pipe, or -1 */
  bool is_pipe;
  uint64_t origin; /* where a file stood when it was handed to us */
  uint64_t size;
  uint64_t position;
  uint64_t end; /* UINT64_MAX until it has been seen */

  const char *encoding;
  iconv_t decoder; /* NULL for UTF-8 */
  size_t mark_bytes;
  dk_buffer raw; /* read, and not yet handed on */
};

const char *dk_scratch_folder(void) {
  const char *folder = getenv("TMPDIR");
  return folder != nullptr && *folder != '\0' ? folder : "/tmp";
}

dk_status dk_scratch_file(int *descriptor, dk_error *error) {
  DK_AUTO_FREE char *path = dk_format("%s/dimkey-XXXXXX", dk_scratch_folder());
  *descriptor = mkostemp(path, O_CLOEXEC);
  if (*descriptor < 0) {
    return dk_fail_errno(error, errno, "cannot write to %s ($TMPDIR)", dk_scratch_folder());
  }
  unlink(path);
  return DK_OK;
}

static ssize_t read_once(const dk_source *source, uint8_t *out, size_t room) {
  if (!source->is_pipe) {
    return pread(source->descriptor, out, room, (off_t)(source->origin + source->position));
  }
  if (source->position < source->size) {
    return pread(source->spool, out, room, (off_t)source->position);
  }
  return read(source->descriptor, out, room);
}

/* Appends up to `room` bytes as they lie in the input. */
static dk_status read_raw(dk_source *source, dk_buffer *out, size_t room, dk_error *error) {
  room = DK_MIN(room, source->end - source->position);
  uint8_t *start = dk_buffer_reserve(out, room);
  const ssize_t count = read_once(source, start, room);
  if (count < 0) {
    return errno == EINTR ? DK_OK : dk_fail_errno(error, errno, "cannot read %s", source->name);
  }
  if (count == 0) {
    source->end = source->position;
  }
  out->size += (size_t)count;
  source->position += (size_t)count;
  if (source->spool >= 0 && source->position > source->size) {
    source->size = source->position;
    return dk_write_fully(source->spool, dk_bytes_of(start, (size_t)count),
                          "a copy of the input in $TMPDIR", error);
  }
  return DK_OK;
}

static void decode(dk_source *source, dk_buffer *text) {
  char *in = (char *)source->raw.data;
  size_t in_left = source->raw.size;
  const bool is_last = source->position == source->end;
  while (in_left > 0) {
    size_t room = CHUNK_BYTES;
    char *out = (char *)dk_buffer_reserve(text, room);
    const bool failed = iconv(source->decoder, &in, &in_left, &out, &room) == (size_t)-1;
    text->size += CHUNK_BYTES - room;
    if (failed && errno == EINVAL && !is_last) {
      break;
    }
    if (failed && errno != E2BIG) {
      const size_t unit = strcasestr(source->encoding, "UTF-16") != nullptr ? 2 : 1;
      in += DK_MIN(unit, in_left);
      in_left -= DK_MIN(unit, in_left);
      dk_buffer_put_byte(text, NEVER_UTF8);
    }
  }
  memmove(source->raw.data, in, in_left);
  source->raw.size = in_left;
  if (is_last) {
    /* Some decoders hold a letter back, in case an accent follows. */
    size_t room = CHUNK_BYTES;
    char *out = (char *)dk_buffer_reserve(text, room);
    iconv(source->decoder, nullptr, nullptr, &out, &room);
    text->size += CHUNK_BYTES - room;
  }
}

bool dk_source_has_ended(const dk_source *source) {
  return source->position == source->end && source->raw.size == 0;
}

dk_status dk_source_fill(dk_source *source, dk_buffer *text, size_t size, dk_error *error) {
  while (text->size < size && !dk_source_has_ended(source)) {
    if (source->decoder != nullptr) {
      DK_TRY(read_raw(source, &source->raw, CHUNK_BYTES, error));
      decode(source, text);
    } else if (source->raw.size > 0) {
      dk_buffer_put(text, dk_buffer_bytes(&source->raw));
      source->raw.size = 0;
    } else {
      DK_TRY(read_raw(source, text, size - text->size, error));
    }
  }
  return DK_OK;
}

void dk_source_rewind(dk_source *source) {
  DK_ASSERT(!source->is_pipe || source->spool >= 0);
  source->position = source->mark_bytes;
  source->raw.size = 0;
  if (source->decoder != nullptr) {
    iconv(source->decoder, nullptr, nullptr, nullptr, nullptr);
  }
}

#define SIGNATURE(bytes) {(const uint8_t *)(bytes), sizeof(bytes) - 1}

typedef struct {
  dk_bytes signature;
  const char *meaning;
} file_kind;

static const file_kind marks[] = {
    {SIGNATURE("\xef\xbb\xbf"), "UTF-8"},    {SIGNATURE("\xff\xfe\0\0"), "UTF-32LE"},
    {SIGNATURE("\0\0\xfe\xff"), "UTF-32BE"}, {SIGNATURE("\xff\xfe"), "UTF-16LE"},
    {SIGNATURE("\xfe\xff"), "UTF-16BE"},
};

static const file_kind not_text[] = {
    {SIGNATURE("\x1f\x8b"), "compressed with gzip: pipe it through zcat, and give - as the file"},
    {SIGNATURE("\x28\xb5\x2f\xfd"), "compressed: pipe it through zstdcat, and give - as the file"},
    {SIGNATURE("\3757zXZ"), "compressed: pipe it through xzcat, and give - as the file"},
    {SIGNATURE("PK\3\4"), "a workbook or a zip archive: save it as CSV, or unpack it"},
    {SIGNATURE("\xd0\xcf\x11\xe0"), "an Excel workbook: save it as CSV"},
    {SIGNATURE("PAR1\x15"), "a Parquet file: key it from Python or Spark, or convert it to CSV"},
};

static const file_kind *find_kind(const dk_source *source, const file_kind *kinds, size_t count) {
  for (size_t i = 0; i < count; i++) {
    if (dk_bytes_start_with(dk_buffer_bytes(&source->raw), kinds[i].signature)) {
      return &kinds[i];
    }
  }
  return nullptr;
}

static dk_status choose_encoding(dk_source *source, const char *encoding, dk_error *error) {
  while (source->raw.size < 8 && source->position != source->end) {
    DK_TRY(read_raw(source, &source->raw, 8, error));
  }
  const file_kind *binary = find_kind(source, not_text, DK_LENGTH(not_text));
  if (binary != nullptr) {
    return dk_fail(error, DK_INVALID, "%s is %s", source->name, binary->meaning);
  }
  const file_kind *mark = find_kind(source, marks, DK_LENGTH(marks));
  source->encoding = encoding != nullptr ? encoding : "UTF-8";
  if (mark != nullptr) {
    source->encoding = mark->meaning;
    source->mark_bytes = mark->signature.size;
    source->raw.size -= source->mark_bytes;
    memmove(source->raw.data, source->raw.data + source->mark_bytes, source->raw.size);
  }
  if (strcasecmp(source->encoding, "UTF-8") == 0) {
    return DK_OK;
  }
  iconv_t decoder = iconv_open("UTF-8", source->encoding);
  if ((intptr_t)decoder == -1) {
    return dk_fail(error, DK_INVALID, "--encoding %s is not known: `iconv -l` lists the names",
                   dk_quote(dk_bytes_of_string(source->encoding)).text);
  }
  source->decoder = decoder;
  return DK_OK;
}

static dk_status open_input(dk_source *source, const char *path, bool rewindable, dk_error *error) {
  const bool is_standard_input = strcmp(path, "-") == 0;
  source->name = dk_copy_string(is_standard_input ? "standard input" : path);
  source->descriptor = is_standard_input ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                         : open(path, O_RDONLY | O_CLOEXEC);
  struct stat facts;
  if (source->descriptor < 0 || fstat(source->descriptor, &facts) != 0) {
    return dk_fail_errno(error, errno, "cannot read %s", source->name);
  }
  source->is_pipe = !S_ISREG(facts.st_mode);
  if (source->is_pipe) {
    return rewindable ? dk_scratch_file(&source->spool, error) : DK_OK;
  }
  source->origin = (uint64_t)lseek(source->descriptor, 0, SEEK_CUR);
  source->size = (uint64_t)facts.st_size - source->origin;
  return DK_OK;
}

dk_status dk_source_open(const char *path, const char *encoding, bool rewindable,
                         dk_source **source, dk_error *error) {
  *source = dk_allocate(1, sizeof **source);
  **source = (dk_source){.spool = -1, .end = UINT64_MAX};
  if (open_input(*source, path, rewindable, error) != DK_OK ||
      choose_encoding(*source, encoding, error) != DK_OK) {
    dk_source_close(*source);
    *source = nullptr;
    return error->status;
  }
  return DK_OK;
}

void dk_source_close(dk_source *source) {
  if (source == nullptr) {
    return;
  }
  if (source->decoder != nullptr) {
    iconv_close(source->decoder);
  }
  if (source->spool >= 0) {
    close(source->spool);
  }
  if (source->descriptor >= 0) {
    close(source->descriptor);
  }
  dk_buffer_free(&source->raw);
  free(source->name);
  free(source);
}

const char *dk_source_name(const dk_source *source) {
  return source->name;
}

const char *dk_source_encoding(const dk_source *source) {
  return source->encoding;
}

uint64_t dk_source_position(const dk_source *source) {
  return source->position;
}

uint64_t dk_source_size(const dk_source *source) {
  return source->is_pipe && source->end == UINT64_MAX ? 0 : source->size;
}
