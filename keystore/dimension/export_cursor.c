/* A cursor is the store's epoch, the dimension's id, the form, and the mark, apart by colons. */
#include "keystore/dimension/export_cursor.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

constexpr int FIELDS = 5;
#define ADVICE "remove the cursor, and replace the copy with a whole export"

static const char *const forms[] = {"members", "history", "moved"};

static bool parse_integer(const char *text, int64_t *integer) {
  char *end = nullptr;
  errno = 0;
  *integer = strtoll(text, &end, 10);
  return errno == 0 && end != text && *end == '\0';
}

static dk_status parse(const dk_export_request *request, const dk_uuid *epoch,
                       const dk_entry *dimension, dk_export_mark *mark, dk_error *error) {
  DK_AUTO_FREE char *copy = dk_copy_string(request->since);
  char *rest = copy;
  const char *fields[FIELDS];
  for (size_t i = 0; i < FIELDS; i++) {
    fields[i] = strsep(&rest, ":");
  }
  int64_t revision = 0;
  if (rest != nullptr || fields[FIELDS - 1] == nullptr ||
      !parse_integer(fields[3], &mark->last_id) || !parse_integer(fields[4], &revision)) {
    return dk_fail(error, DK_INVALID, "%s is not the cursor of an export",
                   dk_quote(dk_bytes_of_string(request->since)).text);
  }
  mark->revision = (uint64_t)revision;
  if (strcmp(fields[1], dimension->id.text) != 0) {
    return dk_fail(error, DK_WRONG_IDENTITY,
                   "the cursor is that of another dimension, or of one that was dropped: " ADVICE);
  }
  if (strcmp(fields[0], epoch->text) != 0) {
    return dk_fail(error, DK_WRONG_IDENTITY,
                   "the store was restored or copied since the cursor: " ADVICE);
  }
  if (strcmp(fields[2], forms[request->form]) != 0) {
    return dk_fail(error, DK_INVALID,
                   "the cursor is that of another kind of export: keep one for each kind");
  }
  return DK_OK;
}

dk_status dk_export_cursor_open(dk_export_cursor *cursor, dk_keystore *keystore, dk_cursor *view,
                                const dk_entry *dimension, const dk_export_request *request,
                                dk_error *error) {
  const dk_store_state state = dk_state_get(keystore);
  dk_counter_value counter;
  dk_ledger ledger;
  DK_TRY(dk_counter_read(view, dimension->number, &counter, error));
  DK_TRY(dk_ledger_read(view, dimension->number, &ledger, error));
  *cursor = (dk_export_cursor){.is_whole = true};
  if (!state.fenced) {
    /* An import that has not ended has moved the counter past ids that are still to come. */
    const int64_t last_id = counter.importer != 0 ? DK_LOWEST_ID - 1 : counter.last_id;
    snprintf(cursor->next, sizeof cursor->next, "%s:%s:%s:%" PRId64 ":%" PRIu64,
             state.identity.epoch.text, dimension->id.text, forms[request->form], last_id,
             ledger.revision);
  }
  if (request->since[0] == '\0') {
    return DK_OK;
  }
  if (state.fenced) {
    return dk_fail(error, DK_FROZEN,
                   "the store was restored or copied, and its cursors are void: " ADVICE);
  }
  DK_TRY(parse(request, &state.identity.epoch, dimension, &cursor->since, error));
  if (cursor->since.revision > ledger.revision || cursor->since.last_id > counter.last_id) {
    return dk_fail(error, DK_WRONG_IDENTITY, "the cursor is ahead of the store: " ADVICE);
  }
  /* An import may have filled any gap below the counter. */
  cursor->is_whole = ledger.backfilled > cursor->since.revision;
  return DK_OK;
}
