#include "keystore/dimension/members.h"

#include "base/log.h"
#include "keystore/dimension/index_load.h"
#include "keystore/dimension/rows.h"
#include "keystore/history/timelines.h"
#include "keystore/upkeep.h"

/* Of the indexes' share of memory: loading and caching stop here, short of where spilling starts.
 */
constexpr int FILL_PERCENT = 75;
/* An index of less is loaded whole even when memory is short. */
constexpr size_t SMALL_INDEX_BYTES = 64 * DK_KIB;
/* An index of fewer keys loads in a few hundredths of a second. */
constexpr int LARGE_DIMENSION_KEYS = 1000000;
/* Reading one row takes about as long as loading this many keys. */
constexpr int KEYS_PER_ROW_READ = 64;

void *dk_members_open(dk_keystore *keystore, dk_entry *dimension) {
  (void)dimension;
  dk_members *members = dk_allocate(1, sizeof *members);
  pthread_mutex_init(&members->loading, nullptr);
  pthread_mutex_init(&members->cache_writer, nullptr);
  dk_rwlock_init(&members->lock);
  members->timelines = dk_timelines_new(&keystore->budget);
  return members;
}

void dk_members_close(void *state) {
  dk_members *members = state;
  dk_index_free(members->index);
  dk_index_free(members->cache);
  dk_timelines_free(members->timelines);
  free(members);
}

/* `cache` is NULL for a whole index. */
static void install(dk_members *members, dk_index *index, dk_index *cache) {
  DK_AUTO_INDEX *old_index = nullptr;
  DK_AUTO_INDEX *old_cache = nullptr;
  DK_WRITE_LOCK(&members->lock); /* released before they are freed */
  old_index = members->index;
  old_cache = members->cache;
  members->cache = cache;
  members->partial = cache != nullptr;
  members->row_reads = 0;
  members->index = index;
}

static dk_status replace_index(dk_keystore *keystore, dk_entry *dimension, bool partial,
                               dk_error *error) {
  dk_index *index = nullptr;
  DK_TRY(dk_index_load(keystore, dimension, partial, &index, error));
  install(dk_members_of(dimension), index,
          partial ? dk_index_new(0, &keystore->budget.index_bytes) : nullptr);
  dk_upkeep_check_memory(keystore->upkeep);
  return DK_OK;
}

static size_t whole_index_bytes(const dk_counter_value *counter) {
  return dk_index_estimate_bytes(counter->slots, counter->key_bytes);
}

static bool whole_index_fits(dk_keystore *keystore, const dk_counter_value *counter) {
  const size_t size = whole_index_bytes(counter);
  return size < SMALL_INDEX_BYTES ||
         dk_budget_index_percent(&keystore->budget, size) < FILL_PERCENT;
}

dk_status dk_members_load(dk_keystore *keystore, dk_entry *dimension, dk_error *error) {
  dk_members *members = dk_members_of(dimension);
  if (members->index != nullptr) {
    return DK_OK;
  }
  /* Without the turn: no mutation changes the blocks before it has come through here. */
  DK_LOCK(&members->loading);
  if (members->index != nullptr) {
    return DK_OK;
  }
  const dk_counter_value counter = dk_counter_get(dimension);
  bool partial = !whole_index_fits(keystore, &counter);
  if (partial) {
    DK_TRY(dk_rows_build(keystore, dimension, error));
  } else if (counter.slots > LARGE_DIMENSION_KEYS) {
    uint64_t backlog = 0;
    /* Rows that cannot be read are no reason to fail: the blocks have every key. */
    partial = dk_rows_backlog(keystore, dimension, &backlog, &(dk_error){}) == DK_OK &&
              backlog < counter.slots / 4;
  }
  return replace_index(keystore, dimension, partial, error);
}

static dk_status reload_in_turn(dk_keystore *keystore, dk_transaction *turn, dk_entry *dimension,
                                bool partial, dk_error *error) {
  DK_TRY(dk_transaction_settle(turn, error));
  const dk_members *members = dk_members_of(dimension);
  /* Meanwhile it may have been unloaded, or loaded whole by another. */
  if (members->index == nullptr || (!partial && !members->partial)) {
    return DK_OK;
  }
  return replace_index(keystore, dimension, partial, error);
}

/* Holds up writers, but not lookups. */
static dk_status reload(dk_keystore *keystore, dk_entry *dimension, bool partial, dk_error *error) {
  dk_transaction turn;
  DK_TRY(dk_transaction_begin(keystore->committer, &turn, error));
  const dk_status status = reload_in_turn(keystore, &turn, dimension, partial, error);
  dk_transaction_end(&turn, DK_END_DISCARD);
  return status;
}

dk_status dk_members_spill(dk_keystore *keystore, dk_entry *dimension, dk_error *error) {
  DK_TRY(dk_rows_build(keystore, dimension, error));
  return reload(keystore, dimension, true, error);
}

bool dk_members_is_small(dk_entry *dimension) {
  const dk_counter_value counter = dk_counter_get(dimension);
  return DK_MIN(whole_index_bytes(&counter), dk_members_bytes(dimension)) < SMALL_INDEX_BYTES;
}

void dk_members_unload(dk_entry *dimension) {
  dk_members *members = dk_members_of(dimension);
  /* Without an index it may be loading, which needs no turn. */
  if (members->index != nullptr) {
    install(members, nullptr, nullptr);
  }
}

void dk_members_empty_cache(dk_keystore *keystore, dk_entry *dimension) {
  dk_members *members = dk_members_of(dimension);
  dk_timelines_empty(members->timelines);
  DK_WRITE_LOCK(&members->lock);
  if (members->cache != nullptr) {
    dk_index_free(members->cache);
    members->cache = dk_index_new(0, &keystore->budget.index_bytes);
    members->row_reads = 0;
  }
}

size_t dk_members_bytes(dk_entry *dimension) {
  dk_members *members = dk_members_of(dimension);
  DK_READ_LOCK(&members->lock);
  return dk_timelines_bytes(members->timelines) +
         (members->index == nullptr ? 0 : dk_index_bytes(members->index)) +
         (members->cache == nullptr ? 0 : dk_index_bytes(members->cache));
}

static void cache(dk_keystore *keystore, dk_members *members, dk_bindings *read) {
  if (dk_budget_index_percent(&keystore->budget, 0) < FILL_PERCENT) {
    DK_LOCK(&members->cache_writer);
    dk_bindings_move_to(read, members->cache);
    dk_index_publish(members->cache, dk_index_position(members->cache));
  }
}

/* Fills in the ids that the index did not have. */
static dk_status find_below_watermark(dk_keystore *keystore, dk_entry *dimension,
                                      const dk_bytes *keys, size_t count, int64_t *ids,
                                      dk_error *error) {
  dk_members *members = dk_members_of(dimension);
  DK_AUTO_FREE int64_t *cached = dk_allocate(count, sizeof *cached);
  dk_index_find(members->cache, keys, count, DK_VIEW_DURABLE, cached);
  DK_CLEANUP(dk_row_reader_close) dk_row_reader reader = {};
  DK_TRY(dk_row_reader_open(&reader, keystore, dimension, error));
  DK_AUTO_BINDINGS read = {};
  uint64_t row_reads = 0;
  for (size_t i = 0; i < count; i++) {
    if (ids[i] == DK_NO_ID) {
      ids[i] = cached[i];
    }
    if (ids[i] != DK_NO_ID || keys[i].data == nullptr) {
      continue;
    }
    DK_TRY(dk_row_reader_find(&reader, keys[i], &ids[i], error));
    row_reads++;
    if (ids[i] != DK_NO_ID) {
      dk_bindings_add(&read, keys[i], ids[i]);
    }
  }
  members->row_reads += row_reads;
  cache(keystore, members, &read);
  return DK_OK;
}

/* For whoever has the lock. */
static dk_status find_loaded(dk_keystore *keystore, dk_entry *dimension, const dk_bytes *keys,
                             size_t count, dk_view view, int64_t *ids, size_t *found,
                             dk_error *error) {
  dk_members *members = dk_members_of(dimension);
  *found = dk_index_find(members->index, keys, count, view, ids);
  if (*found == count) {
    return DK_OK;
  }
  if (members->partial) {
    DK_TRY(find_below_watermark(keystore, dimension, keys, count, ids, error));
  }
  size_t known = 0;
  for (size_t i = 0; i < count; i++) {
    known += ids[i] >= DK_LOWEST_ID;
    ids[i] = ids[i] == DK_UNBOUND_ID ? DK_NO_ID : ids[i];
  }
  *found = known;
  return DK_OK;
}

/* Once reading rows has cost as much as loading would, loads the whole index if it fits. If not,
 * a full cache is emptied now and then, so that it follows the keys in use. */
static void adapt(dk_keystore *keystore, dk_entry *dimension) {
  const uint64_t row_reads = dk_members_of(dimension)->row_reads;
  if (row_reads == 0) {
    return;
  }
  const dk_counter_value counter = dk_counter_get(dimension);
  dk_error error;
  if (row_reads > counter.slots / KEYS_PER_ROW_READ && whole_index_fits(keystore, &counter)) {
    if (reload(keystore, dimension, false, &error) != DK_OK) {
      dk_members_of(dimension)->row_reads = 0;
      dk_log(DK_LOG_WARNING, "index_not_loaded", "dimension %s: %s", dimension->name,
             error.message);
    }
  } else if (row_reads > 4 * counter.slots) {
    dk_members_empty_cache(keystore, dimension);
  }
}

dk_status dk_members_find(dk_keystore *keystore, dk_entry *dimension, const dk_bytes *keys,
                          size_t count, dk_view view, int64_t *ids, size_t *found,
                          dk_error *error) {
  dk_members *members = dk_members_of(dimension);
  for (;;) {
    DK_TRY(dk_members_load(keystore, dimension, error));
    if (view == DK_VIEW_DURABLE) {
      adapt(keystore, dimension);
    }
    DK_READ_LOCK(&members->lock);
    if (members->index != nullptr) { /* or it was unloaded just now */
      return find_loaded(keystore, dimension, keys, count, view, ids, found, error);
    }
  }
}

dk_status dk_members_find_unindexed(dk_keystore *keystore, dk_entry *dimension,
                                    const dk_bytes *keys, size_t count, int64_t *ids,
                                    dk_error *error) {
  DK_TRY(dk_members_load(keystore, dimension, error));
  if (dk_members_of(dimension)->partial) {
    size_t found = 0;
    return dk_members_find(keystore, dimension, keys, count, DK_VIEW_PENDING, ids, &found, error);
  }
  for (size_t i = 0; i < count; i++) {
    ids[i] = DK_NO_ID;
  }
  return DK_OK;
}

typedef struct {
  dk_index *index;
  uint64_t position;
} publication;

static void publish(const void *argument) {
  const publication *written = argument;
  dk_index_publish(written->index, written->position);
}

void dk_members_commit(dk_mutation *mutation, dk_entry *dimension) {
  dk_index *index = dk_members_of(dimension)->index;
  const publication written = {index, dk_index_position(index)};
  dk_counter_commit(mutation, dimension);
  dk_transaction_on_commit(&mutation->transaction, publish, &written, sizeof written);
}
