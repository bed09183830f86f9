#include "keystore/history/chunk.h"

static size_t span_count(const dk_member *member, dk_bytes entry) {
  return entry.size == 0 ? 0 : DK_MAX(member->live_count, 1);
}

/* The entry is copied whole, and the values move with it. */
static dk_bytes moved(dk_bytes values, dk_bytes entry, const uint8_t *copy) {
  return dk_bytes_of(values.size == 0 ? copy : copy + (values.data - entry.data), values.size);
}

static void fill(dk_chunk *chunk, const dk_member *members, const dk_bytes *entries,
                 dk_version_row *rows, uint8_t *values) {
  for (size_t place = 0; place < DK_CHUNK_IDS; place++) {
    const dk_member *member = &members[place];
    const dk_bytes entry = entries[place];
    for (size_t i = 0; i < span_count(member, entry); i++) {
      dk_version_row row =
          dk_member_row(member, member->live_count == 0 ? nullptr : &member->versions[i]);
      chunk->spans[chunk->first[place] + i] = (dk_span){row.from, row.to, row.id};
      if (rows != nullptr) {
        row.overwritten = moved(row.overwritten, entry, values);
        row.kept = moved(row.kept, entry, values);
        rows[chunk->first[place] + i] = row;
      }
    }
    if (rows != nullptr && entry.size > 0) {
      values = mempcpy(values, entry.data, entry.size);
    }
  }
}

dk_chunk *dk_chunk_build(int64_t number, const dk_bytes *entries, bool with_values,
                         dk_arena *scratch) {
  dk_member members[DK_CHUNK_IDS];
  dk_chunk head = {};
  size_t value_bytes = 0;
  for (size_t place = 0; place < DK_CHUNK_IDS; place++) {
    if (!dk_member_decode(&members[place], number * DK_CHUNK_IDS + (int64_t)place, entries[place],
                          scratch)) {
      return nullptr;
    }
    head.first[place + 1] =
        head.first[place] + (uint32_t)span_count(&members[place], entries[place]);
    value_bytes += entries[place].size;
  }
  const size_t spans = head.first[DK_CHUNK_IDS];
  head.bytes = sizeof head + spans * sizeof(dk_span) +
               (with_values ? spans * sizeof(dk_version_row) + value_bytes : 0);
  dk_chunk *chunk = dk_reallocate(nullptr, head.bytes);
  *chunk = head;
  dk_version_row *rows = with_values ? (dk_version_row *)(chunk->spans + spans) : nullptr;
  chunk->rows = rows;
  fill(chunk, members, entries, rows, with_values ? (uint8_t *)(rows + spans) : nullptr);
  return chunk;
}
