/* The client that a command talks through: to a server, or to a store in this process. */
#pragma once

#include "clients/c/rpc.h"
#include "ops/command/command.h"

/* What to do when --data names a folder without a store. */
typedef enum {
  DK_STORE_MUST_EXIST,
  DK_STORE_CREATE,
  DK_STORE_PRETEND, /* for a dry run: use an empty store that leaves nothing behind */
} dk_missing_store;

static inline dk_missing_store dk_if_store_is_missing(bool create, bool dry_run) {
  if (!create) {
    return DK_STORE_MUST_EXIST;
  }
  return dry_run ? DK_STORE_PRETEND : DK_STORE_CREATE;
}

/* Follows the global options. Every call in a run gives the same client, which lasts to its end.
 * `client` may be NULL. */
dk_status dk_command_connect(dk_invocation *invocation, dk_missing_store if_missing,
                             dk_client **client);
/* Whether the run has connected to a store in this process. */
bool dk_command_is_embedded(const dk_invocation *invocation);

/* A unary call on that client, or on a store that must exist. The reply is in the run's arena. */
dk_status dk_command_call(dk_invocation *invocation, dk_rpc rpc, const void *request,
                          void *reply_out);
dk_status dk_command_describe(dk_invocation *invocation, const char *name,
                              Dimkey__V1__Dimension **dimension);

/* Releases a result of the client when its variable leaves its scope. */
#define DK_AUTO_RELEASE DK_CLEANUP(dk_release_variable)
static inline void dk_release_variable(void *variable) {
  dk_release(*(void **)variable);
}

/* For main. */
void dk_command_disconnect(dk_invocation *invocation);
