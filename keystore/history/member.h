/* What a member is and has been: all that lookups and exports read. It is derived from the member's
 * observations whenever they change. docs/format.md gives the encoding. */
#pragma once

#include "base/arena.h"
#include "keystore/counter.h"
#include "keystore/history/instant.h"

/* Stands for the id of a member that has still to draw one. */
constexpr int64_t DK_OWN_ID = DK_NO_ID + 1;

typedef struct {
  int64_t id;     /* DK_NO_ID until it is drawn */
  int64_t anchor; /* the time of the observation that drew the id; DK_BEGINNING for none */
  int64_t from;
  int64_t to;
  /* Facts of any time in this range may have been given the id. */
  int64_t held_from;
  int64_t held_to;
  uint64_t moved; /* the last revision that took a range from the id, or 0 */
  dk_bytes kept;
} dk_version;

/* Zeroed but for `id`, it is inferred, as every member without an entry is. */
typedef struct {
  int64_t id;
  uint64_t revision; /* the last that changed it */
  bool deleted;      /* for one without a live version */
  dk_bytes overwritten;
  dk_bytes seed; /* the kept values before any observation */
  /* The live ones in order of time, then the displaced, whose intervals are empty. */
  dk_version *versions;
  size_t live_count;
  size_t count;
} dk_member;

/* Borrows from `entry`, which is empty for a member that has none. False if it is damaged. */
[[nodiscard]] bool dk_member_decode(dk_member *member, int64_t id, dk_bytes entry, dk_arena *arena);

/* An entry is its versions' ids and then its body, so that the ids may be drawn last. */
void dk_member_put_ids(dk_buffer *out, int64_t member_id, const int64_t *ids, size_t count);
void dk_member_put_body(dk_buffer *out, const dk_member *member);

static inline bool dk_member_is_deleted(const dk_member *member) {
  return member->live_count == 0 ? member->deleted
                                 : member->versions[member->live_count - 1].to != DK_FOREVER;
}

/* The version whose interval holds `time`, or NULL. */
dk_version *dk_versions_at(dk_version *live, size_t count, int64_t time);

static inline bool dk_member_is_live_at(const dk_member *member, int64_t time) {
  return dk_versions_at(member->versions, member->live_count, time) != nullptr;
}

typedef struct {
  int64_t from;
  int64_t to;
} dk_range;

/* The times of the facts that get a live version: its own, and the gap after it. The first version
 * also has all time before it. */
static inline dk_range dk_member_reach(const dk_member *member, size_t position) {
  return (dk_range){position == 0 ? DK_BEGINNING : member->versions[position].from,
                    position + 1 == member->live_count ? DK_FOREVER
                                                       : member->versions[position + 1].from};
}

/* The position of the live version that reaches `time`; 0 if there is none. */
size_t dk_member_reaching(const dk_member *member, int64_t time);

/* A version, or an inferred member, as a lookup or an export shows it. */
typedef struct {
  int64_t id;
  int64_t member_id;
  int64_t from; /* DK_BEGINNING for an inferred member */
  int64_t to;
  bool inferred;
  bool deleted;
  dk_bytes overwritten;
  dk_bytes kept;
} dk_version_row;

/* `version` is one of the member's, or NULL for its latest. */
dk_version_row dk_member_row(const dk_member *member, const dk_version *version);
