#include "keystore/history/revision.h"

#include "base/sort.h"
#include "keystore/dimension/rewrite.h"
#include "keystore/history/slots.h"
#include "keystore/history/timelines.h"

/* A part of `bytes`. */
typedef struct {
  size_t start;
  size_t size;
} extent;

typedef struct {
  dk_bytes new_key; /* `data` is NULL for a member that exists */
  size_t ids;       /* where its own id lies in `ids`; those of its versions follow */
  size_t version_count;
  bool writes_member;
  bool writes_observations;
  extent body;
  extent observations;
} change;

dk_status dk_revision_rehearse(dk_revision *revision, dk_keystore *keystore, dk_entry *dimension,
                               const dk_dimension *definition, dk_arena *arena, dk_error *error) {
  revision->dimension = dimension;
  revision->arena = arena;
  revision->error = error;
  revision->cursor = dk_cursor_open(keystore->db);
  if (dimension != nullptr) {
    /* After the cursor, so that it knows every attribute in its view. */
    definition = dk_dimension_of(dimension);
    revision->members = (dk_pages){dimension->number, DK_SERIES_MEMBERS, arena};
    revision->observations = (dk_pages){dimension->number, DK_SERIES_OBSERVATIONS, arena};
    DK_TRY(dk_ledger_read(&revision->cursor, dimension->number, &revision->ledger, error));
    DK_TRY(
        dk_load_times_read_recent(&revision->times, &revision->cursor, dimension->number, error));
  }
  revision->merger = (dk_merger){definition, &revision->times, ++revision->ledger.revision};
  return DK_OK;
}

dk_status dk_revision_open(dk_revision *revision, dk_mutation *mutation, uint32_t entry_number,
                           uint64_t importer) {
  dk_entry *dimension = nullptr;
  DK_TRY(dk_catalog_resolve(mutation, entry_number, &dk_dimension_kind, &dimension));
  if (dimension->counter.pending.importer != importer) {
    return importer == 0
               ? dk_fail(mutation->error, DK_UNAVAILABLE,
                         "an import has not ended; if it was cut short, run it again, or `dimkey "
                         "thaw %s`",
                         dimension->name)
               : dk_fail(mutation->error, DK_CONFLICT,
                         "another import, or a thaw, has taken over from this one");
  }
  DK_TRY(dk_transaction_settle(&mutation->transaction, mutation->error));
  return dk_revision_rehearse(revision, mutation->keystore, dimension, nullptr, mutation->arena,
                              mutation->error);
}

void dk_revision_close(dk_revision *revision) {
  dk_cursor_close(&revision->cursor);
  dk_merger_free(&revision->merger);
  dk_pages_free(&revision->members);
  dk_pages_free(&revision->observations);
  dk_load_times_free(&revision->times);
  dk_buffer *buffers[] = {&revision->changes, &revision->bytes, &revision->ids, &revision->draws,
                          &revision->slots};
  for (size_t i = 0; i < DK_LENGTH(buffers); i++) {
    dk_buffer_free(buffers[i]);
  }
}

dk_status dk_revision_read(dk_revision *revision, const int64_t *ids, size_t count) {
  revision->member_entries = dk_arena_take(revision->arena, count * sizeof(dk_bytes));
  revision->observation_entries = dk_arena_take(revision->arena, count * sizeof(dk_bytes));
  DK_TRY(dk_pages_read(&revision->members, &revision->cursor, ids, count, revision->member_entries,
                       revision->error));
  return dk_pages_read(&revision->observations, &revision->cursor, ids, count,
                       revision->observation_entries, revision->error);
}

dk_status dk_revision_member(dk_revision *revision, size_t position, int64_t id,
                             dk_member *member) {
  dk_arena_reset(&revision->merger.arena);
  return dk_member_decode(member, id, revision->member_entries[position], &revision->merger.arena)
             ? DK_OK
             : dk_history_damaged(revision->cursor.db, revision->error);
}

static void push_id(dk_revision *revision, int64_t id, bool draw, uint64_t row) {
  if (draw) {
    *DK_BUFFER_PUSH(&revision->draws, dk_sort_item) =
        (dk_sort_item){row, DK_BUFFER_COUNT(&revision->ids, int64_t)};
  }
  *DK_BUFFER_PUSH(&revision->ids, int64_t) = id;
}

static change *add_change(dk_revision *revision, int64_t id, uint64_t row) {
  change *added = DK_BUFFER_PUSH(&revision->changes, change);
  *added = (change){.ids = DK_BUFFER_COUNT(&revision->ids, int64_t)};
  push_id(revision, id, id == DK_OWN_ID, row);
  return added;
}

/* Straight after add_change. `first_rows` is read only for versions that draw an id. */
static void put_member(dk_revision *revision, change *target, const dk_member *member,
                       const uint64_t *first_rows, uint64_t row) {
  for (size_t i = 0; i < member->count; i++) {
    const bool draw = first_rows != nullptr && member->versions[i].id == DK_NO_ID;
    push_id(revision, member->versions[i].id, draw, draw ? DK_MAX(first_rows[i], row) : 0);
  }
  target->writes_member = true;
  target->version_count = member->count;
  target->body.start = revision->bytes.size;
  dk_member_put_body(&revision->bytes, member);
  target->body.size = revision->bytes.size - target->body.start;
}

dk_status dk_revision_merge(dk_revision *revision, dk_merge *merge, const dk_load_row *first_row) {
  const size_t start = revision->bytes.size;
  const dk_status status =
      dk_merge_member(&revision->merger, merge, &revision->bytes, revision->error);
  DK_TRY(dk_load_times_check(&revision->times, revision->error));
  DK_TRY(revision->merger.damaged ? dk_history_damaged(revision->cursor.db, revision->error)
                                  : status);
  const dk_bytes observed = dk_bytes_after(dk_buffer_bytes(&revision->bytes), start);
  const bool observes = observed.size > 0 && !dk_bytes_equal(observed, merge->observations);
  revision->bytes.size = observes ? revision->bytes.size : start;
  if (!observes && !merge->changed && !merge->is_new) {
    return DK_OK;
  }
  const uint64_t row = first_row != nullptr ? first_row->number : 0;
  change *added = add_change(revision, merge->member.id, row);
  added->new_key = first_row != nullptr && merge->is_new ? first_row->key : (dk_bytes){};
  added->writes_observations = observes;
  added->observations = (extent){start, observed.size};
  if (merge->changed) {
    put_member(revision, added, &merge->member, merge->first_rows, row);
  }
  return DK_OK;
}

void dk_revision_touch(dk_revision *revision, dk_member *member) {
  member->revision = revision->ledger.revision;
  put_member(revision, add_change(revision, member->id, 0), member, nullptr, 0);
}

void dk_revision_remove(dk_revision *revision, int64_t id) {
  change *added = add_change(revision, id, 0);
  added->writes_member = added->writes_observations = true;
}

uint64_t dk_revision_draws(const dk_revision *revision) {
  return DK_BUFFER_COUNT(&revision->draws, dk_sort_item);
}

/* An import holds the dimension itself, and writes while that is frozen. */
static dk_status check_room(const dk_revision *revision, const dk_mutation *mutation) {
  const dk_counter_value *counter = &revision->dimension->counter.pending;
  const uint64_t count = dk_revision_draws(revision);
  return counter->importer != 0 && count <= dk_counter_headroom(counter)
             ? DK_OK
             : dk_counter_check_issue(mutation, revision->dimension, count);
}

/* Adds a slot for each new id. */
static void draw_ids(dk_revision *revision) {
  const int64_t last_id = revision->dimension->counter.pending.last_id;
  const size_t count = dk_revision_draws(revision);
  dk_sort_item *draws = DK_BUFFER_ITEMS(&revision->draws, dk_sort_item);
  int64_t *ids = DK_BUFFER_ITEMS(&revision->ids, int64_t);
  dk_sort(draws, count);
  for (size_t i = 0; i < count; i++) {
    ids[draws[i].payload] = last_id + 1 + (int64_t)i;
  }
  dk_slot *slots = dk_buffer_extend(&revision->slots, count * sizeof *slots);
  const change *changes = DK_BUFFER_ITEMS(&revision->changes, change);
  for (size_t i = 0; i < DK_BUFFER_COUNT(&revision->changes, change); i++) {
    int64_t *own = &ids[changes[i].ids];
    if (changes[i].new_key.data != nullptr) {
      slots[*own - last_id - 1] = (dk_slot){*own, DK_SLOT_MEMBER, changes[i].new_key};
    }
    for (int64_t *id = own + 1; id <= own + changes[i].version_count; id++) {
      if (*id > last_id) {
        slots[*id - last_id - 1] = dk_version_slot(*id, *own, revision->arena);
      }
      *id = *id == DK_OWN_ID ? *own : *id;
    }
  }
}

static dk_bytes bytes_at(const dk_buffer *buffer, extent place) {
  return place.size == 0 ? (dk_bytes){} : dk_bytes_of(buffer->data + place.start, place.size);
}

static void write_members(dk_revision *revision, dk_mutation *mutation, dk_page_entry *edits) {
  const change *changes = DK_BUFFER_ITEMS(&revision->changes, change);
  DK_AUTO_BUFFER entry = {};
  size_t count = 0;
  for (size_t i = 0; i < DK_BUFFER_COUNT(&revision->changes, change); i++) {
    const int64_t *own = &DK_BUFFER_ITEMS(&revision->ids, int64_t)[changes[i].ids];
    entry.size = 0;
    if (changes[i].body.size > 0) {
      dk_member_put_ids(&entry, *own, own + 1, changes[i].version_count);
      dk_buffer_put(&entry, bytes_at(&revision->bytes, changes[i].body));
    }
    if (changes[i].writes_member) {
      edits[count++] =
          (dk_page_entry){*own, dk_arena_copy(revision->arena, dk_buffer_bytes(&entry))};
    }
  }
  dk_pages_write(&revision->members, mutation, edits, count);
  dk_timelines_forget(mutation, revision->dimension, edits, count);
}

static void write_observations(dk_revision *revision, dk_mutation *mutation, dk_page_entry *edits) {
  const change *changes = DK_BUFFER_ITEMS(&revision->changes, change);
  size_t count = 0;
  for (size_t i = 0; i < DK_BUFFER_COUNT(&revision->changes, change); i++) {
    if (changes[i].writes_observations) {
      edits[count++] = (dk_page_entry){DK_BUFFER_ITEMS(&revision->ids, int64_t)[changes[i].ids],
                                       bytes_at(&revision->bytes, changes[i].observations)};
    }
  }
  dk_pages_write(&revision->observations, mutation, edits, count);
}

dk_status dk_revision_write(dk_revision *revision, dk_mutation *mutation) {
  DK_TRY(dk_load_times_check(&revision->times, revision->error));
  const size_t count = DK_BUFFER_COUNT(&revision->changes, change);
  if (count == 0) {
    return DK_OK;
  }
  DK_TRY(check_room(revision, mutation));
  draw_ids(revision);
  dk_page_entry *edits = dk_arena_take(revision->arena, count * sizeof *edits);
  write_members(revision, mutation, edits);
  write_observations(revision, mutation, edits);
  dk_ledger_put(mutation, revision->dimension->number, &revision->ledger);
  /* Last, so that a key is found only once its cached timeline has been dropped. */
  return dk_members_rewrite(mutation, revision->dimension,
                            DK_BUFFER_ITEMS(&revision->slots, dk_slot),
                            DK_BUFFER_COUNT(&revision->slots, dk_slot));
}
