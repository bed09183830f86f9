/* The first mutation of a group. It says which store the group starts from, and an empty store
 * takes the group's identity from it. Nodes that start together may each send one: the first
 * counts. */
#include "keystore/replica.h"

#include <inttypes.h>

typedef struct {
  dk_store_identity identity;
  bool fenced;
  uint64_t commit;
  char backup_name[256];
} founding;

static dk_status check_store(dk_mutation *mutation, const founding *start,
                             const dk_store_state *state) {
  const uint64_t commit = mutation->transaction.number - 1;
  const bool same = strcmp(start->identity.id.text, state->identity.id.text) == 0 &&
                    strcmp(start->identity.epoch.text, state->identity.epoch.text) == 0;
  if (commit == start->commit && (same || commit == 0)) {
    return DK_OK;
  }
  if (start->commit == 0) {
    return dk_fail(mutation->error, DK_WRONG_IDENTITY,
                   "the group was founded empty, and this store has data of its own: join with an "
                   "empty folder");
  }
  return dk_fail(mutation->error, DK_WRONG_IDENTITY,
                 "the group starts from the backup %s (store %s at commit %" PRIu64
                 "): join with an empty folder and --from-backup FILE",
                 start->backup_name, start->identity.id.text, start->commit);
}

static dk_status apply(dk_mutation *mutation) {
  founding start;
  dk_reader *payload = &mutation->payload;
  dk_read_string(payload, start.identity.id.text, sizeof start.identity.id.text);
  dk_read_string(payload, start.identity.epoch.text, sizeof start.identity.epoch.text);
  start.fenced = dk_read_byte(payload);
  start.commit = dk_read_varint(payload);
  dk_read_string(payload, start.backup_name, sizeof start.backup_name);
  DK_TRY(dk_mutation_check_payload(mutation));
  dk_log_position position;
  DK_TRY(dk_log_position_read(mutation->keystore, &position, mutation->error));
  if (position.next_offset > 0) {
    return DK_OK;
  }
  dk_store_state state = dk_state_get(mutation->keystore);
  DK_TRY(check_store(mutation, &start, &state));
  state.identity = start.identity;
  state.fenced = start.fenced; /* the log holds all that happened after the backup */
  state.copied = false;        /* every node must write the same */
  dk_state_change(mutation->keystore, &mutation->transaction, &state);
  return DK_OK;
}

const dk_mutation_type dk_found_mutation = {.name = "found", .apply = apply, .alone = true};

void dk_replica_encode_founding(dk_keystore *keystore, const char *backup_name, dk_buffer *out) {
  const dk_store_state state = dk_state_get(keystore);
  DK_AUTO_BUFFER payload = {};
  dk_buffer_put_sized(&payload, dk_bytes_of_string(state.identity.id.text));
  dk_buffer_put_sized(&payload, dk_bytes_of_string(state.identity.epoch.text));
  dk_buffer_put_byte(&payload, state.fenced);
  dk_buffer_put_varint(&payload, dk_committer_durable(keystore->committer));
  dk_buffer_put_sized(&payload, dk_bytes_of(backup_name, strnlen(backup_name, 255)));
  dk_mutation_encode(&dk_found_mutation, dk_buffer_bytes(&payload), DK_NO_REQUEST_ID, out);
}
