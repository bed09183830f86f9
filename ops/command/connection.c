#include "ops/command/connection.h"

#include "base/clock.h"
#include "ops/command/embedded.h"
#include "ops/files/source.h"

#include <errno.h>
#include <ftw.h>
#include <stdio.h>

struct dk_connection {
  dk_client *client;
  bool is_embedded;
  char *pretended_path;
};

static const char *setting(const char *name) {
  const char *value = getenv(name);
  return value != nullptr && *value != '\0' ? value : nullptr;
}

/* Sets `*server`, or leaves it NULL for a store in this process. A flag outranks a variable. */
static dk_status choose_server(dk_invocation *invocation, const char **server) {
  const bool has_flag = dk_globals.data != nullptr || dk_globals.server != nullptr;
  const char *data = has_flag ? dk_globals.data : setting("DIMKEY_DATA");
  *server = has_flag ? dk_globals.server : setting("DIMKEY_SERVER");
  if (data != nullptr && *server != nullptr) {
    return dk_fail_usage(invocation, has_flag ? "give --data or --server, not both"
                                              : "both $DIMKEY_DATA and $DIMKEY_SERVER are set: "
                                                "choose with --data or --server");
  }
  if (data == nullptr && *server == nullptr) {
    return dk_fail_usage(invocation, "no store is named: give --data DIR or --server HOST:PORT, or "
                                     "set $DIMKEY_DATA or $DIMKEY_SERVER");
  }
  return DK_OK;
}

static dk_status open_pretended(dk_invocation *invocation, dk_keystore_options *options,
                                dk_transport **transport) {
  DK_AUTO_FREE char *path = dk_format("%s/dimkey-XXXXXX", dk_scratch_folder());
  if (mkdtemp(path) == nullptr) {
    return dk_fail_errno(invocation->error, errno, "cannot write to %s", dk_scratch_folder());
  }
  options->path = invocation->connection->pretended_path =
      dk_arena_copy_string(invocation->arena, path);
  options->mode = DK_OPEN_OR_CREATE;
  return dk_embedded_open(options, transport, invocation->error);
}

static dk_status open_store(dk_invocation *invocation, dk_missing_store if_missing,
                            dk_transport **transport) {
  /* A new store could never be the one that --store-id names. */
  if_missing = dk_globals.store_id != nullptr ? DK_STORE_MUST_EXIST : if_missing;
  dk_keystore_options options = {.mode = if_missing == DK_STORE_CREATE ? DK_OPEN_OR_CREATE
                                                                       : DK_OPEN_EXISTING};
  DK_TRY(dk_global_data(invocation, &options.path));
  DK_TRY(dk_global_memory(invocation, &options.memory_bytes));
  const dk_status status = dk_embedded_open(&options, transport, invocation->error);
  return status == DK_NOT_FOUND && if_missing == DK_STORE_PRETEND
             ? open_pretended(invocation, &options, transport)
             : status;
}

static dk_status open_client(dk_invocation *invocation, dk_missing_store if_missing) {
  struct dk_connection *connection = invocation->connection;
  const char *server = nullptr;
  int64_t timeout_micros = 0;
  DK_TRY(choose_server(invocation, &server));
  DK_TRY(dk_option_duration(invocation, "--timeout", dk_globals.timeout, &timeout_micros));
  if (dk_globals.store_id != nullptr && *dk_globals.store_id == '\0') {
    return dk_fail_usage(invocation, "--store-id is empty");
  }
  const dk_client_options options = {
      .timeout_seconds = (double)timeout_micros / DK_SECOND,
      .store_id = dk_globals.store_id,
      .tls = dk_globals.tls,
      .tls_ca = dk_globals.tls_ca,
      .tls_cert = dk_globals.tls_cert,
      .tls_key = dk_globals.tls_key,
      .token_file = dk_globals.token_file,
  };
  if (server != nullptr) {
    return dk_client_connect(server, &options, &connection->client, invocation->error);
  }
  dk_transport *transport = nullptr;
  DK_TRY(open_store(invocation, if_missing, &transport));
  connection->is_embedded = true;
  return dk_client_over(transport, &options, &connection->client, invocation->error);
}

dk_status dk_command_connect(dk_invocation *invocation, dk_missing_store if_missing,
                             dk_client **client) {
  if (invocation->connection == nullptr) {
    invocation->connection = DK_ARENA_NEW(invocation->arena, struct dk_connection, 1);
  }
  if (invocation->connection->client == nullptr) {
    DK_TRY(open_client(invocation, if_missing));
  }
  if (client != nullptr) {
    *client = invocation->connection->client;
  }
  return DK_OK;
}

bool dk_command_is_embedded(const dk_invocation *invocation) {
  return invocation->connection != nullptr && invocation->connection->is_embedded;
}

dk_status dk_command_call(dk_invocation *invocation, dk_rpc rpc, const void *request,
                          void *reply_out) {
  dk_client *client = nullptr;
  DK_TRY(dk_command_connect(invocation, DK_STORE_MUST_EXIST, &client));
  return dk_client_call(client, rpc, request, invocation->arena, reply_out, invocation->error);
}

dk_status dk_command_describe(dk_invocation *invocation, const char *name,
                              Dimkey__V1__Dimension **dimension) {
  Dimkey__V1__DescribeRequest request = DIMKEY__V1__DESCRIBE_REQUEST__INIT;
  request.name = (char *)name;
  return dk_command_call(invocation, DK_RPC(catalog, Describe), &request, dimension);
}

static int remove_entry(const char *path, const struct stat *facts, int kind, struct FTW *place) {
  (void)facts;
  (void)kind;
  (void)place;
  return remove(path);
}

void dk_command_disconnect(dk_invocation *invocation) {
  const struct dk_connection *connection = invocation->connection;
  if (connection == nullptr) {
    return;
  }
  dk_client_close(connection->client);
  if (connection->pretended_path != nullptr) {
    nftw(connection->pretended_path, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
  }
  invocation->connection = nullptr;
}
