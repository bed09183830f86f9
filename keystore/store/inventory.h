/* What a closed database should hold, and whether it does.
 *
 * Opening a database deletes its logs, and every table that its MANIFEST does not name. So damage
 * must be found before, while there is still something to salvage. */
#pragma once

#include "base/buffer.h"

/* Zeroed is empty. */
typedef struct {
  uint64_t oldest_log; /* older ones have become tables */
  dk_buffer tables;    /* a bit for each number */
} dk_inventory;

#define DK_AUTO_INVENTORY DK_CLEANUP(dk_inventory_free) dk_inventory

/* Reads the MANIFEST, and fails with DK_DAMAGED and the bare cause unless it is sound and all that
 * it names is there. Changes nothing. */
dk_status dk_inventory_read(const char *path, dk_inventory *inventory, dk_error *error);
bool dk_inventory_has_table(const dk_inventory *inventory, uint64_t number);
void dk_inventory_free(dk_inventory *inventory);

/* Checks the logs too, and cuts off a write that power loss tore. With `derived`, it cuts a log at
 * any damage. */
dk_status dk_inventory_prepare(const char *path, bool derived, dk_error *error);

/* Adds one record of a MANIFEST to the inventory. False if it is not one. */
bool dk_inventory_apply(dk_inventory *inventory, dk_bytes edit);
