/* A store's folder:
 *   main/  the database; the store exists once this does
 *   mark   shows whether main/ has lost its tail, and whether the folder is a copy
 *   rows/  a database derived from main/, which can be deleted while the store is closed */
#pragma once

#include "keystore/store/db.h"

#define DK_MAIN_FOLDER "main"
#define DK_ROWS_FOLDER "rows"
#define DK_MARK_FILE "mark"
#define DK_MAIN_DAMAGE_ADVICE "restore a backup, or salvage the store with `dimkey repair NEW_DIR`"

typedef struct {
  char *path;
  int descriptor; /* holds the lock */
} dk_folder;

/* Locks the folder against other processes. With `make`, a missing one is made, private. */
dk_status dk_folder_open(dk_folder *folder, const char *path, bool make, dk_error *error);
/* Takes a zeroed one. */
void dk_folder_close(dk_folder *folder);

bool dk_folder_has(const dk_folder *folder, const char *name);
bool dk_folder_has_store(const dk_folder *folder);
/* Fails with DK_NOT_FOUND unless it has. */
dk_status dk_folder_check_store(const dk_folder *folder, dk_error *error);

/* Writes the first records of a new store, and syncs them. */
typedef dk_status dk_folder_filler(dk_db *db, void *context, dk_error *error);
/* Makes main/, whole or not at all. Refuses a folder that holds anything. */
dk_status dk_folder_create_store(const dk_folder *folder, dk_folder_filler *fill, void *context,
                                 dk_error *error);

/* Likewise puts another database in the place of main/, which `fill` may read but must close, and
 * removes rows/. */
dk_status dk_folder_replace_store(const dk_folder *folder, dk_folder_filler *fill, void *context,
                                  dk_error *error);
/* Before a store is used: finishes or undoes one of those two, if its process died. */
dk_status dk_folder_settle(const dk_folder *folder, dk_error *error);

dk_db_options dk_folder_main_options(size_t write_buffer_bytes);
dk_status dk_folder_open_main(const dk_folder *folder, size_t write_buffer_bytes, dk_db **db,
                              dk_error *error);

/* Whether a file of that size can be made: a quota or a failing disk shows in no free space. */
dk_status dk_folder_try_writing(const dk_folder *folder, size_t bytes, dk_error *error);
uint64_t dk_folder_free_bytes(const dk_folder *folder);
/* Fails with DK_DISK_FULL while there is still room to compact and to reopen. */
dk_status dk_folder_check_room(const dk_folder *folder, dk_error *error);
