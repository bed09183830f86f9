/* An open store: the engine's one handle, which threads may share. */
#pragma once

#include "base/error.h"
#include "base/random.h"

typedef struct dk_keystore dk_keystore;

typedef enum {
  DK_OPEN_EXISTING,
  DK_OPEN_OR_CREATE,
  DK_OPEN_NEW, /* refuses a store that exists */
} dk_open_mode;

typedef struct {
  const char *path;
  dk_open_mode mode;
  size_t memory_bytes;  /* the budget of the whole process; 0 for dk_default_memory_bytes */
  bool build_when_idle; /* for a server: build the sorted rows before anything needs them */
} dk_keystore_options;

typedef struct {
  dk_uuid id;
  dk_uuid epoch;
} dk_store_identity;

typedef struct {
  bool writable;    /* false after a write error, or when the disk is nearly full */
  bool fenced;      /* restored or copied, and not yet resumed */
  uint64_t commits; /* the number of the last one */
  uint64_t disk_free_bytes;
  uint64_t memory_budget_bytes;
  uint64_t index_bytes;
} dk_keystore_health;

dk_status dk_keystore_open(const dk_keystore_options *options, dk_keystore **keystore,
                           dk_error *error);
/* After all its users have left. Takes NULL. */
void dk_keystore_close(dk_keystore *keystore);

/* Every use of the engine lies between these two, not nested, so that the store can be reopened
 * after a write error. Leave while waiting for a client's next request. */
dk_status dk_keystore_enter(dk_keystore *keystore, dk_error *error);
void dk_keystore_leave(dk_keystore *keystore);

/* Whether those who have entered should give up waiting for their clients, and leave. */
bool dk_keystore_waits_to_reopen(dk_keystore *keystore);

/* The next four need no dk_keystore_enter. */
dk_store_identity dk_keystore_identity(dk_keystore *keystore);
dk_keystore_health dk_keystore_read_health(dk_keystore *keystore);

/* Refuses a store whose id is not `pinned`, unless that is NULL. */
dk_status dk_store_check_id(const dk_store_identity *identity, const char *pinned, dk_error *error);

/* Claims memory for a request in flight. These and the input that calls collect may together hold
 * a quarter of the budget. Fails with DK_TOO_LARGE if this thread's request alone passes that, and
 * with DK_UNAVAILABLE if others do not make room within a second. The same thread releases it. */
dk_status dk_keystore_claim_memory(dk_keystore *keystore, size_t size, dk_error *error);
void dk_keystore_release_memory(dk_keystore *keystore, size_t size);

/* Half of what the machine has, or three quarters of the cgroup's limit if that is less. */
size_t dk_default_memory_bytes(void);
