#include "keystore/history/chunk.h"

/* The versions of a member share its overwritten values. */
static void add_row(dk_chunk_builder *builder, dk_version_row row, bool is_first) {
  dk_version_row *added = DK_BUFFER_PUSH(&builder->rows, dk_version_row);
  *added = row;
  added->kept = dk_arena_copy(&builder->arena, row.kept);
  added->overwritten =
      is_first ? dk_arena_copy(&builder->arena, row.overwritten) : added[-1].overwritten;
  builder->value_bytes += row.kept.size + (is_first ? row.overwritten.size : 0);
}

bool dk_chunk_builder_add(dk_chunk_builder *builder, int64_t id, dk_bytes entry) {
  dk_member member;
  if (!builder->with_values) {
    dk_arena_reset(&builder->arena);
  }
  if (!dk_member_decode(&member, id, entry, &builder->arena)) {
    return false;
  }
  const size_t count = DK_MAX(member.live_count, 1);
  builder->span_counts[dk_chunk_place(id)] = (uint32_t)count;
  for (size_t i = 0; i < count; i++) {
    const dk_version_row row =
        dk_member_row(&member, member.live_count == 0 ? nullptr : &member.versions[i]);
    *DK_BUFFER_PUSH(&builder->spans, dk_span) = (dk_span){row.from, row.to, row.id};
    if (builder->with_values) {
      add_row(builder, row, i == 0);
    }
  }
  return true;
}

size_t dk_chunk_builder_bytes(const dk_chunk_builder *builder) {
  return sizeof(dk_chunk) + builder->spans.size + builder->rows.size + builder->value_bytes;
}

static dk_bytes copy_values(dk_bytes values, uint8_t **out) {
  const dk_bytes copy = dk_bytes_of(*out, values.size);
  *out = mempcpy(*out, values.data, values.size);
  return copy;
}

static void copy_rows(const dk_chunk_builder *builder, dk_version_row *rows) {
  const dk_version_row *added = DK_BUFFER_ITEMS(&builder->rows, dk_version_row);
  const size_t count = DK_BUFFER_COUNT(&builder->rows, dk_version_row);
  uint8_t *values = (uint8_t *)(rows + count);
  for (size_t i = 0; i < count; i++) {
    const bool is_first = i == 0 || added[i].member_id != added[i - 1].member_id;
    rows[i] = added[i];
    rows[i].kept = copy_values(added[i].kept, &values);
    rows[i].overwritten =
        is_first ? copy_values(added[i].overwritten, &values) : rows[i - 1].overwritten;
  }
}

dk_chunk *dk_chunk_build(const dk_chunk_builder *builder) {
  dk_chunk *chunk = dk_reallocate(nullptr, dk_chunk_builder_bytes(builder));
  *chunk = (dk_chunk){.bytes = dk_chunk_builder_bytes(builder)};
  for (size_t place = 0; place < DK_CHUNK_IDS; place++) {
    chunk->first[place + 1] = chunk->first[place] + builder->span_counts[place];
  }
  if (builder->spans.size > 0) {
    memcpy(chunk->spans, builder->spans.data, builder->spans.size);
  }
  if (builder->with_values) {
    dk_version_row *rows = (dk_version_row *)(chunk->spans + chunk->first[DK_CHUNK_IDS]);
    copy_rows(builder, rows);
    chunk->rows = rows;
  }
  return chunk;
}

void dk_chunk_builder_clear(dk_chunk_builder *builder) {
  memset(builder->span_counts, 0, sizeof builder->span_counts);
  builder->spans.size = builder->rows.size = builder->value_bytes = 0;
  dk_arena_reset(&builder->arena);
}

void dk_chunk_builder_free(dk_chunk_builder *builder) {
  dk_buffer_free(&builder->spans);
  dk_buffer_free(&builder->rows);
  dk_arena_free(&builder->arena);
}
