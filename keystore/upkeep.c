#include "keystore/upkeep.h"

#include "base/log.h"
#include "base/sort.h"
#include "keystore/dimension/members.h"
#include "keystore/dimension/rows.h"
#include "keystore/maintenance/drop.h"
#include "keystore/table/tidy.h"

#include <malloc.h>

constexpr int64_t TICK = 100 * DK_MILLISECOND;
constexpr int64_t IDLE_AFTER = 300 * DK_MILLISECOND;
constexpr int64_t RETRY_AFTER = DK_SECOND;
constexpr int64_t THROTTLE_PATIENCE = 10 * DK_SECOND;
/* Of the indexes' share of memory. */
constexpr int SPILL_FROM_PERCENT = 85;
constexpr int SPILL_TO_PERCENT = 70;
/* At the limit, a writer is slowed to about a quarter of the speed at which rows are built. */
constexpr int THROTTLED_BYTES_PER_MICRO = 8;

struct dk_upkeep {
  dk_keystore *keystore;
  pthread_t thread;
  pthread_mutex_t mutex;
  pthread_cond_t wake;
  atomic_bool stopping;
  uint64_t built_commit; /* all rows were built as of this one */
  int64_t next_release_micros;
  dk_error last_error; /* so that a lasting fault is logged once */
};

static size_t memory_percent(dk_keystore *keystore) {
  return dk_budget_index_percent(&keystore->budget, 0);
}

static void list_dimensions(dk_keystore *keystore, dk_buffer *dimensions) {
  dk_catalog_list(keystore, dimensions);
  dk_entry **entries = DK_BUFFER_ITEMS(dimensions, dk_entry *);
  size_t kept = 0;
  for (size_t i = 0; i < DK_BUFFER_COUNT(dimensions, dk_entry *); i++) {
    if (entries[i]->kind == &dk_dimension_kind) {
      entries[kept++] = entries[i];
    }
  }
  dimensions->size = kept * sizeof *entries;
}

/* Empties the caches, and lists the dimensions that still hold memory, the largest first. */
static void list_holders(dk_keystore *keystore, dk_buffer *holders) {
  DK_AUTO_BUFFER listed = {};
  list_dimensions(keystore, &listed);
  dk_entry **dimensions = DK_BUFFER_ITEMS(&listed, dk_entry *);
  DK_AUTO_BUFFER sizes = {};
  for (size_t i = 0; i < DK_BUFFER_COUNT(&listed, dk_entry *); i++) {
    dk_members_empty_cache(keystore, dimensions[i]);
    const size_t bytes = dk_members_bytes(dimensions[i]);
    if (bytes > 0) {
      *DK_BUFFER_PUSH(&sizes, dk_sort_item) = (dk_sort_item){.key = bytes, .payload = i};
    }
  }
  dk_sort_item *items = DK_BUFFER_ITEMS(&sizes, dk_sort_item);
  const size_t count = DK_BUFFER_COUNT(&sizes, dk_sort_item);
  dk_sort(items, count);
  for (size_t i = count; i-- > 0;) {
    *DK_BUFFER_PUSH(holders, dk_entry *) = dimensions[items[i].payload];
  }
}

static bool is_short_of_memory(dk_keystore *keystore) {
  return memory_percent(keystore) > SPILL_TO_PERCENT;
}

static dk_status spill_large(dk_keystore *keystore, dk_entry **holders, size_t count,
                             dk_error *error) {
  for (size_t i = 0; i < count && is_short_of_memory(keystore); i++) {
    if (!dk_members_is_small(holders[i])) {
      DK_TRY(dk_members_spill(keystore, holders[i], error));
      dk_log(DK_LOG_INFO, "index_spilled", "dimension %s now reads older keys from disk",
             holders[i]->name);
    }
  }
  return DK_OK;
}

/* All in one turn, since each turn waits for a commit. */
static dk_status unload_small(dk_keystore *keystore, dk_entry **holders, size_t count,
                              dk_error *error) {
  dk_transaction turn;
  DK_TRY(dk_transaction_begin(keystore->committer, &turn, error));
  const dk_status status = dk_transaction_settle(&turn, error);
  for (size_t i = 0; i < count && status == DK_OK && is_short_of_memory(keystore); i++) {
    if (dk_members_is_small(holders[i])) {
      dk_members_unload(holders[i]);
    }
  }
  dk_transaction_end(&turn, DK_END_DISCARD);
  return status;
}

static dk_status free_memory(dk_keystore *keystore, dk_error *error) {
  DK_AUTO_BUFFER listed = {};
  list_holders(keystore, &listed);
  dk_entry **holders = DK_BUFFER_ITEMS(&listed, dk_entry *);
  const size_t count = DK_BUFFER_COUNT(&listed, dk_entry *);
  DK_TRY(spill_large(keystore, holders, count, error));
  return is_short_of_memory(keystore) ? unload_small(keystore, holders, count, error) : DK_OK;
}

static bool is_idle(dk_keystore *keystore) {
  return !dk_committer_is_busy(keystore->committer) &&
         dk_steady_micros() - keystore->last_mutation_micros > IDLE_AFTER;
}

/* Building gives way to writers, and to freeing memory. */
static bool may_build(dk_keystore *keystore) {
  return is_idle(keystore) && memory_percent(keystore) < SPILL_FROM_PERCENT;
}

static void list_unbuilt(dk_keystore *keystore, dk_buffer *unbuilt) {
  DK_AUTO_BUFFER dimensions = {};
  list_dimensions(keystore, &dimensions);
  for (size_t i = 0; i < DK_BUFFER_COUNT(&dimensions, dk_entry *); i++) {
    dk_entry *dimension = DK_BUFFER_ITEMS(&dimensions, dk_entry *)[i];
    if (!dk_rows_are_known_built(dimension)) {
      *DK_BUFFER_PUSH(unbuilt, dk_entry *) = dimension;
    }
  }
}

static dk_status build_while_idle(struct dk_upkeep *upkeep, dk_error *error) {
  dk_keystore *keystore = upkeep->keystore;
  const uint64_t commit = dk_committer_durable(keystore->committer);
  if (!keystore->build_when_idle || commit == upkeep->built_commit || !may_build(keystore)) {
    return DK_OK;
  }
  DK_AUTO_BUFFER unbuilt = {};
  list_unbuilt(keystore, &unbuilt);
  const size_t count = DK_BUFFER_COUNT(&unbuilt, dk_entry *);
  for (size_t first = 0, built = 0; first < count; first += built) {
    if (!may_build(keystore)) {
      return DK_OK;
    }
    DK_TRY(dk_rows_build_some(keystore, DK_BUFFER_ITEMS(&unbuilt, dk_entry *) + first,
                              count - first, &built, error));
  }
  if (!is_idle(keystore) || dk_tidy_tables(keystore)) {
    return DK_OK;
  }
  upkeep->built_commit = commit;
  malloc_trim(0); /* what the load and the sort left free */
  return DK_OK;
}

/* Only this thread reopens the store, so it need not enter. */
static dk_status work(struct dk_upkeep *upkeep, dk_error *error) {
  dk_keystore *keystore = upkeep->keystore;
  if (keystore->db == nullptr || dk_committer_failed(keystore->committer) ||
      keystore->rows->failed) {
    DK_TRY(dk_folder_check_room(&keystore->folder, error));
    return dk_keystore_reopen(keystore, error);
  }
  if (dk_steady_micros() >= upkeep->next_release_micros) {
    dk_drop_release(keystore);
    upkeep->next_release_micros = dk_steady_micros() + RETRY_AFTER;
  }
  if (memory_percent(keystore) >= SPILL_FROM_PERCENT) {
    return free_memory(keystore, error);
  }
  return build_while_idle(upkeep, error);
}

static void report(struct dk_upkeep *upkeep, const dk_error *error) {
  const bool harmless = error->status == DK_CANCELLED || error->status == DK_NOT_FOUND;
  if (!harmless && strcmp(error->message, upkeep->last_error.message) != 0) {
    dk_log(DK_LOG_ERROR, "upkeep_failed", "%s", error->message);
  }
  upkeep->last_error = *error;
}

/* Returns false once it must stop. */
static bool rest(struct dk_upkeep *upkeep, int64_t micros) {
  DK_LOCK(&upkeep->mutex);
  if (!upkeep->stopping) {
    dk_condition_wait_until(&upkeep->wake, &upkeep->mutex, dk_steady_micros() + micros);
  }
  return !upkeep->stopping;
}

static void *run(void *argument) {
  struct dk_upkeep *upkeep = argument;
  for (int64_t next_attempt = 0; rest(upkeep, TICK);) {
    dk_error error;
    if (dk_steady_micros() >= next_attempt && work(upkeep, &error) != DK_OK) {
      report(upkeep, &error);
      next_attempt = dk_steady_micros() + RETRY_AFTER;
    }
  }
  return nullptr;
}

void dk_upkeep_start(dk_keystore *keystore) {
  struct dk_upkeep *upkeep = dk_allocate(1, sizeof *upkeep);
  upkeep->keystore = keystore;
  pthread_mutex_init(&upkeep->mutex, nullptr);
  dk_condition_init(&upkeep->wake);
  keystore->upkeep = upkeep;
  upkeep->thread = dk_thread_start("dimkey-upkeep", run, upkeep);
}

static void wake(struct dk_upkeep *upkeep) {
  DK_LOCK(&upkeep->mutex);
  pthread_cond_signal(&upkeep->wake);
}

void dk_upkeep_stop(dk_keystore *keystore) {
  struct dk_upkeep *upkeep = keystore->upkeep;
  if (upkeep != nullptr) {
    upkeep->stopping = true;
    wake(upkeep);
    pthread_join(upkeep->thread, nullptr);
    free(upkeep);
    keystore->upkeep = nullptr;
  }
}

bool dk_upkeep_is_stopping(struct dk_upkeep *upkeep) {
  return upkeep->stopping;
}

void dk_upkeep_check_memory(struct dk_upkeep *upkeep) {
  if (memory_percent(upkeep->keystore) >= SPILL_FROM_PERCENT) {
    wake(upkeep);
  }
}

dk_status dk_upkeep_throttle(struct dk_upkeep *upkeep, size_t payload_bytes, dk_error *error) {
  const size_t percent = memory_percent(upkeep->keystore);
  if (percent < SPILL_FROM_PERCENT) {
    return DK_OK;
  }
  wake(upkeep);
  const size_t pressure = DK_MIN(percent, 100) - SPILL_FROM_PERCENT;
  dk_sleep_micros(
      (int64_t)(payload_bytes / THROTTLED_BYTES_PER_MICRO * pressure / (100 - SPILL_FROM_PERCENT)));
  const int64_t deadline = dk_steady_micros() + THROTTLE_PATIENCE;
  while (memory_percent(upkeep->keystore) >= 100) {
    if (dk_steady_micros() > deadline) {
      return dk_fail(error, DK_UNAVAILABLE,
                     "the indexes fill their share of --memory, and are still being moved to disk");
    }
    dk_sleep_micros(5 * DK_MILLISECOND);
  }
  return DK_OK;
}
