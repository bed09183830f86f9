/* Group commit. Transactions are made one at a time, in order, and queue up. Whoever waits for one
 * while no write is under way writes all that are queued, as one synced batch. Meanwhile the next
 * are made.
 *
 * After a write error the outcome is unknown, so all that is queued or made later fails too. */
#pragma once

#include "base/arena.h"
#include "keystore/store/folder.h"

typedef struct dk_committer dk_committer;

/* The changes of one mutation. What it keeps in memory must stay unseen until a hook runs. */
typedef struct {
  dk_committer *committer;
  uint64_t number; /* that it commits under, if it writes anything */
  dk_batch batch;
  dk_buffer hooks;
} dk_transaction;

dk_status dk_committer_open(const dk_folder *folder, dk_db *db, dk_committer **committer,
                            dk_error *error);
/* Takes NULL. */
void dk_committer_close(dk_committer *committer);

/* Takes the turn: no other transaction begins until this one ends, as it must. */
dk_status dk_transaction_begin(dk_committer *committer, dk_transaction *transaction,
                               dk_error *error);
/* Waits until all earlier transactions are on disk, so that reading the database sees them. It
 * never sees this transaction's own batch. */
dk_status dk_transaction_settle(dk_transaction *transaction, dk_error *error);

/* Gets a copy of the `size` bytes given with it. It must not block. */
typedef void dk_commit_hook(const void *argument);
/* Runs `hook` once the batch, which must not stay empty, is on disk and before any waiter returns.
 * Hooks run in order, one at a time. */
void dk_transaction_on_commit(dk_transaction *transaction, dk_commit_hook *hook,
                              const void *argument, size_t size);

/* Writes the batch, which is not empty, and runs the hooks. The transaction keeps the turn, and
 * goes on under the next number. */
dk_status dk_transaction_commit_step(dk_transaction *transaction, dk_error *error);

typedef enum {
  DK_END_DISCARD,
  DK_END_QUEUE,
  DK_END_ALONE, /* keeps the turn until the hooks have run */
} dk_transaction_ending;

/* Gives up the turn. Returns the commit to wait for before showing anything that the transaction
 * saw or did. */
uint64_t dk_transaction_end(dk_transaction *transaction, dk_transaction_ending ending);

dk_status dk_committer_wait(dk_committer *committer, uint64_t commit, dk_error *error);
/* The last commit that is on disk. */
uint64_t dk_committer_durable(dk_committer *committer);
bool dk_committer_failed(dk_committer *committer);
/* Whether someone has the turn, or a write is under way. */
bool dk_committer_is_busy(dk_committer *committer);
