#include "keystore/dimension/export.h"

#include "keystore/dimension/export_cursor.h"
#include "keystore/dimension/reverse.h"
#include "keystore/history/columns.h"
#include "keystore/history/slot_round.h"
#include "keystore/history/slots.h"

typedef struct {
  const dk_entry *dimension;
  const dk_dimension *definition;
  const dk_export_request *request;
  dk_error *error;
  dk_cursor view;
  dk_export_cursor cursor;
  dk_buffer fields;  /* dk_field */
  dk_buffer sources; /* size_t: of the columns after the key */
  dk_rows_builder rows;
  dk_arena arena; /* for one member */
  bool part_was_taken;
  bool unknown_is_due;
} exporting;

static void free_exporting(exporting *work) {
  dk_cursor_close(&work->view);
  dk_buffer_free(&work->fields);
  dk_buffer_free(&work->sources);
  dk_rows_builder_free(&work->rows);
  dk_arena_free(&work->arena);
}

static void add_field(exporting *work, dk_field field) {
  *DK_BUFFER_PUSH(&work->fields, dk_field) = field;
  dk_rows_builder_add_column(&work->rows, field.type);
}

static dk_field field_of(const exporting *work, size_t source) {
  return dk_column_field(work->dimension->name, &work->definition->attributes, source);
}

static void add_sources(exporting *work, size_t first, size_t end) {
  for (size_t source = first; source < end; source++) {
    *DK_BUFFER_PUSH(&work->sources, size_t) = source;
    add_field(work, field_of(work, source));
  }
}

static void choose_fields(exporting *work) {
  const dk_dimension *definition = work->definition;
  if (work->request->form == DK_EXPORT_MOVED) {
    add_field(work, field_of(work, DK_COLUMN_MEMBER_ID));
    add_field(work, (dk_field){"old_sk", DK_INT64});
    add_field(work, (dk_field){"new_sk", DK_INT64});
    add_field(work, (dk_field){"moved_from", DK_TIMESTAMP});
    add_field(work, (dk_field){"moved_to", DK_TIMESTAMP});
    return;
  }
  add_field(work, field_of(work, DK_COLUMN_ID));
  for (size_t i = 0; i < definition->key.part_count; i++) {
    add_field(work, definition->key.parts[i]);
  }
  add_sources(work, 0, definition->attributes.count);
  if (work->request->form == DK_EXPORT_HISTORY) {
    add_sources(work, DK_COLUMN_IS_INFERRED, DK_COLUMN_ID);
  } else if (definition->attributes.count > 0) {
    add_sources(work, DK_COLUMN_IS_INFERRED,
                dk_dimension_has_history(definition) ? DK_COLUMN_VALID_FROM : DK_COLUMN_MEMBER_ID);
  }
}

static dk_status hand_over(exporting *work, const char *cursor) {
  const dk_export_part part = {DK_BUFFER_ITEMS(&work->fields, dk_field), &work->rows,
                               !work->part_was_taken, cursor};
  DK_TRY(work->request->take(work->request->context, &part, work->error));
  work->part_was_taken = true;
  dk_rows_builder_clear(&work->rows);
  return DK_OK;
}

static dk_status end_row(exporting *work) {
  return dk_rows_builder_bytes(&work->rows) < work->request->part_bytes ? DK_OK
                                                                        : hand_over(work, nullptr);
}

static dk_status add_row(exporting *work, dk_bytes key, const dk_version_row *row) {
  dk_column_builder *columns = work->rows.columns;
  const dk_key_schema *schema = &work->definition->key;
  dk_column_add_integer(columns, row->id);
  DK_TRY(dk_add_key_or_nulls(schema, key, columns + 1, work->error));
  if (work->sources.size > 0) {
    DK_TRY(dk_columns_add_version(work->dimension, DK_BUFFER_ITEMS(&work->sources, size_t),
                                  DK_BUFFER_COUNT(&work->sources, size_t), row,
                                  columns + 1 + schema->part_count, work->error));
  }
  return end_row(work);
}

/* For the unknown member, a special row or an erased id. */
static dk_status add_bare_row(exporting *work, int64_t id, int64_t member_id, dk_bytes key,
                              bool deleted) {
  return add_row(work, key,
                 &(dk_version_row){id, member_id, DK_BEGINNING, DK_FOREVER, .deleted = deleted});
}

static dk_status add_move(exporting *work, const dk_member *member, const dk_version *old,
                          int64_t new_id, dk_range reach) {
  const dk_range range = {DK_MAX(old->held_from, reach.from), DK_MIN(old->held_to, reach.to)};
  if (old->id == new_id || range.from >= range.to) {
    return DK_OK;
  }
  dk_column_builder *columns = work->rows.columns;
  dk_column_add_integer(&columns[0], member->id);
  dk_column_add_integer(&columns[1], old->id);
  dk_column_add_integer(&columns[2], new_id);
  dk_column_add_instant(&columns[3], range.from);
  dk_column_add_instant(&columns[4], range.to);
  return end_row(work);
}

/* All that the id has ever held and holds no longer, so that one pass mends every fact. */
static dk_status add_moves_of(exporting *work, const dk_member *member, const dk_version *old) {
  if (member->live_count == 0) {
    return add_move(work, member, old, member->id, (dk_range){DK_BEGINNING, DK_FOREVER});
  }
  for (size_t i = dk_member_reaching(member, old->held_from);
       i < member->live_count && dk_member_reach(member, i).from < old->held_to; i++) {
    DK_TRY(add_move(work, member, old, member->versions[i].id, dk_member_reach(member, i)));
  }
  return DK_OK;
}

static dk_status add_moves(exporting *work, const dk_member *member) {
  const uint64_t since = work->cursor.is_whole ? 0 : work->cursor.since.revision;
  for (size_t i = 0; i < member->count; i++) {
    const dk_version *old = &member->versions[i];
    DK_TRY(old->moved > since ? add_moves_of(work, member, old) : DK_OK);
  }
  return DK_OK;
}

static bool is_due(const exporting *work, int64_t id, uint64_t revision) {
  const dk_export_cursor *cursor = &work->cursor;
  return cursor->is_whole || id > cursor->since.last_id || revision > cursor->since.revision;
}

static dk_status add_member(exporting *work, const dk_slot *slot, dk_bytes entry) {
  dk_member member;
  dk_arena_reset(&work->arena);
  if (!dk_member_decode(&member, slot->id, entry, &work->arena)) {
    return dk_history_damaged(work->view.db, work->error);
  }
  if (!is_due(work, member.id, member.revision)) {
    return DK_OK;
  }
  if (work->request->form == DK_EXPORT_MOVED) {
    return add_moves(work, &member);
  }
  const bool all_versions = work->request->form == DK_EXPORT_HISTORY && member.count > 0;
  for (size_t i = 0; i < (all_versions ? member.count : 1); i++) {
    const dk_version_row row = dk_member_row(&member, all_versions ? &member.versions[i] : nullptr);
    DK_TRY(add_row(work, slot->bytes, &row));
  }
  return DK_OK;
}

/* An erased id keeps a row, so that no fact loses its own, and so that a copy is overwritten. */
static dk_status add_erased(exporting *work, const dk_slot *slot) {
  const int64_t member_id = dk_slot_member_id(slot);
  const bool is_shown = member_id == slot->id || work->request->form == DK_EXPORT_HISTORY;
  return is_shown && is_due(work, slot->id, dk_slot_erased_revision(slot))
             ? add_bare_row(work, slot->id, member_id, (dk_bytes){}, true)
             : DK_OK;
}

static dk_status add_unknown_member(exporting *work) {
  const int64_t id = work->definition->unknown_id;
  const bool is_due = work->unknown_is_due;
  work->unknown_is_due = false;
  return is_due ? add_bare_row(work, id, id, (dk_bytes){}, false) : DK_OK;
}

static dk_status add_slot(exporting *work, const dk_slot *slot, dk_bytes entry) {
  work->unknown_is_due &= slot->id != work->definition->unknown_id;
  DK_TRY(slot->id > work->definition->unknown_id ? add_unknown_member(work) : DK_OK);
  if (slot->kind == DK_SLOT_MEMBER) {
    return add_member(work, slot, entry);
  }
  if (slot->kind == DK_SLOT_VERSION || work->request->form == DK_EXPORT_MOVED) {
    return DK_OK;
  }
  if (slot->kind == DK_SLOT_ERASED) {
    return add_erased(work, slot);
  }
  return is_due(work, slot->id, 0)
             ? add_bare_row(work, slot->id, slot->id, dk_slot_key(slot), false)
             : DK_OK;
}

dk_status dk_export(dk_keystore *keystore, const dk_entry *dimension,
                    const dk_export_request *request, dk_error *error) {
  DK_CLEANUP(free_exporting)
  exporting work = {dimension, nullptr, request, error, dk_cursor_open(keystore->db)};
  work.definition = dk_dimension_of(dimension); /* after the view, so that it has all attributes */
  if (request->form != DK_EXPORT_MEMBERS && !dk_dimension_has_history(work.definition)) {
    return dk_fail(error, DK_INVALID, "it keeps no history: none of its attributes does");
  }
  DK_TRY(dk_export_cursor_open(&work.cursor, keystore, &work.view, dimension, request, error));
  work.unknown_is_due = work.cursor.is_whole && request->form != DK_EXPORT_MOVED;
  choose_fields(&work);
  DK_AUTO_SLOT_ROUND round = {&work.view, dimension->number, DK_LOWEST_ID};
  while (round.next_id != DK_NO_ID) {
    DK_TRY(dk_slot_round_next(&round, error));
    for (size_t i = 0; i < round.count; i++) {
      DK_TRY(add_slot(&work, &round.slots[i], round.entries[i]));
    }
  }
  DK_TRY(add_unknown_member(&work));
  return hand_over(&work, work.cursor.next);
}
