/* Gives members other keys. A member's slot gets the new key, and all its former keys follow it as
 * aliases. */
#include "keystore/history/groups.h"
#include "keystore/history/identity.h"
#include "keystore/history/revision.h"

#include <inttypes.h>

/* So that a member and its aliases, which share a block, stay quick to read. */
constexpr int MAX_ALIASES = 1000;

typedef struct {
  dk_revision revision;
  size_t count;
  const dk_bytes *old_keys;
  const dk_bytes *new_keys;
  int64_t *holders; /* of each new key */
  uint64_t renamed;
} renaming;

static void free_renaming(renaming *work) {
  dk_revision_close(&work->revision);
}

/* `cause` follows the key. */
static dk_status refuse(const renaming *work, dk_status status, const dk_bytes *keys, size_t row,
                        const char *cause) {
  DK_AUTO_BUFFER key = {};
  dk_key_format(&work->revision.merger.definition->key, keys[row], &key);
  dk_error_set(work->revision.error, status, "the key %s %s", dk_buffer_string(&key), cause);
  work->revision.error->row = row + 1;
  return status;
}

static dk_status check_new_keys(renaming *work, dk_keystore *keystore) {
  dk_revision *revision = &work->revision;
  dk_groups groups;
  DK_TRY(dk_groups_make(keystore, nullptr, DK_VIEW_PENDING, work->new_keys, work->count,
                        revision->arena, &groups, revision->error));
  for (size_t place = 0; place < work->count; place++) {
    if (dk_groups_end(&groups, place) > place + 1) {
      return refuse(work, DK_CONFLICT, work->new_keys, groups.rows[place + 1].payload,
                    "is the new key of two rows");
    }
  }
  size_t found = 0;
  work->holders = DK_ARENA_NEW(revision->arena, int64_t, work->count);
  return dk_members_find(keystore, revision->dimension, work->new_keys, work->count,
                         DK_VIEW_PENDING, work->holders, &found, revision->error);
}

static dk_status check_members(const renaming *work, const dk_groups *groups) {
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

/* The cursor is on the member's slot. */
static dk_status put_slots(renaming *work, dk_slot_cursor *stored, size_t row) {
  dk_revision *revision = &work->revision;
  const int64_t id = stored->slot.id;
  *DK_BUFFER_PUSH(&revision->slots, dk_slot) = (dk_slot){id, DK_SLOT_MEMBER, work->new_keys[row]};
  for (size_t aliases = 0; stored->valid && stored->slot.id == id; dk_slots_next(stored)) {
    if (dk_bytes_equal(stored->slot.bytes, work->new_keys[row])) {
      continue;
    }
    if (++aliases > MAX_ALIASES) {
      return refuse(work, DK_TOO_LARGE, work->old_keys, row, "has too many former keys");
    }
    *DK_BUFFER_PUSH(&revision->slots, dk_slot) =
        (dk_slot){id, DK_SLOT_ALIAS, dk_arena_copy(revision->arena, stored->slot.bytes)};
  }
  return stored->valid ? DK_OK : dk_slots_check(stored, revision->error);
}

static dk_status rename_members(renaming *work, const dk_groups *groups) {
  dk_revision *revision = &work->revision;
  size_t count = 0;
  const int64_t *ids = dk_groups_known_ids(groups, revision->arena, &count);
  DK_TRY(dk_revision_read(revision, ids, count));
  dk_slot_cursor stored = {&revision->cursor, revision->dimension->number};
  for (size_t i = 0; i < count; i++) {
    const size_t row = groups->rows[i].payload;
    /* Onwards where it is near, since a seek after a step would read the block again. */
    stored.sought_id = stored.valid ? stored.slot.id : stored.sought_id;
    dk_slots_seek(&stored, ids[i]);
    if (!stored.valid || stored.slot.id != ids[i] || stored.slot.kind != DK_SLOT_MEMBER) {
      DK_TRY(dk_slots_check(&stored, revision->error));
      return dk_db_damaged(revision->cursor.db, "a member has no key block", revision->error);
    }
    if (!dk_bytes_equal(stored.slot.bytes, work->new_keys[row])) {
      dk_member member;
      DK_TRY(put_slots(work, &stored, row));
      DK_TRY(dk_revision_member(revision, i, ids[i], &member));
      dk_revision_touch(revision, &member);
      work->renamed++;
    }
  }
  return DK_OK;
}

static dk_status apply(dk_mutation *mutation) {
  const uint32_t number = (uint32_t)dk_read_varint(&mutation->payload);
  DK_CLEANUP(free_renaming) renaming work = {};
  size_t new_count = 0;
  work.old_keys = dk_keys_read(mutation, &work.count);
  work.new_keys = dk_keys_read(mutation, &new_count);
  if (new_count != work.count) {
    dk_reader_fail(&mutation->payload);
  }
  DK_TRY(dk_mutation_check_payload(mutation));
  DK_TRY(dk_revision_open(&work.revision, mutation, number, 0));
  DK_TRY(check_new_keys(&work, mutation->keystore));
  dk_groups groups;
  DK_TRY(dk_groups_make(mutation->keystore, work.revision.dimension, DK_VIEW_PENDING, work.old_keys,
                        work.count, mutation->arena, &groups, mutation->error));
  DK_TRY(check_members(&work, &groups));
  DK_TRY(rename_members(&work, &groups));
  dk_buffer_put_varint(mutation->answer, work.renamed);
  return dk_revision_write(&work.revision, mutation);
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
  DK_TRY(dk_mutation_submit(keystore, &dk_rename_mutation, dk_buffer_bytes(&payload), request_id,
                            &answer, error));
  dk_reader reader = dk_reader_of(dk_buffer_bytes(&answer));
  *renamed = dk_read_varint(&reader);
  return DK_OK;
}
