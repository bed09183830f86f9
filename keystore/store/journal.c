#include "keystore/store/journal.h"

#include <pthread.h>

constexpr size_t BLOCK_BYTES = 32 * DK_KIB;
constexpr int SECTOR_BYTES = 512;
/* So many zeros at the end of a sector are taken for a write that never reached it. */
constexpr int BLANK_BYTES = 32;

typedef enum {
  FULL = 1,
  FIRST,
  MIDDLE,
  LAST,
} fragment_type;

typedef struct __attribute__((packed)) {
  uint32_t checksum; /* of the type and the payload */
  uint16_t size;
  uint8_t type;
} fragment_header;

/* CRC-32C, eight bytes a step. LevelDB does not export its own. */
static uint32_t remainders[8][256];

static void fill_remainders(void) {
  for (uint32_t byte = 0; byte < 256; byte++) {
    uint32_t remainder = byte;
    for (size_t bit = 0; bit < 64; bit++) {
      remainder = (remainder >> 1) ^ (remainder & 1 ? 0x82f63b78 : 0);
      remainders[bit / 8][byte] = remainder;
    }
  }
}

/* Of a fragment whose payload follows its header. */
static uint32_t checksum_of(const fragment_header *header) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, fill_remainders);
  const uint8_t *next = (const uint8_t *)header + offsetof(fragment_header, type);
  const uint8_t *end = next + 1 + header->size;
  uint32_t sum = UINT32_MAX;
  for (uint64_t word = 0; end - next >= 8; next += 8) {
    memcpy(&word, next, sizeof word);
    word ^= sum;
    sum = 0;
    for (size_t i = 0; i < 8; i++) {
      sum ^= remainders[7 - i][(uint8_t)(word >> (8 * i))];
    }
  }
  for (; next < end; next++) {
    sum = remainders[0][(uint8_t)(sum ^ *next)] ^ (sum >> 8);
  }
  sum = ~sum;
  return ((sum >> 15) | (sum << 17)) + 0xa282ead8;
}

static size_t room_in_block(size_t position) {
  return BLOCK_BYTES - position % BLOCK_BYTES;
}

/* A block's last bytes, if too few for a header, are padding. */
static size_t skip_padding(size_t position) {
  const size_t room = room_in_block(position);
  return room < sizeof(fragment_header) ? position + room : position;
}

/* Where the fragment at `position` says that it ends. */
static size_t stated_end(dk_bytes file, size_t position) {
  const size_t payload = position + sizeof(fragment_header);
  return payload > file.size ? payload
                             : payload + ((const fragment_header *)(file.data + position))->size;
}

/* NULL unless a sound fragment starts there. */
static const fragment_header *fragment_at(dk_bytes file, size_t position) {
  if (stated_end(file, position) > DK_MIN(file.size, position + room_in_block(position))) {
    return nullptr;
  }
  const fragment_header *header = (const void *)(file.data + position);
  return header->type >= FULL && header->type <= LAST && header->checksum == checksum_of(header)
             ? header
             : nullptr;
}

static void note_break(dk_journal *journal) {
  journal->broken_at = journal->broken ? journal->broken_at : journal->position;
  journal->broken = true;
}

/* Trusts the fragment's size if that leads to another, and else searches. */
static void skip_damage(dk_journal *journal) {
  const size_t next = skip_padding(stated_end(journal->file, journal->position));
  if (next <= journal->position + room_in_block(journal->position) &&
      (next == journal->file.size || fragment_at(journal->file, next) != nullptr)) {
    journal->position = next;
    return;
  }
  do {
    journal->position++;
  } while (journal->position < journal->file.size &&
           fragment_at(journal->file, journal->position) == nullptr);
}

bool dk_journal_next(dk_journal *journal) {
  bool inside = false;
  while ((journal->position = skip_padding(journal->position)) < journal->file.size) {
    const fragment_header *header = fragment_at(journal->file, journal->position);
    const bool starts = header != nullptr && header->type <= FIRST;
    if (header == nullptr || starts == inside) {
      note_break(journal);
      inside = false;
    }
    if (header == nullptr) {
      skip_damage(journal);
      continue;
    }
    if (starts) {
      journal->went_on = journal->broken;
      journal->record.size = 0;
      inside = true;
    }
    journal->position += sizeof *header + header->size;
    dk_buffer_put(&journal->record, dk_bytes_of(header + 1, inside ? header->size : 0));
    if (inside && (header->type == FULL || header->type == LAST)) {
      journal->sound_bytes = journal->broken ? journal->sound_bytes : journal->position;
      return true;
    }
  }
  return false;
}

void dk_journal_free(dk_journal *journal) {
  dk_buffer_free(&journal->record);
}

static bool touches_blank_sector(dk_bytes file, size_t from, size_t to) {
  static const uint8_t zeros[BLANK_BYTES];
  while (from < to) {
    const size_t end = DK_MIN((from / SECTOR_BYTES + 1) * SECTOR_BYTES, file.size);
    const size_t size = DK_MIN(end - from, BLANK_BYTES);
    if (memcmp(file.data + end - size, zeros, size) == 0) {
      return true;
    }
    from = end;
  }
  return false;
}

dk_journal_state dk_journal_finish(dk_journal *journal) {
  while (dk_journal_next(journal)) {
  }
  if (!journal->broken) {
    return journal->sound_bytes == journal->file.size ? DK_JOURNAL_WHOLE : DK_JOURNAL_TORN;
  }
  const size_t end = stated_end(journal->file, journal->broken_at);
  const bool torn =
      end > journal->file.size || touches_blank_sector(journal->file, journal->broken_at, end);
  return torn && !journal->went_on ? DK_JOURNAL_TORN : DK_JOURNAL_DAMAGED;
}

void dk_journal_append(dk_buffer *file, dk_bytes record) {
  for (bool first = true, last = false; !last; first = false) {
    const size_t padding = skip_padding(file->size) - file->size;
    memset(dk_buffer_extend(file, padding), 0, padding);
    const size_t size = DK_MIN(record.size, room_in_block(file->size) - sizeof(fragment_header));
    last = size == record.size;
    fragment_header *header = dk_buffer_extend(file, sizeof *header + size);
    header->size = (uint16_t)size;
    header->type = first ? (last ? FULL : FIRST) : (last ? LAST : MIDDLE);
    memcpy(header + 1, record.data, size);
    header->checksum = checksum_of(header);
    record = dk_bytes_after(record, size);
  }
}
