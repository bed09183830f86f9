/* Versions that begin before the merge's `since` stay, though the last of them may end otherwise.
 * The rest are built again from the events. Each then takes the smallest id anchored within it. */
#include "keystore/history/derive.h"

#include "base/sort.h"

typedef struct {
  dk_merger *merger;
  dk_merge *merge;
  dk_member before;
  dk_member *after;
  bool has_history;
  size_t settled; /* live versions that cannot change */
  uint64_t *first_rows;
  dk_range *reaches; /* for each version, that which its id had before; empty for none */
} deriving;

static dk_version *last_live(const deriving *work) {
  return work->after->live_count == 0 ? nullptr
                                      : &work->after->versions[work->after->live_count - 1];
}

static void keep_earlier_versions(deriving *work, size_t event_count) {
  const dk_member *before = &work->before;
  size_t kept = before->live_count;
  while (kept > 0 && before->versions[kept - 1].from >= work->merge->since) {
    kept--;
  }
  dk_arena *arena = &work->merger->arena;
  const size_t room = 1 + before->count + event_count + work->merge->row_count;
  work->after->versions = dk_arena_take(arena, room * sizeof(dk_version));
  work->reaches = dk_arena_take(arena, room * sizeof(dk_range));
  work->first_rows = DK_ARENA_NEW(arena, uint64_t, room);
  for (size_t i = 0; i < kept; i++) {
    work->after->versions[i] = before->versions[i];
  }
  work->after->live_count = kept;
  work->settled = kept == 0 ? 0 : kept - 1;
}

/* `follows_row` says that the event before it came with this load too. */
static void observe(deriving *work, dk_event *event, bool follows_row) {
  dk_version *last = last_live(work);
  const int64_t time = event->seen.time;
  const dk_bytes kept =
      dk_overlay_kept(work->merger, last != nullptr ? last->kept : work->after->seed, event->kept,
                      &event->seen.names);
  const bool as_before = event->was != nullptr && dk_bytes_equal(event->was->kept, kept);
  if (last != nullptr &&
      (!work->has_history || (last->to == time && dk_bytes_equal(last->kept, kept)))) {
    event->changed |= work->has_history && !as_before && !follows_row;
    return;
  }
  event->changed |= work->has_history && !(as_before && event->was->from == time);
  work->first_rows[work->after->live_count] = event->row != nullptr ? event->row->number : 0;
  work->after->versions[work->after->live_count++] = (dk_version){.from = time, .kept = kept};
}

/* An observation that states no end leaves an earlier one's in force. */
static int64_t end_after(const dk_observation *seen, int64_t earlier_end) {
  if (seen->end != DK_UNSTATED) {
    return seen->end;
  }
  return !seen->deleted && earlier_end > seen->time ? earlier_end : DK_FOREVER;
}

static void build_versions(deriving *work, dk_event *events, size_t count) {
  int64_t end = DK_FOREVER;
  for (size_t i = count; i-- > 0;) {
    dk_event *event = &events[i];
    const int64_t time = event->seen.time;
    const int64_t next = i == 0 ? DK_FOREVER : events[i - 1].seen.time;
    const bool follows_row = i + 1 < count && events[i + 1].row != nullptr;
    end = end_after(&event->seen, end);
    if (time >= work->merge->since && !event->seen.deleted) {
      observe(work, event, follows_row);
    }
    dk_version *last = last_live(work);
    if (next < work->merge->since || last == nullptr) {
      continue;
    }
    if (event->seen.deleted) {
      const bool ends_a_row = event->is_new && follows_row && last->to == time;
      event->changed |= work->has_history && (event->was != nullptr || ends_a_row);
      last->to = DK_MIN(last->to, time);
    } else {
      last->to = DK_MIN(DK_MIN(next, end), dk_full_load_after(work->merger->times, time));
    }
  }
}

static void displace(deriving *work, const dk_version *version, dk_range reach) {
  dk_version *displaced = &work->after->versions[work->after->count];
  work->reaches[work->after->count++] = reach;
  *displaced = *version;
  if (version->anchor != DK_BEGINNING) {
    displaced->from = displaced->to = version->anchor;
  }
}

/* Offers an id to the version that holds its anchor. `owners` has, for each version that is not
 * settled, the one whose id it has taken so far. */
static void offer(deriving *work, const dk_version **owners, const dk_version *candidate,
                  dk_range reach) {
  dk_member *after = work->after;
  dk_version *open = after->versions + work->settled;
  const size_t open_count = after->live_count - work->settled;
  const dk_version *holder = !work->has_history && open_count > 0
                                 ? open
                                 : dk_versions_at(open, open_count, candidate->anchor);
  const dk_version **owner = holder == nullptr ? nullptr : &owners[holder - open];
  if (owner == nullptr || (*owner != nullptr && (*owner)->id < candidate->id)) {
    displace(work, candidate, reach);
    return;
  }
  dk_range *place = &work->reaches[holder - after->versions];
  if (*owner != nullptr) {
    displace(work, *owner, *place);
  }
  *owner = candidate;
  *place = reach;
}

static const dk_range NOWHERE = {DK_FOREVER, DK_BEGINNING};
static const dk_range EVERYWHERE = {DK_BEGINNING, DK_FOREVER};

/* While a member has no live version, all its facts get its own id. */
static dk_range reach_of(const dk_member *member, size_t position) {
  if (position < member->live_count) {
    return dk_member_reach(member, position);
  }
  return member->live_count == 0 && member->versions[position].id == member->id ? EVERYWHERE
                                                                                : NOWHERE;
}

/* The member's ids, sorted, for has_id. */
static const dk_sort_item *sorted_ids(const dk_member *member, dk_arena *arena) {
  dk_sort_item *ids = DK_ARENA_NEW(arena, dk_sort_item, member->count);
  for (size_t i = 0; i < member->count; i++) {
    ids[i].key = dk_sort_key(member->versions[i].id);
  }
  dk_sort(ids, member->count);
  return ids;
}

static int by_key(const void *a, const void *b) {
  const uint64_t first = ((const dk_sort_item *)a)->key;
  const uint64_t second = ((const dk_sort_item *)b)->key;
  return (first > second) - (first < second);
}

static bool has_id(const dk_sort_item *ids, size_t count, int64_t id) {
  return bsearch(&(dk_sort_item){dk_sort_key(id)}, ids, count, sizeof *ids, by_key) != nullptr;
}

/* Returns whether the member's own id is among them. */
static bool offer_imported(deriving *work, const dk_version **owners) {
  const dk_merge *merge = work->merge;
  const dk_sort_item *ids = sorted_ids(&work->before, &work->merger->arena);
  bool has_own = false;
  for (size_t i = 0; i < merge->row_count; i++) {
    const dk_load_row *row = merge->rows[i];
    if (row->kind == DK_ROW_INFERRED || has_id(ids, work->before.count, row->id)) {
      continue;
    }
    const bool empty = row->kind == DK_ROW_EMPTY;
    dk_version *version = DK_ARENA_NEW(&work->merger->arena, dk_version, 1);
    *version = (dk_version){.id = row->id,
                            .anchor = empty ? DK_BEGINNING : row->time,
                            .from = row->time,
                            .to = row->time,
                            .held_from = DK_FOREVER,
                            .held_to = DK_BEGINNING,
                            .kept = row->kept};
    /* The warehouse's facts have it for the row's own interval. */
    const dk_range held = {row->time, dk_instant_is_finite(row->end) ? row->end : row->time + 1};
    offer(work, owners, version, empty ? NOWHERE : held);
    has_own |= row->id == work->after->id;
  }
  return has_own;
}

static void take_id(dk_version *version, const dk_version *owner) {
  version->id = owner->id;
  version->anchor = owner->anchor;
  version->held_from = owner->held_from;
  version->held_to = owner->held_to;
  version->moved = owner->moved;
}

static void assign_ids(deriving *work) {
  const dk_member *before = &work->before;
  dk_member *after = work->after;
  const dk_version **owners =
      DK_ARENA_NEW(&work->merger->arena, const dk_version *, after->live_count - work->settled);
  after->count = after->live_count;
  for (size_t i = work->settled; i < before->count; i++) {
    offer(work, owners, &before->versions[i], reach_of(before, i));
  }
  const bool has_ids = work->merge->row_count > 0 && work->merge->rows[0]->id != DK_NO_ID;
  bool own_id_is_free = !(has_ids && offer_imported(work, owners)) && before->count == 0;
  for (size_t i = work->settled; i < after->live_count; i++) {
    dk_version *version = &after->versions[i];
    if (owners[i - work->settled] != nullptr) {
      take_id(version, owners[i - work->settled]);
      continue;
    }
    take_id(version, &(dk_version){own_id_is_free ? after->id : DK_NO_ID, version->from,
                                   .held_from = DK_FOREVER, .held_to = DK_BEGINNING});
    work->reaches[i] = own_id_is_free && !work->merge->is_new ? EVERYWHERE : NOWHERE;
    own_id_is_free = false;
  }
}

static void note_moves(const deriving *work) {
  for (size_t i = work->settled; i < work->after->count; i++) {
    dk_version *version = &work->after->versions[i];
    const dk_range was = work->reaches[i];
    const dk_range is = reach_of(work->after, i);
    if (was.from < was.to && (was.from < is.from || was.to > is.to)) {
      version->moved = work->merger->revision;
    }
    version->held_from = DK_MIN(version->held_from, DK_MIN(was.from, is.from));
    version->held_to = DK_MAX(version->held_to, DK_MAX(was.to, is.to));
  }
}

static bool versions_differ(const deriving *work) {
  const dk_member *before = &work->before;
  const dk_member *after = work->after;
  bool differ = before->count != after->count || before->live_count != after->live_count ||
                before->deleted != after->deleted;
  for (size_t i = work->settled; !differ && i < after->live_count; i++) {
    const dk_version *a = &before->versions[i];
    const dk_version *b = &after->versions[i];
    differ =
        a->id != b->id || a->from != b->from || a->to != b->to || !dk_bytes_equal(a->kept, b->kept);
  }
  return differ;
}

/* A new member's first row counts as having made it, and no more. */
static uint64_t count_changed_rows(const deriving *work, dk_event *events, size_t count) {
  size_t rows = 0;
  size_t changed = 0;
  dk_event *earliest = nullptr;
  for (size_t i = 0; i < count; i++) {
    if (events[i].row != nullptr) {
      const bool decides = rows++ == 0 && (!work->has_history || work->after->live_count == 0) &&
                           dk_member_is_deleted(&work->before) != dk_member_is_deleted(work->after);
      earliest = &events[i];
      earliest->changed |= decides;
      changed += earliest->changed;
    }
  }
  if (earliest != nullptr && work->merge->is_new) {
    return changed - earliest->changed;
  }
  return changed == 0 && work->before.live_count == 0 && work->after->live_count > 0 ? 1 : changed;
}

void dk_derive_versions(dk_merger *merger, dk_merge *merge, dk_event *events, size_t count) {
  deriving work = {merger, merge, merge->member, &merge->member,
                   dk_dimension_has_history(merger->definition)};
  keep_earlier_versions(&work, count);
  build_versions(&work, events, count);
  merge->member.deleted = merge->member.live_count == 0 && (count > 0 || work.before.deleted);
  assign_ids(&work);
  note_moves(&work);
  merge->first_rows = work.first_rows;
  merge->changed |= versions_differ(&work);
  merge->changed_rows = count_changed_rows(&work, events, count);
  if (merge->changed) {
    merge->member.revision = merger->revision;
  }
}
