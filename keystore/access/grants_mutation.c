/* The record: a count, and that many grants. The payload: an operation, then a grant for ADD and
 * REPLACE, or a sized name for REVOKE. */
#include "keystore/access/grants.h"
#include "keystore/mutation.h"

typedef enum {
  ADD = 1,
  REPLACE = 2,
  REVOKE = 3,
  DISABLE = 4
} operation;

extern const dk_mutation_type dk_grants_mutation;

static dk_bytes record_key(void) {
  static const uint8_t key[] = {DK_SPACE_GRANT};
  return dk_bytes_of(key, sizeof key);
}

void dk_grants_free(dk_grants *grants) {
  dk_buffer_free(&grants->list);
}

static int compare_name(const void *name, const void *grant) {
  return dk_bytes_compare(*(const dk_bytes *)name,
                          dk_bytes_of_string(((const dk_grant *)grant)->name));
}

static int compare_grants(const void *a, const void *b) {
  return strcmp(((const dk_grant *)a)->name, ((const dk_grant *)b)->name);
}

dk_grant *dk_grants_find(const dk_grants *grants, dk_bytes name) {
  const size_t count = DK_BUFFER_COUNT(&grants->list, dk_grant);
  return count == 0 ? nullptr
                    : bsearch(&name, grants->list.data, count, sizeof(dk_grant), compare_name);
}

uint64_t dk_grants_revision(dk_keystore *keystore) {
  return atomic_load(&keystore->grants_revision);
}

dk_status dk_grants_read(dk_keystore *keystore, dk_grants *grants, dk_error *error) {
  DK_AUTO_BUFFER record = {};
  DK_TRY(dk_db_get(keystore->db, record_key(), &record, &grants->guarded, error));
  if (!grants->guarded) {
    return DK_OK;
  }
  dk_reader reader = dk_reader_of(dk_buffer_bytes(&record));
  for (size_t left = dk_read_count(&reader); left > 0 && !reader.failed; left--) {
    dk_grant_decode(DK_BUFFER_PUSH(&grants->list, dk_grant), &reader);
  }
  return dk_reader_finished(&reader) ? DK_OK
                                     : dk_db_damaged(keystore->db, "the list of grants", error);
}

static void write_record(dk_batch *batch, const dk_grants *grants) {
  const size_t count = DK_BUFFER_COUNT(&grants->list, dk_grant);
  DK_AUTO_BUFFER record = {};
  dk_buffer_put_varint(&record, count);
  for (size_t i = 0; i < count; i++) {
    dk_grant_encode(&DK_BUFFER_ITEMS(&grants->list, dk_grant)[i], &record);
  }
  dk_batch_put(batch, record_key(), dk_buffer_bytes(&record));
}

static dk_status put(dk_mutation *mutation, dk_grants *grants, bool replace) {
  dk_grant grant;
  dk_grant_decode(&grant, &mutation->payload);
  DK_TRY(dk_mutation_check_payload(mutation));
  dk_grant *existing = dk_grants_find(grants, dk_bytes_of_string(grant.name));
  if (existing != nullptr && !replace && !dk_grant_equal(existing, &grant)) {
    return dk_fail(mutation->error, DK_EXISTS,
                   "there is already a grant named %s: revoke it, or give --replace", grant.name);
  }
  if (existing == nullptr && DK_BUFFER_COUNT(&grants->list, dk_grant) == DK_GRANTS_MAX) {
    return dk_fail(mutation->error, DK_TOO_LARGE, "a store has at most %d grants", DK_GRANTS_MAX);
  }
  *(existing != nullptr ? existing : DK_BUFFER_PUSH(&grants->list, dk_grant)) = grant;
  qsort(grants->list.data, DK_BUFFER_COUNT(&grants->list, dk_grant), sizeof grant, compare_grants);
  return DK_OK;
}

static dk_status remove_grant(dk_mutation *mutation, dk_grants *grants) {
  const dk_bytes name = dk_read_sized(&mutation->payload);
  DK_TRY(dk_mutation_check_payload(mutation));
  dk_grant *grant = dk_grants_find(grants, name);
  if (grant == nullptr) {
    return dk_fail(mutation->error, DK_NOT_FOUND, "there is no grant named %s",
                   dk_quote(name).text);
  }
  grants->list.size -= sizeof *grant;
  memmove(grant, grant + 1, (size_t)(grants->list.data + grants->list.size - (uint8_t *)grant));
  return DK_OK;
}

static dk_status change_record(dk_mutation *mutation, operation asked) {
  if (asked == DISABLE) {
    dk_batch_delete(&mutation->transaction.batch, record_key());
    return dk_mutation_check_payload(mutation);
  }
  DK_AUTO_GRANTS grants = {};
  DK_TRY(dk_grants_read(mutation->keystore, &grants, mutation->error));
  DK_TRY(asked == REVOKE ? remove_grant(mutation, &grants)
                         : put(mutation, &grants, asked == REPLACE));
  write_record(&mutation->transaction.batch, &grants);
  return DK_OK;
}

static void announce(const void *argument) {
  atomic_fetch_add(&(*(dk_keystore *const *)argument)->grants_revision, 1);
}

static dk_status apply(dk_mutation *mutation) {
  DK_TRY(change_record(mutation, (operation)dk_read_byte(&mutation->payload)));
  dk_transaction_on_commit(&mutation->transaction, announce, &mutation->keystore,
                           sizeof mutation->keystore);
  return DK_OK;
}

const dk_mutation_type dk_grants_mutation = {.name = "grants", .apply = apply, .alone = true};

static dk_status submit(dk_keystore *keystore, const dk_buffer *payload, dk_bytes request_id,
                        dk_error *error) {
  return dk_mutation_submit(keystore, &dk_grants_mutation, dk_buffer_bytes(payload), request_id,
                            nullptr, error);
}

dk_status dk_grants_put(dk_keystore *keystore, const dk_grant *grant, bool replace,
                        dk_error *error) {
  DK_AUTO_BUFFER payload = {};
  dk_buffer_put_byte(&payload, replace ? REPLACE : ADD);
  dk_grant_encode(grant, &payload);
  return submit(keystore, &payload, DK_NO_REQUEST_ID, error);
}

dk_status dk_grants_revoke(dk_keystore *keystore, const char *name, dk_bytes request_id,
                           dk_error *error) {
  DK_AUTO_BUFFER payload = {};
  dk_buffer_put_byte(&payload, REVOKE);
  dk_buffer_put_sized(&payload, dk_bytes_of_string(name));
  return submit(keystore, &payload, request_id, error);
}

dk_status dk_grants_disable(dk_keystore *keystore, dk_error *error) {
  DK_AUTO_BUFFER payload = {};
  dk_buffer_put_byte(&payload, DISABLE);
  return submit(keystore, &payload, DK_NO_REQUEST_ID, error);
}
