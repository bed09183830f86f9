/* Gives members other keys. A member's slot gets the new key, and all its former keys follow it as
 * aliases. */
#include "keystore/history/groups.h"
#include "keystore/history/identity.h"
#include "keystore/history/member_steps.h"

#include <inttypes.h>

/* So that a member and its aliases, which share a block, stay quick to read. */
constexpr int MAX_ALIASES = 1000;

typedef struct {
  dk_mutation *mutation;
  dk_member_steps steps;
  size_t count;
  const dk_bytes *old_keys;
  const dk_bytes *new_keys;
  dk_groups members; /* the rows in order of their members' ids */
  int64_t *holders;  /* of each new key */
  uint64_t renamed;
} renaming;

/* `cause` follows the key. */
static dk_status refuse(const renaming *work, dk_status status, const dk_bytes *keys, size_t row,
                        const char *cause) {
  dk_error *error = work->mutation->error;
  DK_AUTO_BUFFER key = {};
  dk_key_format(&dk_dimension_of(work->steps.dimension)->key, keys[row], &key);
  dk_error_set(error, status, "the key %s %s", dk_buffer_string(&key), cause);
  error->row = row + 1;
  return status;
}

static dk_status check_new_keys(renaming *work) {
  dk_mutation *mutation = work->mutation;
  dk_groups groups;
  DK_TRY(dk_groups_make(mutation->keystore, nullptr, DK_VIEW_PENDING, work->new_keys, work->count,
                        mutation->arena, &groups, mutation->error));
  for (size_t place = 0; place < work->count; place++) {
    if (dk_groups_end(&groups, place) > place + 1) {
      return refuse(work, DK_CONFLICT, work->new_keys, groups.rows[place + 1].payload,
                    "is the new key of two rows");
    }
  }
  size_t found = 0;
  work->holders = DK_ARENA_NEW(mutation->arena, int64_t, work->count);
  return dk_members_find(mutation->keystore, work->steps.dimension, work->new_keys, work->count,
                         DK_VIEW_PENDING, work->holders, &found, mutation->error);
}

static dk_status check_members(const renaming *work) {
  const dk_groups *groups = &work->members;
  if (groups->known_rows < work->count) {
    return refuse(work, DK_NOT_FOUND, work->old_keys, groups->rows[groups->known_rows].payload,
                  "is not known");
  }
  for (size_t place = 0; place < work->count; place++) {
    const size_t row = groups->rows[place].payload;
    if (dk_groups_end(groups, place) > place + 1) {
      return refuse(work, DK_CONFLICT, work->old_keys, groups->rows[place + 1].payload,
                    "leads to a member that an earlier row renames");
    }
    if (work->holders[row] != DK_NO_ID && work->holders[row] != dk_groups_id(groups, place)) {
      DK_AUTO_FREE char *cause = dk_format(
          "already leads to member %" PRId64 ", and members are never merged", work->holders[row]);
      return refuse(work, DK_CONFLICT, work->new_keys, row, cause);
    }
  }
  return DK_OK;
}

static dk_status seek_member(dk_slot_cursor *stored, int64_t id, dk_error *error) {
  /* Onwards where it is near, since a seek after a step would read the block again. */
  stored->sought_id = stored->valid ? stored->slot.id : stored->sought_id;
  dk_slots_seek(stored, id);
  if (stored->valid && stored->slot.id == id && stored->slot.kind == DK_SLOT_MEMBER) {
    return DK_OK;
  }
  DK_TRY(dk_slots_check(stored, error));
  return dk_db_damaged(stored->cursor->db, "a member has no key block", error);
}

static dk_status check_aliases(const renaming *work) {
  dk_error *error = work->mutation->error;
  DK_AUTO_CURSOR cursor = dk_cursor_open(work->mutation->keystore->db);
  dk_slot_cursor stored = {.cursor = &cursor, .entry_number = work->steps.dimension->number};
  for (size_t i = 0; i < work->count; i++) {
    const size_t row = work->members.rows[i].payload;
    DK_TRY(seek_member(&stored, work->steps.ids[i], error));
    size_t aliases = 0;
    for (; stored.valid && stored.slot.id == work->steps.ids[i]; dk_slots_next(&stored)) {
      aliases += !dk_bytes_equal(stored.slot.bytes, work->new_keys[row]);
    }
    if (aliases > MAX_ALIASES) {
      return refuse(work, DK_TOO_LARGE, work->old_keys, row, "has too many former keys");
    }
  }
  return stored.valid ? DK_OK : dk_slots_check(&stored, error);
}

/* The cursor is on the member's slot. */
static dk_status put_slots(dk_revision *revision, dk_slot_cursor *stored, dk_bytes new_key) {
  const int64_t id = stored->slot.id;
  *DK_BUFFER_PUSH(&revision->slots, dk_slot) =
      (dk_slot){.id = id, .kind = DK_SLOT_MEMBER, .bytes = new_key};
  for (; stored->valid && stored->slot.id == id; dk_slots_next(stored)) {
    if (!dk_bytes_equal(stored->slot.bytes, new_key)) {
      *DK_BUFFER_PUSH(&revision->slots, dk_slot) =
          (dk_slot){.id = id,
                    .kind = DK_SLOT_ALIAS,
                    .bytes = dk_arena_copy(revision->arena, stored->slot.bytes)};
    }
  }
  return stored->valid ? DK_OK : dk_slots_check(stored, revision->error);
}

static dk_status rename_members(dk_revision *revision, size_t first, size_t end, void *context) {
  renaming *work = context;
  dk_slot_cursor stored = {.cursor = &revision->cursor,
                           .entry_number = revision->dimension->number};
  for (size_t i = first; i < end; i++) {
    const int64_t id = work->steps.ids[i];
    const dk_bytes new_key = work->new_keys[work->members.rows[i].payload];
    DK_TRY(seek_member(&stored, id, revision->error));
    if (!dk_bytes_equal(stored.slot.bytes, new_key)) {
      dk_member member;
      DK_TRY(put_slots(revision, &stored, new_key));
      DK_TRY(dk_revision_member(revision, i - first, id, &member));
      dk_revision_touch(revision, &member);
      work->renamed++;
    }
  }
  return DK_OK;
}

static dk_status apply(dk_mutation *mutation) {
  const uint32_t number = (uint32_t)dk_read_varint(&mutation->payload);
  renaming work = {.mutation = mutation};
  work.steps = (dk_member_steps){.revise = rename_members,
                                 .context = &work,
                                 .totals = &work.renamed,
                                 .totals_bytes = sizeof work.renamed};
  size_t new_count = 0;
  work.old_keys = dk_keys_read(mutation, &work.count);
  work.new_keys = dk_keys_read(mutation, &new_count);
  if (new_count != work.count) {
    dk_reader_fail(&mutation->payload);
  }
  DK_TRY(dk_mutation_check_payload(mutation));
  DK_TRY(dk_member_steps_open(&work.steps, mutation, number));
  DK_TRY(check_new_keys(&work));
  DK_TRY(dk_groups_make(mutation->keystore, work.steps.dimension, DK_VIEW_PENDING, work.old_keys,
                        work.count, mutation->arena, &work.members, mutation->error));
  DK_TRY(check_members(&work));
  work.steps.ids = dk_groups_known_ids(&work.members, mutation->arena, &work.steps.count);
  DK_TRY(check_aliases(&work));
  DK_TRY(dk_member_steps_apply(&work.steps, mutation));
  dk_buffer_put_varint(mutation->answer, work.renamed);
  return DK_OK;
}

const dk_mutation_type dk_rename_mutation = {.name = "rename", .apply = apply};

dk_status dk_rename(dk_keystore *keystore, const dk_entry *dimension, const dk_bytes *old_keys,
                    const dk_bytes *new_keys, size_t count, dk_bytes request_id, uint64_t *renamed,
                    dk_error *error) {
  DK_AUTO_BUFFER payload = {};
  dk_buffer_put_varint(&payload, dimension->number);
  dk_keys_put(&payload, old_keys, count);
  dk_keys_put(&payload, new_keys, count);
  DK_AUTO_BUFFER answer = {};
  DK_TRY(dk_member_steps_submit(keystore, &dk_rename_mutation, dk_buffer_bytes(&payload), count,
                                request_id, &answer, error));
  dk_reader reader = dk_reader_of(dk_buffer_bytes(&answer));
  *renamed = dk_read_varint(&reader);
  return DK_OK;
}
