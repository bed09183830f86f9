/* Checks a dimension's attributes and history against one another and against its slots. */
#pragma once

#include "keystore/history/ledger.h"
#include "keystore/history/load_times.h"

/* As `verify` in dk_kind. */
dk_status dk_history_verify(dk_cursor *view, dk_entry *dimension, dk_error *error);

/* What is wrong with a member's two entries, or NULL. */
const char *dk_history_member_fault(const dk_entry *dimension, const dk_ledger *ledger,
                                    const dk_load_times *times, int64_t id, dk_bytes entry,
                                    dk_bytes observations, dk_arena *arena);
