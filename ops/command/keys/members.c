#include "ops/command/keys/members.h"

dk_status dk_members_add(const dk_members *members, bool is_first, dk_rows_writer *writer,
                         dk_error *error) {
  const size_t part_count = members->spec->n_key;
  const size_t count = 1 + part_count + members->other_count;
  DK_AUTO_FREE const char **names = dk_allocate(count, sizeof *names);
  DK_AUTO_FREE dk_column *columns = dk_allocate(count, sizeof *columns);
  DK_AUTO_FREE char *id_name = dk_format("%s_sk", members->spec->name);
  names[0] = id_name;
  columns[0] = members->ids;
  for (size_t i = 0; i < part_count; i++) {
    names[1 + i] = members->spec->key[i]->name;
    columns[1 + i] = members->parts[i];
  }
  for (size_t i = 0; i < members->other_count; i++) {
    names[1 + part_count + i] = members->other_names[i];
    columns[1 + part_count + i] = members->others[i];
  }
  if (is_first) {
    DK_TRY(dk_rows_writer_begin(writer, names, count, error));
  }
  return dk_rows_writer_write(writer, columns, count, error);
}

dk_status dk_members_write(const dk_members *members, dk_rows_writer *writer, dk_error *error) {
  DK_TRY(dk_members_add(members, true, writer, error));
  return dk_rows_writer_commit(writer, error);
}
