/* The inside of a dk_keystore, for the files of the engine. */
#pragma once

#include "base/thread.h"
#include "keystore/budget.h"
#include "keystore/clock.h"
#include "keystore/keystore.h"
#include "keystore/state.h"
#include "keystore/store/committer.h"

struct dk_keystore {
  dk_folder folder;
  dk_budget budget;
  dk_clock clock;
  bool build_when_idle;
  struct dk_upkeep *upkeep;
  _Atomic int64_t last_mutation_micros; /* on the steady clock */
  _Atomic uint64_t grants_revision;     /* rises whenever the grants may have changed */
  struct dk_order *order;               /* NULL for a single store */
  atomic_bool known_to_be_single;

  /* Guards `state`, and `committer` for those who have not entered. */
  pthread_mutex_t mutex;
  dk_store_state state;

  /* Shared by all who have entered. Its owner replaces all that follows, to reopen the store. */
  pthread_rwlock_t gate;
  atomic_bool waits_to_reopen;
  dk_error reopen_error;
  dk_db *db; /* NULL if reopening failed */
  dk_committer *committer;
  struct dk_catalog *catalog;
  struct dk_rows *rows;
  dk_buffer unwritten_answers; /* belongs to whoever has the turn */
};

/* Closes the databases and reads everything again from disk, if the gate can be had within two
 * seconds. For the upkeep thread. */
dk_status dk_keystore_reopen(dk_keystore *keystore, dk_error *error);
