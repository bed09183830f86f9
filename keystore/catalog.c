#include "keystore/catalog.h"

#include <strings.h>

#define DK_ENTRY(kind) extern const dk_kind kind;
#include "kinds.inc"
#undef DK_ENTRY

static const dk_kind *const kinds[] = {
#define DK_ENTRY(kind) &(kind),
#include "kinds.inc"
#undef DK_ENTRY
};

/* Beside an entry's arena and state: its places in the lists, and what malloc adds. */
constexpr size_t ENTRY_OVERHEAD_BYTES = 64;

struct dk_catalog {
  dk_budget *budget;
  pthread_rwlock_t lock; /* guards the buffers, which hold dk_entry pointers */
  dk_buffer by_name;
  dk_buffer by_number; /* NULL for a dropped one */
  dk_buffer removed;   /* with their states */
  dk_entry *unshown;   /* added by a mutation that has not committed, and may never */
};

const dk_kind *dk_kind_named(dk_bytes name) {
  for (size_t i = 0; i < DK_LENGTH(kinds); i++) {
    if (dk_bytes_equal(name, dk_bytes_of_string(kinds[i]->name))) {
      return kinds[i];
    }
  }
  return nullptr;
}

/* Where the name is, or would go. */
static size_t position_of(const struct dk_catalog *catalog, const char *name) {
  size_t low = 0;
  size_t high = DK_BUFFER_COUNT(&catalog->by_name, dk_entry *);
  while (low < high) {
    const size_t middle = (low + high) / 2;
    if (strcasecmp(DK_BUFFER_ITEMS(&catalog->by_name, dk_entry *)[middle]->name, name) < 0) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

dk_entry *dk_catalog_find(dk_keystore *keystore, const char *name) {
  struct dk_catalog *catalog = keystore->catalog;
  DK_READ_LOCK(&catalog->lock);
  const size_t position = position_of(catalog, name);
  if (position == DK_BUFFER_COUNT(&catalog->by_name, dk_entry *)) {
    return nullptr;
  }
  dk_entry *entry = DK_BUFFER_ITEMS(&catalog->by_name, dk_entry *)[position];
  return dk_name_equal(entry->name, name) ? entry : nullptr;
}

dk_entry *dk_catalog_find_number(dk_keystore *keystore, uint32_t number) {
  struct dk_catalog *catalog = keystore->catalog;
  DK_READ_LOCK(&catalog->lock);
  return number < DK_BUFFER_COUNT(&catalog->by_number, dk_entry *)
             ? DK_BUFFER_ITEMS(&catalog->by_number, dk_entry *)[number]
             : nullptr;
}

void dk_catalog_list(dk_keystore *keystore, dk_buffer *entries) {
  DK_READ_LOCK(&keystore->catalog->lock);
  dk_buffer_put(entries, dk_buffer_bytes(&keystore->catalog->by_name));
}

dk_status dk_catalog_resolve(const dk_mutation *mutation, uint32_t number, const dk_kind *kind,
                             dk_entry **entry) {
  *entry = dk_catalog_find_number(mutation->keystore, number);
  if (*entry == nullptr || (kind != nullptr && (*entry)->kind != kind)) {
    return dk_fail(mutation->error, DK_NOT_FOUND, "the %s was dropped meanwhile",
                   kind == nullptr ? "counter" : kind->name);
  }
  return DK_OK;
}

typedef struct {
  struct dk_catalog *catalog;
  dk_entry *entry;
  const void *definition;
} entry_change;

static size_t entry_bytes(const dk_entry *entry) {
  return entry->arena.used_bytes + entry->kind->state_bytes + ENTRY_OVERHEAD_BYTES;
}

static void list_by_number(struct dk_catalog *catalog, dk_entry *entry) {
  while (DK_BUFFER_COUNT(&catalog->by_number, dk_entry *) <= entry->number) {
    *DK_BUFFER_PUSH(&catalog->by_number, dk_entry *) = nullptr;
  }
  DK_BUFFER_ITEMS(&catalog->by_number, dk_entry *)[entry->number] = entry;
}

static void show_entry(const void *argument) {
  const entry_change *change = argument;
  struct dk_catalog *catalog = change->catalog;
  DK_WRITE_LOCK(&catalog->lock);
  const size_t position = position_of(catalog, change->entry->name);
  const size_t after = catalog->by_name.size - position * sizeof(dk_entry *);
  dk_buffer_extend(&catalog->by_name, sizeof(dk_entry *));
  dk_entry **place = DK_BUFFER_ITEMS(&catalog->by_name, dk_entry *) + position;
  memmove(place + 1, place, after);
  *place = change->entry;
  list_by_number(catalog, change->entry);
  catalog->unshown = nullptr;
  catalog->budget->catalog_bytes += entry_bytes(change->entry);
}

static void hide_entry(const void *argument) {
  const entry_change *change = argument;
  struct dk_catalog *catalog = change->catalog;
  DK_WRITE_LOCK(&catalog->lock);
  const size_t position = position_of(catalog, change->entry->name);
  dk_entry **place = DK_BUFFER_ITEMS(&catalog->by_name, dk_entry *) + position;
  catalog->by_name.size -= sizeof(dk_entry *);
  memmove(place, place + 1, catalog->by_name.size - position * sizeof(dk_entry *));
  DK_BUFFER_ITEMS(&catalog->by_number, dk_entry *)[change->entry->number] = nullptr;
  *DK_BUFFER_PUSH(&catalog->removed, dk_entry *) = change->entry;
  catalog->budget->catalog_bytes -= entry_bytes(change->entry);
}

static void show_definition(const void *argument) {
  const entry_change *change = argument;
  atomic_store(&change->entry->definition, change->definition);
}

static void encode_entry(const dk_kind *kind, const char *name, const dk_uuid *id,
                         dk_bytes definition, dk_buffer *out) {
  dk_buffer_put_sized(out, dk_bytes_of_string(kind->name));
  dk_buffer_put_sized(out, dk_bytes_of_string(name));
  dk_buffer_put_sized(out, dk_bytes_of_string(id->text));
  dk_buffer_put(out, definition);
}

static const void *decode_definition(dk_arena *arena, const dk_kind *kind, dk_reader *reader) {
  if (kind->decode == nullptr) {
    return nullptr;
  }
  /* A copy, so that the definition may borrow from it. */
  reader->rest = dk_arena_copy(arena, reader->rest);
  return kind->decode(reader, arena);
}

dk_entry *dk_entry_decode(uint32_t number, dk_bytes record, dk_arena *arena) {
  dk_entry *entry = DK_ARENA_NEW(arena, dk_entry, 1);
  dk_reader reader = dk_reader_of(record);
  entry->number = number;
  entry->kind = dk_kind_named(dk_read_sized(&reader));
  dk_read_string(&reader, entry->name, sizeof entry->name);
  dk_read_string(&reader, entry->id.text, sizeof entry->id.text);
  if (entry->kind == nullptr) {
    return nullptr;
  }
  entry->definition = decode_definition(arena, entry->kind, &reader);
  return dk_reader_finished(&reader) ? entry : nullptr;
}

/* NULL if the record cannot be read. A store may have many entries, so the record is decoded once
 * just to learn how much memory to take. */
static dk_entry *open_entry(dk_keystore *keystore, uint32_t number, dk_bytes record) {
  DK_AUTO_ARENA trial = {};
  if (dk_entry_decode(number, record, &trial) == nullptr) {
    return nullptr;
  }
  dk_arena arena = {};
  dk_arena_reserve(&arena, trial.used_bytes);
  dk_entry *entry = dk_entry_decode(number, record, &arena);
  entry->arena = arena;
  pthread_mutex_init(&entry->counter.mutex, nullptr);
  entry->state = entry->kind->open == nullptr ? nullptr : entry->kind->open(keystore, entry);
  return entry;
}

/* Takes NULL. */
static void close_entry(dk_entry *entry) {
  if (entry == nullptr) {
    return;
  }
  if (entry->kind->close != nullptr) {
    entry->kind->close(entry->state);
  }
  dk_arena arena = entry->arena;
  dk_arena_free(&arena);
}

static size_t needed_mebibytes(size_t catalog_bytes) {
  return catalog_bytes * DK_BUDGET_PER_CATALOG_BYTE / DK_MIB + 1;
}

/* Past its share, since attributes, and the other nodes of a group, add to a full catalog. */
static bool is_too_large_to_open(dk_budget *budget) {
  return budget->catalog_bytes > 2 * dk_budget_catalog_bytes(budget);
}

/* Once they are too many it keeps no more, and only measures them. */
static dk_status read_entries(dk_keystore *keystore, dk_error *error) {
  const dk_record_key first = dk_record_of(DK_SPACE_ENTRY, 0);
  DK_AUTO_CURSOR cursor = dk_cursor_open(keystore->db);
  DK_AUTO_CURSOR counters = dk_cursor_open(keystore->db);
  for (dk_cursor_seek(&cursor, dk_record_bytes(&first), 1); cursor.valid; dk_cursor_next(&cursor)) {
    const uint32_t number = dk_record_owner(cursor.key);
    dk_entry *entry = number <= keystore->state.entries_made
                          ? open_entry(keystore, number, cursor.value)
                          : nullptr;
    if (entry == nullptr) {
      return dk_db_damaged(keystore->db, "the catalog cannot be read", error);
    }
    keystore->budget.catalog_bytes += entry_bytes(entry);
    if (is_too_large_to_open(&keystore->budget)) {
      close_entry(entry);
      continue;
    }
    *DK_BUFFER_PUSH(&keystore->catalog->by_name, dk_entry *) = entry;
    list_by_number(keystore->catalog, entry);
    if (entry->kind->has_counter) {
      DK_TRY(dk_counter_read(&counters, number, &entry->counter.pending, error));
      entry->counter.durable = entry->counter.pending;
    }
  }
  return dk_cursor_check(&cursor, error);
}

static int compare_names(const void *a, const void *b) {
  return strcasecmp((*(dk_entry *const *)a)->name, (*(dk_entry *const *)b)->name);
}

dk_status dk_catalog_open(dk_keystore *keystore, dk_error *error) {
  struct dk_catalog *catalog = keystore->catalog = dk_allocate(1, sizeof *catalog);
  catalog->budget = &keystore->budget;
  dk_rwlock_init(&catalog->lock);
  DK_TRY(read_entries(keystore, error));
  if (is_too_large_to_open(catalog->budget)) {
    return dk_fail(error, DK_TOO_LARGE,
                   "the store's dimensions, sequences and tables need --memory %zuM or more",
                   needed_mebibytes(catalog->budget->catalog_bytes));
  }
  const size_t count = DK_BUFFER_COUNT(&catalog->by_name, dk_entry *);
  if (count > 1) {
    qsort(catalog->by_name.data, count, sizeof(dk_entry *), compare_names);
  }
  return DK_OK;
}

static void close_entries(dk_buffer *entries) {
  for (size_t i = 0; i < DK_BUFFER_COUNT(entries, dk_entry *); i++) {
    close_entry(DK_BUFFER_ITEMS(entries, dk_entry *)[i]);
  }
  dk_buffer_free(entries);
}

void dk_catalog_close(dk_keystore *keystore) {
  struct dk_catalog *catalog = keystore->catalog;
  if (catalog == nullptr) {
    return;
  }
  close_entries(&catalog->by_name);
  close_entries(&catalog->removed);
  close_entry(catalog->unshown);
  dk_buffer_free(&catalog->by_number);
  free(catalog);
  keystore->catalog = nullptr;
  keystore->budget.catalog_bytes = 0;
}

dk_status dk_catalog_check_room(dk_keystore *keystore, dk_error *error) {
  const size_t bytes = keystore->budget.catalog_bytes;
  if (bytes < dk_budget_catalog_bytes(&keystore->budget)) {
    return DK_OK;
  }
  DK_READ_LOCK(&keystore->catalog->lock);
  const size_t count = DK_MAX(DK_BUFFER_COUNT(&keystore->catalog->by_name, dk_entry *), 1);
  return dk_fail(error, DK_TOO_LARGE,
                 "%zu dimensions, sequences and tables fill their share of --memory %zuM: raise "
                 "it by %zuM for each thousand more",
                 count, keystore->budget.total_bytes / DK_MIB,
                 needed_mebibytes(bytes / count * 1000));
}

dk_status dk_catalog_add(dk_mutation *mutation, const dk_entry_plan *plan) {
  dk_keystore *keystore = mutation->keystore;
  if (DK_BUFFER_COUNT(&keystore->catalog->by_name, dk_entry *) >= DK_CATALOG_MAX_ENTRIES) {
    return dk_fail(mutation->error, DK_TOO_LARGE,
                   "a store holds at most %d dimensions, sequences and tables",
                   DK_CATALOG_MAX_ENTRIES);
  }
  dk_store_state state = dk_state_get(keystore);
  DK_AUTO_BUFFER record = {};
  encode_entry(plan->kind, plan->name, &plan->id, plan->definition, &record);
  dk_entry *entry = open_entry(keystore, ++state.entries_made, dk_buffer_bytes(&record));
  if (entry == nullptr) {
    return dk_fail(mutation->error, DK_DAMAGED, "the definition of %s cannot be read", plan->name);
  }
  keystore->catalog->unshown = entry;
  dk_transaction *transaction = &mutation->transaction;
  const dk_record_key key = dk_record_of(DK_SPACE_ENTRY, entry->number);
  dk_batch_put(&transaction->batch, dk_record_bytes(&key), dk_buffer_bytes(&record));
  dk_state_change(keystore, transaction, &state);
  if (plan->kind->has_counter) {
    entry->counter.pending = (dk_counter_value){.last_id = plan->start - 1, .max_id = plan->max_id};
    dk_counter_skip(&entry->counter.pending, state.skipped_ids);
    dk_counter_commit(mutation, entry);
  }
  const entry_change change = {keystore->catalog, entry};
  dk_transaction_on_commit(transaction, show_entry, &change, sizeof change);
  return DK_OK;
}

void dk_catalog_redefine(dk_mutation *mutation, dk_entry *entry, dk_bytes definition) {
  struct dk_catalog *catalog = mutation->keystore->catalog;
  dk_reader reader = dk_reader_of(definition);
  DK_AUTO_ARENA trial = {};
  dk_reader trial_reader = reader;
  decode_definition(&trial, entry->kind, &trial_reader);
  dk_arena_reserve(&entry->arena, trial.used_bytes);
  catalog->budget->catalog_bytes += trial.used_bytes;
  const entry_change change = {catalog, entry,
                               decode_definition(&entry->arena, entry->kind, &reader)};
  DK_ASSERT(dk_reader_finished(&reader));
  DK_AUTO_BUFFER record = {};
  encode_entry(entry->kind, entry->name, &entry->id, definition, &record);
  const dk_record_key key = dk_record_of(DK_SPACE_ENTRY, entry->number);
  dk_batch_put(&mutation->transaction.batch, dk_record_bytes(&key), dk_buffer_bytes(&record));
  dk_transaction_on_commit(&mutation->transaction, show_definition, &change, sizeof change);
}

void dk_catalog_remove(dk_mutation *mutation, dk_entry *entry) {
  const dk_record_key key = dk_record_of(DK_SPACE_ENTRY, entry->number);
  dk_batch_delete(&mutation->transaction.batch, dk_record_bytes(&key));
  const dk_record_key counter = dk_record_of(DK_SPACE_COUNTER, entry->number);
  dk_batch_delete(&mutation->transaction.batch, dk_record_bytes(&counter));
  const entry_change change = {mutation->keystore->catalog, entry};
  dk_transaction_on_commit(&mutation->transaction, hide_entry, &change, sizeof change);
}

bool dk_catalog_has_removed(dk_keystore *keystore) {
  DK_READ_LOCK(&keystore->catalog->lock);
  return keystore->catalog->removed.size > 0;
}

void dk_catalog_release_removed(dk_keystore *keystore, dk_buffer *numbers) {
  dk_buffer *removed = &keystore->catalog->removed;
  for (size_t i = 0; i < DK_BUFFER_COUNT(removed, dk_entry *); i++) {
    *DK_BUFFER_PUSH(numbers, uint32_t) = DK_BUFFER_ITEMS(removed, dk_entry *)[i]->number;
  }
  close_entries(removed);
}
