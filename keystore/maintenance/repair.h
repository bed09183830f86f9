/* Salvaging a damaged store. */
#pragma once

#include "keystore/keystore.h"
#include "keystore/maintenance/findings.h"

/* Makes a fenced store at `new_path` from every record at `old->path` whose checksum holds, and
 * changes nothing there. What it left out, and what it cannot vouch for, goes into `findings`; with
 * none, nothing was lost. `store_id` refuses any other store, or is NULL. */
dk_status dk_repair(const dk_keystore_options *old, const char *store_id, const char *new_path,
                    dk_findings *findings, dk_error *error);
