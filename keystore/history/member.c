#include "keystore/history/member.h"

void dk_member_put_ids(dk_buffer *out, int64_t member_id, const int64_t *ids, size_t count) {
  dk_buffer_put_varint(out, count);
  for (size_t i = 0; i < count; i++) {
    dk_buffer_put_signed(out, (int64_t)((uint64_t)ids[i] - (uint64_t)member_id));
  }
}

void dk_member_put_body(dk_buffer *out, const dk_member *member) {
  dk_buffer_put_varint(out, member->live_count * 2 + member->deleted);
  dk_buffer_put_varint(out, member->revision);
  dk_buffer_put_sized(out, member->overwritten);
  dk_buffer_put_sized(out, member->seed);
  int64_t base = 0;
  for (size_t i = 0; i < member->count; i++) {
    const dk_version *version = &member->versions[i];
    dk_instant_put(out, version->from, base);
    dk_instant_put(out, version->to, version->from);
    dk_instant_put(out, version->anchor, version->from);
    dk_instant_put(out, version->held_from, version->from);
    dk_instant_put(out, version->held_to, version->from);
    dk_buffer_put_varint(out, version->moved);
    dk_buffer_put_sized(out, version->kept);
    base = version->from;
  }
}

static void read_version(dk_reader *reader, int64_t base, dk_version *version) {
  version->from = dk_instant_read(reader, base);
  version->to = dk_instant_read(reader, version->from);
  version->anchor = dk_instant_read(reader, version->from);
  version->held_from = dk_instant_read(reader, version->from);
  version->held_to = dk_instant_read(reader, version->from);
  version->moved = dk_read_varint(reader);
  version->kept = dk_read_sized(reader);
}

bool dk_member_decode(dk_member *member, int64_t id, dk_bytes entry, dk_arena *arena) {
  *member = (dk_member){.id = id};
  if (entry.size == 0) {
    return true;
  }
  dk_reader reader = dk_reader_of(entry);
  member->count = dk_read_count(&reader);
  member->versions = dk_arena_take(arena, member->count * sizeof *member->versions);
  for (size_t i = 0; i < member->count; i++) {
    member->versions[i].id = (int64_t)((uint64_t)id + (uint64_t)dk_read_signed(&reader));
  }
  const uint64_t header = dk_read_varint(&reader);
  member->live_count = header / 2;
  member->deleted = header % 2;
  member->revision = dk_read_varint(&reader);
  member->overwritten = dk_read_sized(&reader);
  member->seed = dk_read_sized(&reader);
  for (size_t i = 0; i < member->count; i++) {
    read_version(&reader, i == 0 ? 0 : member->versions[i - 1].from, &member->versions[i]);
  }
  return dk_reader_finished(&reader) && member->live_count <= member->count;
}

/* How many begin at or before `time`. */
static size_t count_begun(const dk_version *live, size_t count, int64_t time) {
  size_t low = 0;
  while (low < count) {
    const size_t middle = (low + count) / 2;
    if (live[middle].from <= time) {
      low = middle + 1;
    } else {
      count = middle;
    }
  }
  return low;
}

dk_version *dk_versions_at(dk_version *live, size_t count, int64_t time) {
  const size_t begun = count_begun(live, count, time);
  return begun > 0 && time < live[begun - 1].to ? &live[begun - 1] : nullptr;
}

size_t dk_member_reaching(const dk_member *member, int64_t time) {
  return DK_MAX(count_begun(member->versions, member->live_count, time), 1) - 1;
}

dk_version_row dk_member_row(const dk_member *member, const dk_version *version) {
  dk_version_row row = {.id = member->id,
                        .member_id = member->id,
                        .from = DK_BEGINNING,
                        .to = DK_FOREVER,
                        .inferred = member->live_count == 0,
                        .deleted = dk_member_is_deleted(member),
                        .overwritten = member->overwritten,
                        .kept = member->seed};
  if (version == nullptr && member->live_count > 0) {
    version = &member->versions[member->live_count - 1];
  }
  if (version != nullptr) {
    row.id = version->id;
    row.from = version->from;
    row.to = version->to;
    row.kept = version->kept;
  }
  return row;
}
