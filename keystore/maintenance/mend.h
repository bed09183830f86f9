/* The second half of a repair: making one entry's sound records agree with each other. It leaves
 * out what is in doubt, and invents nothing. */
#pragma once

#include "keystore/catalog.h"
#include "keystore/maintenance/findings.h"
#include "keystore/maintenance/id_set.h"

/* Changes the records in `db` of an entry that has a counter. */
dk_status dk_mend(dk_db *db, dk_entry *entry, size_t memory_bytes, dk_findings *findings,
                  dk_error *error);
/* The same for a table, whose indexes it builds anew. */
dk_status dk_mend_table(dk_db *db, const dk_entry *entry, dk_findings *findings, dk_error *error);
/* For dk_mend: rewrites a dimension's history without the members that are in doubt, and adds the
 * ids whose slots must go with them. */
dk_status dk_mend_history(dk_db *db, dk_entry *dimension, dk_findings *findings,
                          dk_id_set *left_out, dk_error *error);
