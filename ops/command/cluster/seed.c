#include "ops/command/cluster/seed.h"

#include "keystore/replica.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

/* With `store_path` NULL, only checks it. */
static dk_status read_backup(const char *backup_path, const char *store_path, bool rejoin,
                             dk_backup_header *header, dk_error *error) {
  const dk_restore_options options = {
      {open(backup_path, O_RDONLY | O_CLOEXEC), backup_path}, store_path, .rejoin = rejoin};
  if (options.source.descriptor < 0) {
    return dk_fail_errno(error, errno, "cannot read %s", backup_path);
  }
  const dk_status status = store_path == nullptr ? dk_backup_inspect(&options.source, header, error)
                                                 : dk_restore(&options, header, error);
  close(options.source.descriptor);
  return status;
}

dk_status dk_seed_inspect(const char *backup_path, dk_backup_header *header, dk_error *error) {
  return read_backup(backup_path, nullptr, false, header, error);
}

dk_status dk_seed_restore(const char *backup_path, const char *store_path, dk_error *error) {
  dk_backup_header header = {};
  DK_TRY(dk_seed_inspect(backup_path, &header, error));
  /* A single store's backup is fenced as ever, until the group's first record vouches for it. */
  return read_backup(backup_path, store_path, header.log_position_size > 0, &header, error);
}

dk_status dk_seed_check(const char *backup_path, dk_keystore *keystore, dk_error *error) {
  dk_log_position position;
  DK_TRY(dk_log_position_read(keystore, &position, error));
  if (position.next_offset > 0) {
    return DK_OK;
  }
  dk_backup_header header = {};
  DK_TRY(dk_seed_inspect(backup_path, &header, error));
  const dk_store_identity identity = dk_keystore_identity(keystore);
  if (strcmp(header.identity.id.text, identity.id.text) != 0) {
    return dk_fail(error, DK_WRONG_IDENTITY,
                   "%s is a backup of another store: to start from it, use an empty folder",
                   backup_path);
  }
  if (header.commit != dk_keystore_read_health(keystore).commits || header.log_position_size > 0) {
    return dk_fail(error, DK_CONFLICT, "the store has changed since %s was taken: take another",
                   backup_path);
  }
  return DK_OK;
}
