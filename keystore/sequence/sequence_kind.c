#include "keystore/sequence/sequence.h"

const dk_kind dk_sequence_kind = {.name = "sequence", .has_counter = true};
