#include "service/handlers/table_load.h"

#include "dimkey/v1/table.pb-c.h"
#include "keystore/table/load.h"
#include "keystore/table/table.h"
#include "service/handlers/inputs.h"
#include "service/handlers/table_reads.h"

typedef struct {
  const Dimkey__V1__LoadTableOptions *options;
  dk_table_load *load;
} loading;

static dk_status add_rows(dk_call *call, void *context, const void *message, bool *last) {
  const Dimkey__V1__LoadTableRequest *request = message;
  const loading *job = context;
  *last = request->last;
  if (request->n_columns == 0) {
    return DK_OK;
  }
  const dk_text_options text = dk_text_options_from_wire(job->options->text_options);
  dk_table_input input = {.text = &text};
  if (dk_table_input_from_wire(call, request->columns, request->n_columns, &input) != DK_OK) {
    return dk_call_blame_input(call, job->load->rows);
  }
  DK_TRY(dk_table_input_name(call, job->options->names, job->options->n_names, &input));
  return dk_table_load_add(job->load, &input, call->error);
}

static dk_status send_load_summary(dk_call *call, const dk_table_load *load) {
  Dimkey__V1__LoadTableReply reply = DIMKEY__V1__LOAD_TABLE_REPLY__INIT;
  reply.rejects = dk_reject_list_to_wire(&load->rejects, &reply.n_rejects, call->arena);
  reply.rows = load->rows - reply.n_rejects;
  reply.replaced = load->replaced;
  reply.dropped = load->dropped;
  return dk_call_send(call, &reply);
}

dk_status dk_handle_table_load(dk_call *call, const void *message, void *reply) {
  (void)reply;
  DK_AUTO_ARENA arena = {};
  const Dimkey__V1__LoadTableOptions *options =
      dk_message_copy(((const Dimkey__V1__LoadTableRequest *)message)->options, &arena);
  if (options == nullptr) {
    return dk_fail(call->error, DK_INVALID, "the first message needs `options`");
  }
  dk_entry *entry = nullptr;
  DK_TRY(dk_call_find(call, &dk_table_kind, options->table, DK_RIGHT_WRITE, &entry));
  DK_AUTO_TABLE_LOAD load = dk_table_load_start(call->keystore, entry);
  load.dry_run = options->dry_run;
  load.rejects.allowed = options->rejects;
  if (dk_call_read_input(call, message, add_rows, &(loading){options, &load}) != DK_OK ||
      dk_table_load_finish(&load, dk_bytes_from_wire(options->request_id), call->error) != DK_OK) {
    return dk_blame_entry(call, entry, call->error->status);
  }
  return send_load_summary(call, &load);
}
