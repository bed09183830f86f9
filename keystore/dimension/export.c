#include "keystore/dimension/export.h"

#include "keystore/dimension/reverse.h"

#include <stdio.h>

void dk_export_open(dk_export *export, dk_keystore *keystore, const dk_entry *dimension) {
  *export = (dk_export){.definition = dk_dimension_of(dimension),
                        .cursor = dk_cursor_open(keystore->db),
                        .slots = {&export->cursor, dimension->number},
                        .fields = {{.type = DK_INT64}}};
  const dk_key_schema *key = &export->definition->key;
  snprintf(export->fields[0].name, sizeof export->fields[0].name, "%.*s_sk", DK_NAME_MAX - 3,
           dimension->name);
  memcpy(export->fields + 1, key->parts, key->part_count * sizeof *key->parts);
  export->field_count = 1 + key->part_count;
  for (size_t i = 0; i < export->field_count; i++) {
    dk_rows_builder_add_column(&export->rows, export->fields[i].type);
  }
  dk_slots_seek(&export->slots, DK_LOWEST_ID);
}

static dk_status add_row(dk_export *export, int64_t id, dk_bytes key, dk_error *error) {
  export->unknown_written |= id == export->definition->unknown_id;
  dk_column_add_integer(&export->rows.columns[0], id);
  return dk_add_key_or_nulls(&export->definition->key, key, export->rows.columns + 1, error);
}

static dk_status add_unknown_member(dk_export *export, dk_error *error) {
  return export->unknown_written
             ? DK_OK
             : add_row(export, export->definition->unknown_id, (dk_bytes){0}, error);
}

dk_status dk_export_read(dk_export *export, size_t limit_bytes, dk_error *error) {
  dk_rows_builder_clear(&export->rows);
  const dk_slot *slot = &export->slots.slot;
  for (; export->slots.valid; dk_slots_next(&export->slots)) {
    if (dk_rows_builder_bytes(&export->rows) >= limit_bytes) {
      return DK_OK;
    }
    DK_TRY(slot->id > export->definition->unknown_id ? add_unknown_member(export, error) : DK_OK);
    if (slot->kind == DK_SLOT_MEMBER || slot->kind == DK_SLOT_SPECIAL ||
        slot->kind == DK_SLOT_BLANK) {
      DK_TRY(add_row(export, slot->id, dk_slot_key(slot), error));
    }
  }
  DK_TRY(dk_slots_check(&export->slots, error));
  export->finished = true;
  return add_unknown_member(export, error);
}

void dk_export_close(dk_export *export) {
  dk_cursor_close(&export->cursor);
  dk_rows_builder_free(&export->rows);
}
