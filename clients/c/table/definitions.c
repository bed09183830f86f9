/* Making, describing and indexing tables. */
#include "clients/c/owned.h"
#include "clients/c/table/messages.h"

static Dimkey__V1__Packing *packing_to_wire(const dk_packing_definition *packing, dk_arena *arena) {
  Dimkey__V1__Packing *message = DK_MESSAGE_NEW(arena, packing);
  message->n_columns = packing->count;
  message->columns = (char **)packing->columns;
  message->encoding = (Dimkey__V1__Encoding)packing->encoding;
  message->delimiter = dk_arena_copy_string(arena, (char[]){packing->delimiter, '\0'});
  return message;
}

static dk_packing_definition packing_from_wire(const Dimkey__V1__Packing *message) {
  return message == nullptr
             ? (dk_packing_definition){}
             : (dk_packing_definition){message->n_columns, (const char *const *)message->columns,
                                       (dk_encoding)message->encoding, message->delimiter[0]};
}

static Dimkey__V1__Field *column_to_wire(const dk_column_definition *column, dk_arena *arena) {
  Dimkey__V1__Field *message = DK_MESSAGE_NEW(arena, field);
  message->name = (char *)column->name;
  message->type = (Dimkey__V1__Type)column->type;
  message->precision = column->precision;
  message->scale = column->scale;
  return message;
}

static Dimkey__V1__TableSpec *spec_to_wire(const dk_table_definition *table, dk_arena *arena) {
  Dimkey__V1__TableSpec *spec = DK_MESSAGE_NEW(arena, table_spec);
  spec->name = (char *)table->name;
  spec->row_key = packing_to_wire(&table->row_key, arena);
  spec->force_unique = table->force_unique;
  spec->families = DK_ARENA_NEW(arena, Dimkey__V1__Family *, table->family_count);
  for (; spec->n_families < table->family_count; spec->n_families++) {
    Dimkey__V1__Family *family = spec->families[spec->n_families] = DK_MESSAGE_NEW(arena, family);
    family->name = (char *)table->families[spec->n_families].name;
    family->versions = table->families[spec->n_families].versions;
  }
  spec->columns = DK_ARENA_NEW(arena, Dimkey__V1__Field *, table->column_count);
  for (; spec->n_columns < table->column_count; spec->n_columns++) {
    spec->columns[spec->n_columns] = column_to_wire(&table->columns[spec->n_columns], arena);
  }
  spec->cells = DK_ARENA_NEW(arena, Dimkey__V1__CellMapping *, table->cell_count);
  for (; spec->n_cells < table->cell_count; spec->n_cells++) {
    const dk_cell_definition *given = &table->cells[spec->n_cells];
    Dimkey__V1__CellMapping *cell = spec->cells[spec->n_cells] =
        DK_MESSAGE_NEW(arena, cell_mapping);
    cell->family = (char *)given->family;
    cell->qualifier = (char *)given->qualifier;
    cell->packing = packing_to_wire(&given->packing, arena);
  }
  return spec;
}

static dk_table_definition spec_from_wire(const Dimkey__V1__TableSpec *spec, dk_arena *arena) {
  dk_family_definition *families = DK_ARENA_NEW(arena, dk_family_definition, spec->n_families);
  for (size_t i = 0; i < spec->n_families; i++) {
    families[i] = (dk_family_definition){spec->families[i]->name, spec->families[i]->versions};
  }
  dk_cell_definition *cells = DK_ARENA_NEW(arena, dk_cell_definition, spec->n_cells);
  for (size_t i = 0; i < spec->n_cells; i++) {
    cells[i] = (dk_cell_definition){spec->cells[i]->family, spec->cells[i]->qualifier,
                                    packing_from_wire(spec->cells[i]->packing)};
  }
  return (dk_table_definition){
      .name = spec->name,
      .family_count = spec->n_families,
      .families = families,
      .column_count = spec->n_columns,
      .columns = dk_column_definitions_from_wire(spec->columns, spec->n_columns, arena),
      .row_key = packing_from_wire(spec->row_key),
      .cell_count = spec->n_cells,
      .cells = cells,
      .force_unique = spec->force_unique,
  };
}

static dk_status info_from_wire(const Dimkey__V1__Table *table, dk_arena *arena,
                                dk_table_info *info, dk_error *error) {
  if (table->spec == nullptr) {
    return dk_fail(error, DK_IO, "the server described a table only in part");
  }
  *info = (dk_table_info){
      .definition = spec_from_wire(table->spec, arena),
      .form = (dk_table_form)table->kind,
      .field_count = table->n_fields,
      .fields = dk_column_definitions_from_wire(table->fields, table->n_fields, arena),
      .key = {table->n_key, (const char *const *)table->key},
      .indexes = {table->n_indexes, (const char *const *)table->indexes},
      .unfinished_indexes = {table->n_unfinished_indexes,
                             (const char *const *)table->unfinished_indexes},
  };
  return DK_OK;
}

static dk_status fetch_table(dk_client *client, dk_rpc rpc, const void *request,
                             dk_table_info *info, dk_error *error) {
  const Dimkey__V1__Table *reply = nullptr;
  DK_TRY(dk_client_call(client, rpc, request, dk_owned_arena(info), &reply, error));
  return info_from_wire(reply, dk_owned_arena(info), info, error);
}

dk_status dk_client_table_create(dk_client *client, const dk_table_definition *definition,
                                 dk_table_info **info, dk_error *error) {
  DK_AUTO_ARENA arena = {};
  const Dimkey__V1__TableSpec *spec = spec_to_wire(definition, &arena);
  dk_table_info *made = dk_owned_new(sizeof *made);
  return dk_owned_hand_over(fetch_table(client, DK_RPC(tables, CreateTable), spec, made, error),
                            made, info);
}

dk_status dk_client_table_describe(dk_client *client, const char *name, dk_table_info **info,
                                   dk_error *error) {
  Dimkey__V1__TableName request = DIMKEY__V1__TABLE_NAME__INIT;
  request.name = (char *)name;
  dk_table_info *made = dk_owned_new(sizeof *made);
  return dk_owned_hand_over(
      fetch_table(client, DK_RPC(tables, DescribeTable), &request, made, error), made, info);
}

static dk_status fetch_tables(dk_client *client, dk_table_list *list, dk_error *error) {
  dk_arena *arena = dk_owned_arena(list);
  const Dimkey__V1__ListTablesRequest request = DIMKEY__V1__LIST_TABLES_REQUEST__INIT;
  const Dimkey__V1__ListTablesReply *reply = nullptr;
  DK_TRY(dk_client_call(client, DK_RPC(tables, ListTables), &request, arena, &reply, error));
  dk_table_info *items = DK_ARENA_NEW(arena, dk_table_info, reply->n_tables);
  for (size_t i = 0; i < reply->n_tables; i++) {
    DK_TRY(info_from_wire(reply->tables[i], arena, &items[i], error));
  }
  *list = (dk_table_list){reply->n_tables, items};
  return DK_OK;
}

dk_status dk_client_table_list(dk_client *client, dk_table_list **list, dk_error *error) {
  dk_table_list *made = dk_owned_new(sizeof *made);
  return dk_owned_hand_over(fetch_tables(client, made, error), made, list);
}

typedef struct {
  void (*progress)(void *context, uint64_t rows);
  void *context;
} index_watcher;

static dk_status pass_on_progress(void *context, const void *reply, dk_error *error) {
  (void)error;
  const index_watcher *watcher = context;
  if (watcher->progress != nullptr) {
    watcher->progress(watcher->context, ((const Dimkey__V1__IndexProgress *)reply)->rows);
  }
  return DK_OK;
}

dk_status dk_client_table_index(dk_client *client, const char *table, const char *column,
                                void (*progress)(void *context, uint64_t rows), void *context,
                                dk_error *error) {
  Dimkey__V1__CreateIndexRequest request = DIMKEY__V1__CREATE_INDEX_REQUEST__INIT;
  request.table = (char *)table;
  request.column = (char *)column;
  index_watcher watcher = {progress, context};
  return dk_client_read(client, DK_RPC(tables, CreateIndex), &request, pass_on_progress, &watcher,
                        error);
}
