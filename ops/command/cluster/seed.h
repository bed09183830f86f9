/* The backup that a node starts from. */
#pragma once

#include "keystore/maintenance/backup.h"

/* Makes a node's store from it. That store issues nothing until it follows its group's log. */
dk_status dk_seed_restore(const char *backup_path, const char *store_path, dk_error *error);
/* Unless the store belongs to a group already, refuses a backup that does not hold all of it. */
dk_status dk_seed_check(const char *backup_path, dk_keystore *keystore, dk_error *error);

/* Checks the whole file, and gives its header. */
dk_status dk_seed_inspect(const char *backup_path, dk_backup_header *header, dk_error *error);
