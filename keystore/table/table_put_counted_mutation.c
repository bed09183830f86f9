/* A table_put whose answer goes on with how many versions were too old to be kept. It is a mutation
 * of its own since answers are stored, and nodes of every release must store the same. */
#include "keystore/table/writes.h"

static dk_status apply(dk_mutation *mutation) {
  return dk_table_put_apply(mutation, true);
}

const dk_mutation_type dk_table_put_counted_mutation = {.name = "table_put_counted",
                                                        .apply = apply};
