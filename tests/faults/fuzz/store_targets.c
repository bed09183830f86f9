/* Requests, mutations and stored records, each against the store that `seed` backed up. */
#include "keystore/maintenance/backup.h"
#include "keystore/maintenance/verify.h"
#include "service/dispatch.h"
#include "tests/faults/fuzz/fuzz.h"

#include <err.h>
#include <fcntl.h>
#include <unistd.h>

/* Before it has drifted far from what the seeds expect. */
constexpr int INPUTS_PER_STORE = 100;

static dk_error error;
static dk_service service;

static void must(dk_status status) {
  if (status != DK_OK) {
    warnx("%s", error.message);
    abort();
  }
}

static void open_fresh_store(void) {
  static const char *const parts[] = {"fuzzed/main", "fuzzed/rows", "fuzzed/mark"};
  for (size_t i = 0; i < DK_LENGTH(parts); i++) {
    DK_AUTO_FREE char *part = dk_fuzz_path(parts[i]);
    must(unlink(part) == 0 ? DK_OK : dk_db_destroy(part, &error));
  }
  DK_AUTO_FREE char *backup = dk_fuzz_path("backup");
  DK_AUTO_FREE char *path = dk_fuzz_path("fuzzed");
  const dk_restore_options options = {{open(backup, O_RDONLY), backup}, path, .rejoin = true};
  dk_backup_header header;
  must(dk_restore(&options, &header, &error));
  close(options.source.descriptor);
  dk_keystore *keystore = nullptr;
  must(dk_keystore_open(&(dk_keystore_options){path, .memory_bytes = 256 * DK_MIB}, &keystore,
                        &error));
  dk_service_init(&service, keystore);
}

static void verify(bool must_be_sound) {
  DK_AUTO_FINDINGS findings = {};
  must(dk_keystore_enter(service.keystore, &error));
  must(dk_verify(service.keystore, &findings, &error));
  dk_keystore_leave(service.keystore);
  if (must_be_sound && findings.problems > 0) {
    warnx("one of the last %d requests did this: %s", INPUTS_PER_STORE,
          dk_findings_next(&findings, nullptr));
    abort();
  }
}

static dk_keystore *use_store(bool must_be_sound) {
  static size_t inputs;
  if (inputs++ % INPUTS_PER_STORE == 0) {
    if (inputs > 1) {
      verify(must_be_sound);
      dk_service_free(&service);
    }
    open_fresh_store();
  }
  return service.keystore;
}

typedef struct {
  dk_link link;
  dk_reader messages;
  dk_bytes current;
} replayed_call;

static dk_status await_message(dk_link *link, size_t *size, bool *ended, dk_error *failure) {
  (void)failure;
  replayed_call *call = (replayed_call *)link;
  *ended = call->messages.rest.size == 0;
  const uint64_t stated = dk_read_varint(&call->messages);
  *size = DK_MIN(stated, call->messages.rest.size);
  call->current = dk_read_bytes(&call->messages, *size);
  return DK_OK;
}

static dk_bytes take_message(dk_link *link, dk_arena *arena) {
  (void)arena;
  return ((replayed_call *)link)->current;
}

static dk_status pack_reply(dk_link *link, const void *message, dk_error *failure) {
  (void)link;
  (void)failure;
  DK_AUTO_BUFFER bytes = {};
  dk_message_pack(message, &bytes);
  return DK_OK;
}

static dk_status hang_up(dk_link *link, int64_t micros, dk_error *failure) {
  (void)link;
  (void)micros;
  return dk_fail(failure, DK_CANCELLED, "the caller has gone");
}

/* A byte for the method, then sized messages. No request damages a store, or says that it is. */
void dk_fuzz_request(dk_bytes input) {
  static const dk_link_operations operations = {await_message, take_message, pack_reply, hang_up};
  use_store(true);
  size_t count = 0;
  const dk_route *routes = dk_routes(&count);
  replayed_call call = {{&operations, .peer = "fuzz", .owner = true}, dk_reader_of(input)};
  const dk_route *route = &routes[dk_read_byte(&call.messages) % count];
  const dk_status status = dk_dispatch(&service, route, &call.link, &error);
  must(status == DK_DAMAGED || status == DK_IO ? status : DK_OK);
}

void dk_fuzz_mutation(dk_bytes input) {
  dk_keystore *keystore = use_store(false);
  must(dk_keystore_enter(keystore, &error));
  DK_AUTO_BUFFER answer = {};
  uint64_t commit = 0;
  const dk_status status = dk_mutation_apply(keystore, input, nullptr, &answer, &commit, &error);
  (void)status; /* any refusal will do */
  must(dk_committer_wait(keystore->committer, commit, &error));
  dk_keystore_leave(keystore);
}

static void set_record(dk_db *db, dk_bytes key, bool present, dk_bytes value) {
  DK_AUTO_BATCH batch = {};
  if (present) {
    dk_batch_put(&batch, key, value);
  } else {
    dk_batch_delete(&batch, key);
  }
  must(dk_db_write(db, &batch, false, &error));
}

/* A sized key, then a value: a block, a cell, a counter or a definition. `verify` decodes them. */
void dk_fuzz_record(dk_bytes input) {
  dk_db *db = use_store(true)->db;
  dk_reader reader = dk_reader_of(input);
  const dk_bytes key = dk_read_sized(&reader);
  DK_AUTO_ARENA arena = {};
  dk_entry_decode(1, reader.rest, &arena);
  DK_AUTO_BUFFER old = {};
  bool was_present = false;
  must(dk_db_get(db, key, &old, &was_present, &error));
  if (dk_record_owner(key) != 0) {
    set_record(db, key, true, reader.rest);
    verify(false);
    set_record(db, key, was_present, dk_buffer_bytes(&old));
  }
}
