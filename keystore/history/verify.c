#include "keystore/history/verify.h"

#include "keystore/codec/packed.h"
#include "keystore/dimension/dimension.h"
#include "keystore/history/member.h"
#include "keystore/history/observations.h"
#include "keystore/history/slot_round.h"
#include "keystore/history/slots.h"

#include <inttypes.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

typedef struct {
  const dk_attributes *attributes;
  const dk_load_times *times;
  dk_ledger ledger;
  uint64_t entries[2]; /* of each series, that belong to members */
  /* A sum over pairs of version and member: slots add theirs, and entries take them away. */
  uint64_t balance;
} verifying;

static uint64_t hash_pair(int64_t id, int64_t member_id) {
  const int64_t pair[] = {id, member_id};
  return XXH3_64bits(pair, sizeof pair);
}

static bool can_read(const verifying *work, dk_bytes packed) {
  dk_value values[DK_MAX_ATTRIBUTES];
  return dk_packed_read(packed, work->attributes->fields, values, work->attributes->count);
}

/* Each check gives what is wrong, or NULL. */
static const char *check_versions(verifying *work, const dk_member *member) {
  size_t own = 0;
  for (size_t i = 0; i < member->count; i++) {
    const dk_version *version = &member->versions[i];
    const bool in_order = i >= member->live_count ? version->from == version->to
                                                  : version->from < version->to &&
                                                        (i == 0 || version[-1].to <= version->from);
    if (!in_order) {
      return "its versions overlap";
    }
    if (!can_read(work, version->kept)) {
      return "the attributes of a version cannot be read";
    }
    own += version->id == member->id;
    work->balance -= version->id == member->id ? 0 : hash_pair(version->id, member->id);
  }
  return own == (member->count > 0) ? nullptr : "its id is not that of exactly one version";
}

static const char *check_observations(const verifying *work, const dk_member *member,
                                      dk_bytes entry) {
  dk_observation_reader observations = dk_observations_of(entry, work->times);
  bool present = false;
  for (int64_t later = work->ledger.latest + 1; dk_observations_next(&observations);) {
    const dk_observation *seen = &observations.current;
    if (seen->time >= later) {
      return "its observations are out of order";
    }
    if (!seen->deleted && !dk_member_is_live_at(member, seen->time)) {
      return "an observation lies in none of its versions";
    }
    present |= !seen->deleted;
    later = seen->time;
  }
  if (observations.reader.failed) {
    return "its observations cannot be read";
  }
  return present == (member->live_count > 0) ? nullptr : "its observations are missing";
}

static const char *check_member(verifying *work, int64_t id, dk_bytes entry, dk_bytes observations,
                                dk_arena *arena) {
  dk_member member;
  if (!dk_member_decode(&member, id, entry, arena) || !can_read(work, member.overwritten) ||
      !can_read(work, member.seed)) {
    return "its entry cannot be read";
  }
  if (member.revision > work->ledger.revision) {
    return "it is newer than its dimension";
  }
  work->entries[DK_SERIES_MEMBERS] += entry.size > 0;
  work->entries[DK_SERIES_OBSERVATIONS] += observations.size > 0;
  const char *fault = check_versions(work, &member);
  return fault != nullptr ? fault : check_observations(work, &member, observations);
}

const char *dk_history_member_fault(const dk_entry *dimension, const dk_ledger *ledger,
                                    const dk_load_times *times, int64_t id, dk_bytes entry,
                                    dk_bytes observations, dk_arena *arena) {
  verifying work = {&dk_dimension_of(dimension)->attributes, times, *ledger};
  return check_member(&work, id, entry, observations, arena);
}

static dk_status check_round(verifying *work, dk_slot_round *round, dk_error *error) {
  const dk_bytes *observations = nullptr;
  DK_TRY(dk_slot_round_next(round, error));
  DK_TRY(dk_slot_round_read(round, DK_SERIES_OBSERVATIONS, &observations, error));
  for (size_t i = 0; i < round->count; i++) {
    const dk_slot *slot = &round->slots[i];
    work->balance +=
        slot->kind == DK_SLOT_VERSION ? hash_pair(slot->id, dk_slot_member_id(slot)) : 0;
    const char *fault =
        slot->kind != DK_SLOT_MEMBER
            ? nullptr
            : check_member(work, slot->id, round->entries[i], observations[i], &round->arena);
    if (fault != nullptr) {
      DK_AUTO_FREE char *what = dk_format("member %" PRId64 ": %s", slot->id, fault);
      return dk_db_damaged(round->cursor->db, what, error);
    }
  }
  return DK_OK;
}

static dk_status check_no_strays(const verifying *work, dk_page_walk walk, dk_error *error) {
  uint64_t entries = 0;
  DK_TRY(dk_page_walk_seek(&walk, INT64_MIN, error));
  for (; walk.valid; entries++) {
    DK_TRY(dk_page_walk_next(&walk, error));
  }
  return entries == work->entries[walk.series]
             ? DK_OK
             : dk_db_damaged(walk.cursor->db, "there is history for ids that are no members",
                             error);
}

dk_status dk_history_verify(dk_cursor *view, dk_entry *dimension, dk_error *error) {
  DK_AUTO_LOAD_TIMES times = {};
  verifying work = {&dk_dimension_of(dimension)->attributes, &times};
  DK_TRY(dk_ledger_read(view, dimension->number, &work.ledger, error));
  DK_TRY(dk_load_times_read(&times, view, dimension->number, error));
  DK_AUTO_SLOT_ROUND round = {view, dimension->number, DK_LOWEST_ID};
  while (round.next_id != DK_NO_ID) {
    DK_TRY(check_round(&work, &round, error));
  }
  if (work.balance != 0) {
    return dk_db_damaged(view->db, "the ids of versions do not agree with their members", error);
  }
  DK_TRY(check_no_strays(&work, (dk_page_walk){view, dimension->number, DK_SERIES_MEMBERS}, error));
  return check_no_strays(&work, (dk_page_walk){view, dimension->number, DK_SERIES_OBSERVATIONS},
                         error);
}
