/* The named things of a store: dimensions, sequences and tables. It shows only what is on disk.
 *
 * An entry, and every definition that it has had, lives until its user leaves the keystore. Each
 * keystore/.../NAME_kind.c defines `dk_NAME_kind`. */
#pragma once

#include "base/field.h"
#include "keystore/counter.h"
#include "keystore/mutation.h"

constexpr int DK_CATALOG_MAX_ENTRIES = 100000;

typedef struct dk_entry dk_entry;

typedef struct {
  const char *name; /* stored */
  bool has_counter;
  size_t state_bytes; /* about what `open` allocates */
  /* The rest may be NULL. This one builds a definition in `arena`, or fails the reader. */
  const void *(*decode)(dk_reader *reader, dk_arena *arena);
  /* Makes and frees the entry's `state`, without reading the store. */
  void *(*open)(dk_keystore *keystore, dk_entry *entry);
  void (*close)(void *state);
  /* Checks the entry's cells in `view`, which it may move, while the store goes on changing. Fails
   * with DK_DAMAGED at the first fault, in words that hold no key or value. */
  dk_status (*verify)(dk_cursor *view, dk_entry *entry, dk_error *error);
} dk_kind;

struct dk_entry {
  const dk_kind *kind;
  uint32_t number;
  char name[DK_NAME_MAX + 1];
  dk_uuid id;
  _Atomic(const void *) definition; /* never changed, only replaced */
  dk_counter counter;
  void *state;
  dk_arena arena; /* holds the entry and its definitions; belongs to whoever has the turn */
};

/* Refuses a catalog that is far too large for the budget. */
dk_status dk_catalog_open(dk_keystore *keystore, dk_error *error);
void dk_catalog_close(dk_keystore *keystore);

/* Each gives NULL if there is none. */
dk_entry *dk_catalog_find(dk_keystore *keystore, const char *name);
dk_entry *dk_catalog_find_number(dk_keystore *keystore, uint32_t number);
/* Appends a dk_entry pointer for each, in order of name. */
void dk_catalog_list(dk_keystore *keystore, dk_buffer *entries);

/* For `apply`: the entry that a payload names by number, unless it was dropped since. */
dk_status dk_catalog_resolve(const dk_mutation *mutation, uint32_t number, const dk_kind *kind,
                             dk_entry **entry);

/* What a new entry is made from. Its submitter draws the id. */
typedef struct {
  const dk_kind *kind;
  const char *name;
  dk_uuid id;
  dk_bytes definition;
  int64_t start; /* of its counter */
  int64_t max_id;
} dk_entry_plan;

/* Makes the entry unless one of that name exists, and gives whichever then has the name. */
dk_status dk_catalog_create(dk_keystore *keystore, const dk_entry_plan *plan, dk_entry **entry,
                            dk_error *error);

/* Refuses one more entry if the catalog has taken its share of the budget. Budgets differ from node
 * to node, so this comes before a mutation is submitted. */
dk_status dk_catalog_check_room(dk_keystore *keystore, dk_error *error);

/* The next three are for mutations that run alone, and take effect on commit. */
dk_status dk_catalog_add(dk_mutation *mutation, const dk_entry_plan *plan);
void dk_catalog_redefine(dk_mutation *mutation, dk_entry *entry, dk_bytes definition);
/* Deletes its counter too, and leaves its other records. */
void dk_catalog_remove(dk_mutation *mutation, dk_entry *entry);

/* Whether an entry that was removed still takes memory. */
bool dk_catalog_has_removed(dk_keystore *keystore);
/* Frees those entries, and appends the number of each as a uint32_t. For the owner of the gate. */
void dk_catalog_release_removed(dk_keystore *keystore, dk_buffer *numbers);

/* Reads an entry's record into `arena`, without its counter or state. NULL if it is damaged. */
dk_entry *dk_entry_decode(uint32_t number, dk_bytes record, dk_arena *arena);

/* NULL if there is none. */
const dk_kind *dk_kind_named(dk_bytes name);
