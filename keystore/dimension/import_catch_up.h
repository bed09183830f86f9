/* A fenced store is behind its warehouse, so an import that disagrees with it tells of what has
 * happened since the backup:
 *
 *   an id with another key           the member was renamed
 *   a member's id without a key      it was erased
 *   a key with a later id            it was erased, and has come again
 *   a key with an id that is erased  the row is older than the erasure
 *
 * The third is not inferred where there is history, since the later id may be a version's. */
#pragma once

#include "keystore/dimension/import.h"

/* After dk_import_open and before the first row. It does nothing unless the store is fenced.
 * `dimension` may be NULL. */
dk_status dk_catch_up_open(dk_import *import, dk_entry *dimension, dk_error *error);

/* Changes nothing. Takes the sorted pairs, in which ids may repeat, and checks them all. Leaves
 * each id once, as the dimension will take it after dk_catch_up_before. */
dk_status dk_catch_up_plan(dk_import *import, dk_entry *dimension, dk_error *error);
/* Erases and renames members that the dimension has. */
dk_status dk_catch_up_before(const dk_import *import, const dk_entry *dimension, dk_error *error);
/* Renames members that the import has added. */
dk_status dk_catch_up_after(const dk_import *import, const dk_entry *dimension, dk_error *error);
