/* Checks a dimension's attributes and history against one another and against its slots. */
#pragma once

#include "keystore/catalog.h"

/* As `verify` in dk_kind. */
DK_MUST_CHECK dk_status dk_history_verify(dk_cursor *view, dk_entry *dimension, dk_error *error);
