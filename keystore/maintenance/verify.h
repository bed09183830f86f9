/* Checks a store's records against each other, while it goes on serving. It changes nothing. */
#pragma once

#include "keystore/catalog.h"
#include "keystore/dimension/blocks.h"
#include "keystore/maintenance/findings.h"

/* Damage goes into `findings`; it fails only if the check itself could not be finished. */
dk_status dk_verify(dk_keystore *keystore, dk_findings *findings, dk_error *error);

/* Its parts for one dimension. Each fails with DK_DAMAGED at the first fault. */

/* The blocks against the counter, and that no key has two ids. */
dk_status dk_verify_blocks(dk_keystore *keystore, dk_entry *dimension, dk_findings *findings,
                           dk_error *error);
/* The index, if it is in memory, against the blocks. */
dk_status dk_verify_index(dk_keystore *keystore, dk_entry *dimension, dk_findings *findings,
                          dk_error *error);
/* The sorted rows, as far as they are built, against the blocks. */
dk_status dk_verify_rows(dk_keystore *keystore, dk_entry *dimension, dk_findings *findings,
                         dk_error *error);

/* Adds a slot to the counter's figures. */
void dk_tally_slot(dk_counter_value *tally, const dk_slot *slot);
