/* Compacting tables while the store is idle. Writes leave a table in several levels of LevelDB, all
 * of which a read must search. Once a quarter of it is new, it is merged into one. */
#pragma once

#include "keystore/catalog.h"

/* A table's `state`. */
void *dk_tidy_open(dk_keystore *keystore, dk_entry *table);
void dk_tidy_close(void *state);

/* Counts bytes that were written to the table. Any thread. */
void dk_tidy_note(dk_entry *table, size_t bytes);

/* For the upkeep: does about a second of work, and says whether there was any. */
bool dk_tidy_tables(dk_keystore *keystore);
