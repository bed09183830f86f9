#include "keystore/dimension/statistics.h"

#include "keystore/dimension/members.h"
#include "keystore/dimension/rows.h"

dk_statistics dk_statistics_of(dk_keystore *keystore, dk_entry *entry) {
  dk_statistics figures = {dk_counter_get(entry)};
  if (entry->kind != &dk_dimension_kind) {
    return figures;
  }
  const dk_members *members = dk_members_of(entry);
  figures.hits = members->hits; /* first, so that it never exceeds the lookups */
  figures.lookups = members->lookups;
  figures.races = members->races;
  figures.memory_bytes = dk_members_bytes(entry);
  dk_error error;
  if (dk_rows_backlog(keystore, entry, &figures.backlog, &error) != DK_OK) {
    figures.backlog = figures.counter.revision; /* rows that cannot be read are still to build */
  }
  return figures;
}
