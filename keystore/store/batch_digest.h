#pragma once

#include "keystore/store/db.h"

/* A hash of the records that the batch puts, in their order. */
uint64_t dk_batch_digest_puts(const dk_batch *batch);
