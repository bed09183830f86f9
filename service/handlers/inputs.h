/* What the calls that stream one input share: Import, Load and LoadTable. */
#pragma once

#include "dimkey/v1/history.pb-c.h"
#include "keystore/dimension/rejects.h"
#include "keystore/history/load_input.h"
#include "service/handlers/entries.h"

typedef struct {
  const char *name;
  const char *pinned_id;
  Dimkey__V1__DimensionSpec *create; /* or NULL */
  bool dry_run;
} dk_input_target;

/* Checks the rights, and leaves `*dimension` NULL if it is to be made. `spec` borrows from the
 * target and `arena`. */
dk_status dk_call_find_target(dk_call *call, const dk_input_target *target, dk_arena *arena,
                              dk_entry **dimension, dk_dimension_spec *spec);

/* Refuses more keys than a message may hold. */
dk_status dk_call_read_parts(dk_call *call, Dimkey__V1__Column *const *messages, size_t count,
                             dk_column **parts);
/* NULL for a column that is left out. */
dk_status dk_call_read_optional(dk_call *call, const Dimkey__V1__Column *message,
                                const dk_column **column);
/* `message` may be NULL. */
dk_status dk_call_read_observations(dk_call *call, const Dimkey__V1__Observations *message,
                                    dk_observation_columns *columns);
/* Counts the row of a failure in one message through the whole input. */
dk_status dk_call_blame_input(dk_call *call, uint64_t rows_before);

/* Takes one message, and says whether it was marked as the last. */
typedef dk_status dk_message_reader(dk_call *call, void *context, const void *message, bool *last);
/* Reads from the first message to the last, and refuses an input that was cut short. */
dk_status dk_call_read_input(dk_call *call, const void *message, dk_message_reader *read,
                             void *context);

/* They borrow their messages. Rows are counted from 1. */
Dimkey__V1__Error **dk_rejects_to_wire(const dk_reject *rejects, size_t count, dk_arena *arena);
Dimkey__V1__Error **dk_reject_list_to_wire(const dk_reject_list *list, size_t *count,
                                           dk_arena *arena);
