#include "base/clock.h"
#include "ops/command/command.h"
#include "service/grpc/server.h"

#include <signal.h>
#include <stdio.h>

static int create;
static char *listen_text;

static const struct poptOption options[] = {
    DK_OPTION_FLAG("create", &create, "make the store if it is missing"),
    DK_OPTION_VALUE("listen", &listen_text, "HOST:PORT",
                    "default 127.0.0.1:7411; port 0 picks one"),
    POPT_TABLEEND,
};

static dk_status serve(dk_service *service, const dk_server_options *settings, dk_error *error) {
  sigset_t stops;
  sigemptyset(&stops);
  sigaddset(&stops, SIGTERM);
  sigaddset(&stops, SIGINT);
  pthread_sigmask(SIG_BLOCK, &stops, NULL);
  signal(SIGPIPE, SIG_IGN);
  dk_server *server = NULL;
  DK_TRY(dk_server_start(service, settings, &server, error));
  printf("listening on %s\n", dk_address_format(dk_server_address(server)).text);
  fflush(stdout);
  int received = 0;
  sigwait(&stops, &received);
  dk_server_stop(server);
  return DK_OK;
}

static dk_status run(dk_invocation *invocation) {
  dk_keystore_options store = {.mode = create ? DK_OPEN_OR_CREATE : DK_OPEN_EXISTING,
                               .build_when_idle = true};
  dk_server_options settings = {.limits = {1024, 60 * DK_SECOND, 600 * DK_SECOND}};
  DK_TRY(dk_global_data(invocation, &store.path));
  DK_TRY(dk_global_memory(invocation, &store.memory_bytes));
  DK_TRY(dk_as_usage(invocation,
                     dk_address_resolve(listen_text == NULL ? "127.0.0.1:7411" : listen_text,
                                        &settings.address, invocation->error)));
  dk_service service = {0};
  DK_TRY(dk_keystore_open(&store, &service.keystore, invocation->error));
  const dk_status status = serve(&service, &settings, invocation->error);
  dk_keystore_close(service.keystore);
  return status;
}

const dk_command dk_serve_command = {
    .name = "serve",
    .usage = "[--create] [--listen HOST:PORT]",
    .summary = "Serve a store over gRPC",
    .options = options,
    .run = run,
};
