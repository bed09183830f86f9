/* The part of relation.h that reads a dimension: a row for each member, from the sorted rows. The
 * unknown member and imported special rows have no key to be sorted by, and are read apart. */
#pragma once

#include "keystore/table/relation.h"

dk_relation dk_member_relation(dk_entry *dimension, dk_arena *arena);

dk_status dk_member_reader_open(dk_relation_reader *reader, dk_keystore *keystore, dk_error *error);
dk_status dk_member_read(dk_relation_reader *reader, dk_error *error);
/* Reads the next row without a key, until none is `found`. */
dk_status dk_member_read_special(dk_relation_reader *reader, dk_error *error);
/* Takes NULL. */
void dk_member_reader_close(struct dk_member_reader *members);
