/* Removes members' entries, and replaces the slots of all their ids. The answer is a dk_erasure. */
#include "keystore/dimension/members.h"
#include "keystore/history/groups.h"
#include "keystore/history/identity.h"
#include "keystore/history/member_steps.h"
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

typedef struct {
  dk_mutation *mutation;
  const int64_t *ids;
  dk_erasure erased;
} erasing;

static dk_status remove_members(dk_revision *revision, size_t first, size_t end, void *context) {
  erasing *work = context;
  for (size_t i = first; i < end; i++) {
    dk_member member;
    DK_TRY(dk_revision_member(revision, i - first, work->ids[i], &member));
    retire(revision, member.id, member.id);
    for (size_t version = 0; version < member.count; version++) {
      if (member.versions[version].id != member.id) {
        retire(revision, member.versions[version].id, member.id);
      }
    }
    dk_revision_remove(revision, member.id);
  }
  const size_t retired = DK_BUFFER_COUNT(&revision->slots, dk_slot);
  qsort(revision->slots.data, retired, sizeof(dk_slot), by_id);
  work->erased.members += end - first;
  work->erased.ids += retired;
  dk_members_of(revision->dimension)->last_erasure = work->mutation->transaction.number;
  return DK_OK;
}

static dk_status apply(dk_mutation *mutation) {
  const uint32_t number = (uint32_t)dk_read_varint(&mutation->payload);
  size_t count = 0;
  const dk_bytes *keys = dk_keys_read(mutation, &count);
  DK_TRY(dk_mutation_check_payload(mutation));
  erasing work = {.mutation = mutation};
  dk_member_steps steps = {.rewrites_versions = true,
                           .revise = remove_members,
                           .context = &work,
                           .totals = &work.erased,
                           .totals_bytes = sizeof work.erased};
  DK_TRY(dk_member_steps_open(&steps, mutation, number));
  dk_groups groups;
  DK_TRY(dk_groups_make(mutation->keystore, steps.dimension, DK_VIEW_PENDING, keys, count,
                        mutation->arena, &groups, mutation->error));
  steps.ids = work.ids = dk_groups_known_ids(&groups, mutation->arena, &steps.count);
  work.erased.unknown = count - groups.known_rows;
  DK_TRY(dk_member_steps_apply(&steps, mutation));
  dk_buffer_put(mutation->answer, dk_bytes_of(&work.erased, sizeof work.erased));
  return DK_OK;
}

const dk_mutation_type dk_erase_mutation = {.name = "erase", .apply = apply};

dk_status dk_erase(dk_keystore *keystore, const dk_entry *dimension, const dk_bytes *keys,
                   size_t count, dk_bytes request_id, dk_erasure *erased, dk_error *error) {
  DK_AUTO_BUFFER payload = {};
  dk_buffer_put_varint(&payload, dimension->number);
  dk_keys_put(&payload, keys, count);
  DK_AUTO_BUFFER answer = {};
  DK_TRY(dk_member_steps_submit(keystore, &dk_erase_mutation, dk_buffer_bytes(&payload), count,
                                request_id, &answer, error));
  dk_reader reader = dk_reader_of(dk_buffer_bytes(&answer));
  dk_read_into(&reader, erased, sizeof *erased);
  return DK_OK;
}
