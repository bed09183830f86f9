#include "base/random.h"
#include "clients/c/table/messages.h"
#include "ops/command/table/table.h"
#include "ops/command/upload.h"

static struct {
  const char **ignored;
  int ignore_others;
  int empty_text;
  int dry_run;
} flags;

static const struct poptOption options[] = {
    DK_OPTION_LIST("ignore", &flags.ignored, "COL,...", "columns of the file to leave out"),
    DK_OPTION_FLAG("ignore-others", &flags.ignore_others, "leave out all that the table lacks"),
    DK_OPTION_FLAG("empty-text", &flags.empty_text,
                   "read \"\" as empty text, even in a file that quotes its header"),
    DK_OPTION_FLAG("dry-run", &flags.dry_run, "check the file, and write nothing"),
    DK_OPTION_JSON,
    DK_OPTIONS_FOR_INPUT,
    POPT_TABLEEND};

typedef struct {
  dk_table_handle table;
  dk_csv *file;
  dk_rows_builder builder; /* a column for each that is loaded */
  size_t *positions;       /* of those in the file */
  const char **names;      /* of their fields */
  dk_request_id id;
  const Dimkey__V1__LoadTableReply *loaded;
} load;

static void free_load(load *job) {
  dk_table_handle_close(&job->table);
  dk_csv_close(&job->file);
  dk_rows_builder_free(&job->builder);
}

static bool is_among(const char *name, const char *const *names, size_t count) {
  for (size_t i = 0; i < count; i++) {
    if (dk_column_names_match(name, names[i])) {
      return true;
    }
  }
  return false;
}

static dk_status match_columns(dk_invocation *invocation, load *job) {
  const dk_layout *layout = dk_csv_layout(job->file);
  const dk_table_info *info = job->table.info;
  const char **ignored = dk_option_columns(invocation->arena, flags.ignored, 0);
  job->positions = DK_ARENA_NEW(invocation->arena, size_t, layout->column_count);
  job->names = DK_ARENA_NEW(invocation->arena, const char *, layout->column_count);
  for (size_t position = 0; position < layout->column_count; position++) {
    const char *name = layout->names[position];
    if (is_among(name, ignored, dk_list_count(ignored))) {
      continue;
    }
    size_t field = 0;
    while (field < info->field_count && !dk_column_names_match(name, info->fields[field].name)) {
      field++;
    }
    if (field == info->field_count && (flags.ignore_others || name[0] == '\0')) {
      continue;
    }
    if (field == info->field_count) {
      const dk_quoted quoted = dk_quote(dk_bytes_of_string(name));
      return dk_fail(invocation->error, DK_INVALID,
                     "table %s has no column %s: leave it out with --ignore %s", job->table.name,
                     quoted.text, quoted.text);
    }
    if (is_among(name, job->names, job->builder.count)) {
      return dk_fail(invocation->error, DK_INVALID, "the file has column %s more than once",
                     dk_quote(dk_bytes_of_string(name)).text);
    }
    job->positions[job->builder.count] = position;
    job->names[job->builder.count] = info->fields[field].name;
    dk_rows_builder_add_column(&job->builder, DK_TEXT);
  }
  return DK_OK;
}

static dk_column *columns_of(load *job, const dk_csv_block *block, dk_arena *arena) {
  dk_column *columns = DK_ARENA_NEW(arena, dk_column, job->builder.count);
  for (size_t i = 0; i < job->builder.count; i++) {
    columns[i] = dk_csv_column(block, job->positions[i], &job->builder.columns[i]);
  }
  return columns;
}

static Dimkey__V1__LoadTableOptions *make_options(const load *job, dk_arena *arena) {
  Dimkey__V1__LoadTableOptions *made = DK_MESSAGE_NEW(arena, load_table_options);
  made->table = (char *)job->table.name;
  made->n_names = job->builder.count;
  made->names = (char **)job->names;
  made->text_options = dk_key_options_to_text(&job->table.text, arena);
  made->request_id = dk_bytes_to_wire(dk_bytes_of(&job->id, sizeof job->id));
  made->rejects = dk_command_rejects_path() != nullptr;
  made->dry_run = flags.dry_run;
  return made;
}

static const void *make_request(void *context, const dk_csv_block *block, bool is_first,
                                dk_arena *arena) {
  load *job = context;
  Dimkey__V1__LoadTableRequest *request = DK_MESSAGE_NEW(arena, load_table_request);
  request->options = is_first ? make_options(job, arena) : nullptr;
  request->n_columns = job->builder.count;
  request->columns =
      dk_columns_to_wire(columns_of(job, block, arena), job->builder.count, false, arena);
  request->last = block->is_last;
  return request;
}

static void report(const load *job, uint64_t rejected) {
  const uint64_t dropped = job->loaded->dropped;
  const uint64_t rows = job->loaded->rows - dropped;
  if (dk_wants_json) {
    json_t *summary =
        json_pack("{sI sI sI}", "rows", (json_int_t)rows, "replaced",
                  (json_int_t)job->loaded->replaced, "rejected_rows", (json_int_t)rejected);
    if (job->table.info->form != DK_TABLE_OF_COLUMNS) {
      json_object_set_new(summary, "dropped", json_integer((json_int_t)dropped));
    }
    dk_report_json(summary);
  }
  DK_AUTO_BUFFER notes = {};
  dk_table_note_dropped(dropped, &notes);
  const dk_table_definition *table = &job->table.info->definition;
  for (size_t i = 0; i < table->column_count; i++) {
    if (!is_among(table->columns[i].name, job->names, job->builder.count)) {
      dk_buffer_printf(&notes, "; %s is not in the file, and is NULL", table->columns[i].name);
    }
  }
  dk_command_note_skipped(job->file, rejected, &notes);
  if (flags.dry_run) {
    dk_report_summary("dry run, nothing written: %s checked%s", dk_counted(rows, "row").text,
                      dk_buffer_string(&notes));
  } else {
    dk_report_summary("%s loaded, %s replaced%s", dk_counted(rows, "row").text,
                      dk_grouped((int64_t)job->loaded->replaced).text, dk_buffer_string(&notes));
  }
}

static dk_status run(dk_invocation *invocation) {
  DK_CLEANUP(free_load) load job = {.id = dk_request_id_new()};
  DK_TRY(dk_table_handle_open_table(&job.table, invocation));
  const dk_name_list *key = &job.table.info->key;
  const dk_csv_options reading = {.layout = {.wanted_count = key->count, .wanted = key->items},
                                  .rewindable = true,
                                  .has_empty_text = flags.empty_text,
                                  .may_have_empty_text = true};
  DK_TRY(dk_command_open_input(invocation, invocation->arguments[1], reading, &job.file));
  DK_TRY(match_columns(invocation, &job));
  DK_AUTO_REJECTS rejects = {};
  DK_TRY(dk_rejects_open(&rejects, dk_command_rejects_path(), invocation->error));

  dk_upload upload = {job.file, DK_PATIENT_RPC(tables, LoadTable), "reading", make_request, &job};
  DK_TRY(dk_upload_file(invocation, &upload, &job.loaded));
  report(&job, upload.bad_rows + job.loaded->n_rejects);
  return dk_upload_write_rejects(&upload, job.loaded->rejects, job.loaded->n_rejects, &rejects,
                                 invocation->error);
}

const dk_command dk_table_load_subcommand = {
    .name = "load",
    .usage = "NAME FILE",
    .summary = "Put the rows of a file into a table",
    .details = "Columns are matched by name. The whole file is checked first, so a bad value, or\n"
               "a key that is repeated with other values, writes nothing. A row replaces the row\n"
               "of its key whole. A file of plain cells has the columns row, family, column and\n"
               "value, and may have timestamp.\n",
    .min_arguments = 2,
    .max_arguments = 2,
    .options = options,
    .run = run,
};
