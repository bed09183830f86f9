/* The first half of a repair: from damaged files to a database of their sound records. */
#pragma once

#include "keystore/maintenance/findings.h"
#include "keystore/store/folder.h"

/* Copies what can be read of the store's main database into the new folder `scratch`, and opens
 * that. Where a record is lost, an older value of it may show. */
dk_status dk_remains_gather(const dk_folder *old, const char *scratch, dk_db **db,
                            dk_findings *findings, dk_error *error);
/* Once that database is closed. */
dk_status dk_remains_remove(const char *scratch, dk_error *error);
