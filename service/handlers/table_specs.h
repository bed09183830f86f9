/* The definitions of tables, from and to the wire. */
#pragma once

#include "dimkey/v1/table.pb-c.h"
#include "keystore/table/relation.h"

/* Fills in the defaults and checks it. The result lives in `arena`. */
dk_status dk_table_from_wire(const Dimkey__V1__TableSpec *spec, dk_arena *arena, dk_table *table,
                             dk_error *error);

/* Describes a table or a dimension, in `arena`. */
void dk_relation_to_wire(dk_entry *entry, dk_arena *arena, Dimkey__V1__Table *message);
