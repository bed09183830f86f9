/* A store that is fed from a group's log. Every record that it applies commits together with its
 * place in that log, so all nodes number their commits alike. */
#pragma once

#include "base/field.h"
#include "keystore/mutation.h"

/* The value of the DK_SPACE_LOG_POSITION record. */
typedef struct {
  char group[DK_NAME_MAX + 1];
  int64_t next_offset;  /* 0 in a store that belongs to no group */
  uint64_t lineage;     /* the hash of the log's first record */
  uint64_t record_hash; /* of the record before that offset, to tell that the log is the same */
  uint64_t checksum;    /* of all mutations so far, and of what they wrote */
} dk_log_position;

dk_status dk_log_position_decode(dk_bytes record, dk_log_position *position, dk_error *error);
/* As of the last commit. */
dk_status dk_log_position_read(dk_keystore *keystore, dk_log_position *position, dk_error *error);

/* Refuses a store that belongs to a group but was opened without it: it would issue ids that the
 * others issue too. */
dk_status dk_replica_check_single(dk_keystore *keystore, dk_error *error);

/* What came of a mutation, the same on every node. Show none of it before `commit` is on disk. */
typedef struct {
  uint64_t commit;
  dk_buffer answer;
  dk_error refusal; /* its status is DK_OK if there is none */
} dk_outcome;

/* Applies the record just before `position`, and updates the checksum there. It fails only for what
 * is this node's own fault, or for a first record that does not suit the store; nothing of the
 * record is then written. */
dk_status dk_replica_apply(dk_keystore *keystore, dk_bytes mutation, dk_log_position *position,
                           dk_outcome *outcome, dk_error *error);

/* Encodes a group's first mutation: it says that every node starts from a store like this one. That
 * is an empty store, or the backup of the given name. */
void dk_replica_encode_founding(dk_keystore *keystore, const char *backup_name, dk_buffer *out);
