/* Removes members' entries, and replaces the slots of all their ids. The answer is a dk_erasure. */
#include "keystore/dimension/members.h"
#include "keystore/history/groups.h"
#include "keystore/history/identity.h"
#include "keystore/history/revision.h"
#include "keystore/history/slots.h"

static void retire(dk_revision *revision, int64_t id, int64_t member_id) {
  *DK_BUFFER_PUSH(&revision->slots, dk_slot) =
      dk_erased_slot(id, member_id, revision->ledger.revision, revision->arena);
}

static int by_id(const void *a, const void *b) {
  const int64_t first = ((const dk_slot *)a)->id;
  const int64_t second = ((const dk_slot *)b)->id;
  return (first > second) - (first < second);
}

static dk_status remove_members(dk_revision *revision, const int64_t *ids, size_t count) {
  DK_TRY(dk_revision_read(revision, ids, count));
  for (size_t i = 0; i < count; i++) {
    dk_member member;
    DK_TRY(dk_revision_member(revision, i, ids[i], &member));
    retire(revision, member.id, member.id);
    for (size_t version = 0; version < member.count; version++) {
      if (member.versions[version].id != member.id) {
        retire(revision, member.versions[version].id, member.id);
      }
    }
    dk_revision_remove(revision, member.id);
  }
  if (count > 0) {
    qsort(revision->slots.data, DK_BUFFER_COUNT(&revision->slots, dk_slot), sizeof(dk_slot), by_id);
  }
  return DK_OK;
}

static dk_status apply(dk_mutation *mutation) {
  const uint32_t number = (uint32_t)dk_read_varint(&mutation->payload);
  size_t count = 0;
  const dk_bytes *keys = dk_keys_read(mutation, &count);
  DK_TRY(dk_mutation_check_payload(mutation));
  DK_AUTO_REVISION revision = {};
  DK_TRY(dk_revision_open(&revision, mutation, number, 0));
  dk_groups groups;
  DK_TRY(dk_groups_make(mutation->keystore, revision.dimension, DK_VIEW_PENDING, keys, count,
                        mutation->arena, &groups, mutation->error));
  size_t members = 0;
  const int64_t *ids = dk_groups_known_ids(&groups, mutation->arena, &members);
  DK_TRY(remove_members(&revision, ids, members));
  const dk_erasure erased = {members, DK_BUFFER_COUNT(&revision.slots, dk_slot),
                             count - groups.known_rows};
  dk_buffer_put(mutation->answer, dk_bytes_of(&erased, sizeof erased));
  dk_members_of(revision.dimension)->last_erasure = mutation->transaction.number;
  return dk_revision_write(&revision, mutation);
}

const dk_mutation_type dk_erase_mutation = {.name = "erase", .apply = apply};

dk_status dk_erase(dk_keystore *keystore, const dk_entry *dimension, const dk_bytes *keys,
                   size_t count, dk_bytes request_id, dk_erasure *erased, dk_error *error) {
  DK_AUTO_BUFFER payload = {};
  dk_buffer_put_varint(&payload, dimension->number);
  dk_keys_put(&payload, keys, count);
  DK_AUTO_BUFFER answer = {};
  DK_TRY(dk_mutation_submit(keystore, &dk_erase_mutation, dk_buffer_bytes(&payload), request_id,
                            &answer, error));
  dk_reader reader = dk_reader_of(dk_buffer_bytes(&answer));
  dk_read_into(&reader, erased, sizeof *erased);
  return DK_OK;
}
