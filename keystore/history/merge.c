#include "keystore/history/merge.h"

#include "keystore/history/derive.h"

/* The walk goes from the newest observation back. */
typedef struct {
  dk_merger *merger;
  dk_merge *merge;
  dk_error *error;
  dk_observation_reader stored;
  bool has_stored; /* `stored.current` is still to be taken */
  int64_t last_end;
  dk_bytes overwritten_before;
  dk_attribute_set named_later;
  dk_attribute_set named_later_before; /* by stored observations alone */
} merging;

void dk_merger_free(dk_merger *merger) {
  dk_arena_free(&merger->arena);
  dk_buffer_free(&merger->events);
}

static dk_bytes overlay_overwritten(dk_merger *merger, dk_bytes base, dk_bytes top,
                                    dk_attribute_set names) {
  const dk_attributes *attributes = &merger->definition->attributes;
  return dk_values_overlay(attributes, &attributes->overwritten, base, top, &names, &merger->arena,
                           &merger->damaged);
}

static bool rows_agree(const dk_load_row *a, const dk_load_row *b) {
  return a->kind == b->kind && a->end == b->end && dk_bytes_equal(a->kept, b->kept) &&
         dk_bytes_equal(a->overwritten, b->overwritten);
}

/* `earlier` is another row, or what is stored, with number 0. */
static dk_status refuse(const merging *work, const dk_load_row *row, const dk_load_row *earlier) {
  const dk_dimension *definition = work->merger->definition;
  DK_AUTO_BUFFER text = {};
  dk_key_format(&definition->key, row->key, &text);
  dk_buffer_printf(&text, earlier->number == 0 ? " was already loaded for "
                                               : " has two different rows for ");
  dk_timestamp_format(row->time, &text);
  dk_buffer_printf(&text, ", and in the earlier row ");
  if (row->kind != earlier->kind) {
    dk_buffer_printf(&text, "it is %s", earlier->kind == DK_ROW_DELETED ? "deleted" : "present");
  } else if (!dk_bytes_equal(row->kept, earlier->kept)) {
    dk_values_describe_difference(&definition->attributes, earlier->kept, row->kept, &text);
  } else if (!dk_bytes_equal(row->overwritten, earlier->overwritten)) {
    dk_values_describe_difference(&definition->attributes, earlier->overwritten, row->overwritten,
                                  &text);
  } else {
    dk_buffer_printf(&text, "it has another end");
  }
  dk_error_set(work->error, DK_CONFLICT, "key %s%s", dk_buffer_string(&text),
               earlier->number == 0 ? ": to replace that, send this as a correction (--correct)"
                                    : "");
  work->error->row = row->number;
  return DK_CONFLICT;
}

static dk_event *push_event(merging *work, const dk_observation *seen) {
  dk_event *event = DK_BUFFER_PUSH(&work->merger->events, dk_event);
  const dk_member *member = &work->merge->member;
  event->seen = *seen;
  event->was = dk_versions_at(member->versions, member->live_count, seen->time);
  event->kept = event->was != nullptr ? event->was->kept : (dk_bytes){};
  event->row = nullptr;
  event->is_new = event->changed = false;
  return event;
}

static dk_event *take_stored(merging *work) {
  return push_event(work, &work->stored.current);
}

static void pass_stored(merging *work) {
  work->named_later_before = dk_set_union(work->named_later_before, work->stored.current.names);
  work->has_stored = dk_observations_next(&work->stored);
}

static void take_stored_after(merging *work, int64_t time) {
  for (; work->has_stored && work->stored.current.time > time; pass_stored(work)) {
    work->named_later = dk_set_union(work->named_later, take_stored(work)->seen.names);
  }
}

/* The row as it would be if it agreed with the observation that is stored for its instant. An
 * overwritten value that a later observation has replaced is no longer known. */
static dk_load_row as_stored(merging *work, const dk_load_row *row, const dk_event *event) {
  const dk_attribute_set both = dk_set_shared(event->seen.names, work->merger->names);
  dk_load_row stored = *row;
  stored.number = 0;
  stored.kind = event->seen.deleted ? DK_ROW_DELETED : DK_ROW_PRESENT;
  if (row->kind == DK_ROW_PRESENT) {
    stored.kept = dk_overlay_kept(work->merger, row->kept, event->kept, &both);
    stored.overwritten =
        overlay_overwritten(work->merger, row->overwritten, work->overwritten_before,
                            dk_set_without(both, work->named_later_before));
    if (dk_instant_is_finite(row->end) && dk_instant_is_finite(event->seen.end)) {
      stored.end = event->seen.end;
    }
  }
  return stored;
}

/* A source first shows a row without an end and later with one, so a finite end wins. */
static void set_end(merging *work, dk_event *event, int64_t end) {
  const int64_t before = event->seen.end;
  if (end == DK_UNSTATED ||
      (end == DK_FOREVER && dk_instant_is_finite(before) && !work->merger->correct)) {
    return;
  }
  event->seen.end = end;
  work->last_end = end != DK_FOREVER ? DK_MAX(work->last_end, end) : work->last_end;
  event->changed |= end != before && (dk_instant_is_finite(before) ||
                                      (event->was != nullptr && event->was->to > end));
}

static void apply_row(merging *work, dk_event *event, const dk_load_row *row) {
  dk_merger *merger = work->merger;
  dk_member *member = &work->merge->member;
  event->row = row;
  if (row->kind == DK_ROW_DELETED) {
    /* What a corrected row overwrote cannot be put back, so those values stand. */
    const dk_attribute_set names =
        dk_set_shared(event->seen.names, merger->definition->attributes.overwritten);
    event->seen = (dk_observation){row->time, DK_UNSTATED, true, names};
    work->named_later = dk_set_union(work->named_later, names);
    return;
  }
  event->seen.deleted = false;
  event->seen.names = dk_set_union(event->seen.names, merger->names);
  event->kept = dk_overlay_kept(merger, event->kept, row->kept, &merger->names);
  set_end(work, event, row->end);
  const dk_bytes overwritten =
      overlay_overwritten(merger, member->overwritten, row->overwritten,
                          dk_set_without(merger->names, work->named_later));
  event->changed |= !dk_bytes_equal(overwritten, member->overwritten);
  member->overwritten = overwritten;
  work->named_later = dk_set_union(work->named_later, event->seen.names);
}

static dk_status take_row(merging *work, const dk_load_row *row) {
  take_stored_after(work, row->time);
  if (!work->has_stored || work->stored.current.time != row->time) {
    dk_event *event = push_event(work, &(dk_observation){row->time, DK_UNSTATED});
    event->is_new = true;
    apply_row(work, event, row);
    return DK_OK;
  }
  dk_event *event = take_stored(work);
  if (!work->merger->correct) {
    const dk_load_row stored = as_stored(work, row, event);
    DK_TRY(rows_agree(row, &stored) ? DK_OK : refuse(work, row, &stored));
  }
  pass_stored(work);
  apply_row(work, event, row);
  return DK_OK;
}

/* For an imported row of a member that no load has filled in. */
static void seed(merging *work, const dk_load_row *row) {
  dk_merger *merger = work->merger;
  dk_member *member = &work->merge->member;
  if (member->count > 0) {
    return;
  }
  const dk_bytes kept = row->kind == DK_ROW_INFERRED
                            ? dk_overlay_kept(merger, member->seed, row->kept, &merger->names)
                            : member->seed;
  work->merge->changed |= !dk_bytes_equal(kept, member->seed) || row->never_lived > member->deleted;
  member->seed = kept;
  member->deleted |= row->never_lived;
  member->overwritten =
      overlay_overwritten(merger, member->overwritten, row->overwritten, merger->names);
}

static dk_status take_rows(merging *work) {
  dk_merge *merge = work->merge;
  const dk_load_row *later = nullptr;
  for (size_t i = merge->row_count; i-- > 0;) {
    const dk_load_row *row = merge->rows[i];
    if (row->kind == DK_ROW_INFERRED || row->never_lived) {
      seed(work, row);
    } else if (row->kind == DK_ROW_EMPTY) {
      continue;
    } else if (later != nullptr && later->time == row->time) {
      DK_TRY(rows_agree(row, later) ? DK_OK : refuse(work, later, row));
    } else {
      DK_TRY(take_row(work, row));
      later = row;
    }
  }
  merge->since = later != nullptr ? later->time : merge->since;
  return DK_OK;
}

/* Two older ones, so that the rest can be copied unread; more while one of the rest may have an end
 * that is still in force. */
static void take_earlier(merging *work) {
  take_stored_after(work, work->merge->since - 1);
  bool end_is_known = false;
  for (size_t taken = 1; work->has_stored; taken++) {
    const dk_observation *seen = &take_stored(work)->seen;
    end_is_known |= seen->deleted || seen->end != DK_UNSTATED ||
                    (taken == 1 && seen->time >= work->stored.last_end);
    work->has_stored = (taken < 2 || !end_is_known) && dk_observations_next(&work->stored);
  }
}

static void put_observations(merging *work, const dk_event *events, size_t count, dk_buffer *out) {
  dk_observation_writer writer = dk_observations_begin(out, work->merger->times, work->last_end);
  for (size_t i = 0; i < count; i++) {
    dk_observations_add(&writer, &events[i].seen);
  }
  dk_observations_finish(&writer, &work->stored);
}

dk_status dk_merge_member(dk_merger *merger, dk_merge *merge, dk_buffer *observations,
                          dk_error *error) {
  merging work = {merger, merge, error, dk_observations_of(merge->observations, merger->times),
                  .overwritten_before = merge->member.overwritten};
  work.has_stored = dk_observations_next(&work.stored);
  work.last_end = work.stored.last_end;
  merger->events.size = 0;
  merge->since = merge->row_count > 0 ? DK_FOREVER : merge->since;
  DK_TRY(take_rows(&work));
  take_earlier(&work);
  dk_event *events = DK_BUFFER_ITEMS(&merger->events, dk_event);
  const size_t count = DK_BUFFER_COUNT(&merger->events, dk_event);
  if (merge->row_count > 0 && count > 0) {
    put_observations(&work, events, count, observations);
  }
  merger->damaged |= work.stored.reader.failed;
  merge->changed |= !dk_bytes_equal(merge->member.overwritten, work.overwritten_before);
  dk_derive_versions(merger, merge, events, count);
  return DK_OK;
}
