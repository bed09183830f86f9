/* The second half of a repair: making one entry's sound records agree with each other. It leaves
 * out what is in doubt, and invents nothing. */
#pragma once

#include "keystore/catalog.h"
#include "keystore/maintenance/findings.h"

/* Changes the records in `db` of an entry that has a counter. */
DK_MUST_CHECK dk_status dk_mend(dk_db *db, const dk_entry *entry, size_t memory_bytes,
                                dk_findings *findings, dk_error *error);
/* The same for a table, whose indexes it builds anew. */
DK_MUST_CHECK dk_status dk_mend_table(dk_db *db, const dk_entry *entry, dk_findings *findings,
                                      dk_error *error);
