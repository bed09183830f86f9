/* What puts mutations in order. A single store's committer does that alone. A node of a group hands
 * them to a shared log instead, and applies what comes back through keystore/replica.h. */
#pragma once

#include "base/buffer.h"
#include "keystore/keystore.h"

/* How recent a read must be. */
typedef enum {
  /* All that any node had acknowledged when the read began. */
  DK_FRESH,
  /* The same while the log can be reached, and otherwise what this node has. */
  DK_FRESH_IF_POSSIBLE,
  /* What this node has: enough for a known key, and before a mutation, which the log orders. */
  DK_LOCAL,
} dk_freshness;

typedef struct dk_order dk_order;

struct dk_order {
  /* Returns once this node has applied and synced the mutation. */
  dk_status (*submit)(dk_order *order, dk_bytes mutation, dk_buffer *answer, dk_error *error);
  dk_status (*catch_up)(dk_order *order, dk_freshness freshness, dk_error *error);
};

/* Before the keystore is shared. NULL takes the order away again. */
void dk_keystore_set_order(dk_keystore *keystore, dk_order *order);
/* NULL for a single store. */
dk_order *dk_keystore_order(dk_keystore *keystore);

/* Waits until reads are that recent; a single store's always are. Call it having entered, holding
 * no other lock. What was looked up before it must be looked up again. */
dk_status dk_keystore_catch_up(dk_keystore *keystore, dk_freshness freshness, dk_error *error);
