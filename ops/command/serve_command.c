#include "base/log.h"
#include "keystore/codec/tzdata.h"
#include "ops/command/cluster/group.h"
#include "ops/command/mapped_files.h"
#include "ops/command/serve_settings.h"
#include "service/watch/http.h"

#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/sysinfo.h>

/* What a running server is made of, in the order in which it is opened. */
typedef struct {
  dk_tls *tls;
  dk_service service;
  dk_cluster *cluster;
  dk_http *http;
  dk_server *server;
} server_parts;

/* The first address that other machines could reach, unless --insecure allows it. */
static const dk_address *exposed_address(const dk_serve_settings *settings) {
  if (settings->insecure) {
    return nullptr;
  }
  if (!dk_address_is_loopback(&settings->grpc_address)) {
    return &settings->grpc_address;
  }
  const bool exposed = settings->has_http && !dk_address_is_loopback(&settings->http_address);
  return exposed ? &settings->http_address : nullptr;
}

static dk_status refuse_exposure(const dk_address *address, const char *lack, dk_error *error) {
  return dk_fail(error, DK_INVALID,
                 "will not listen on %s, beyond loopback, without %s; or give --insecure",
                 dk_address_format(address).text, lack);
}

static dk_status open_tls(const dk_serve_settings *settings, server_parts *parts, dk_error *error) {
  if (settings->tls_paths.certificate != nullptr) {
    return dk_tls_open(&settings->tls_paths, &parts->tls, error);
  }
  const dk_address *exposed = exposed_address(settings);
  return exposed == nullptr
             ? DK_OK
             : refuse_exposure(exposed, "TLS: give --tls-cert and --tls-key (see `dimkey certs`)",
                               error);
}

static dk_status open_service(dk_invocation *invocation, const dk_serve_settings *settings,
                              server_parts *parts) {
  dk_error *error = invocation->error;
  dk_service *service = &parts->service;
  dk_keystore *keystore = nullptr;
  DK_TRY(dk_group_open(invocation, &settings->store, &keystore, &parts->cluster));
  dk_service_init(service, keystore);
  DK_TRY(dk_service_check_store_id(service, settings->store_id, error));
  DK_TRY(dk_guard_refresh(&service->guard, keystore, false, error));
  const dk_address *exposed = exposed_address(settings);
  service->guard.always = exposed != nullptr;
  return exposed == nullptr || service->guard.grants.guarded
             ? DK_OK
             : refuse_exposure(exposed,
                               "authentication: first run `dimkey access token NAME --admin '*' "
                               "--data DIR`",
                               error);
}

static dk_status open_parts(dk_invocation *invocation, const dk_serve_settings *settings,
                            server_parts *parts) {
  dk_error *error = invocation->error;
  DK_TRY(open_tls(settings, parts, error));
  DK_TRY(open_service(invocation, settings, parts));
  if (settings->has_http) {
    DK_TRY(
        dk_http_start(&parts->service, &settings->http_address, parts->tls, &parts->http, error));
  }
  const dk_server_options options = {settings->grpc_address, settings->limits, parts->tls};
  return dk_server_start(&parts->service, &options, &parts->server, error);
}

static void close_parts(server_parts *parts) {
  if (parts->server != nullptr) {
    dk_server_stop(parts->server);
  }
  dk_http_stop(parts->http);
  dk_cluster_leave(parts->cluster);
  dk_service_free(&parts->service);
  dk_tls_close(parts->tls);
}

static void announce(const dk_serve_settings *settings, const server_parts *parts) {
  const dk_address_text address = dk_address_format(dk_server_address(parts->server));
  const char *transport = parts->tls == nullptr                      ? "without TLS"
                          : settings->tls_paths.authority == nullptr ? "with TLS"
                                                                     : "with mutual TLS";
  dk_log(DK_LOG_INFO, "started", "dimkey " DK_VERSION " serves store %s on %s, %s, with tzdata %s",
         dk_keystore_identity(parts->service.keystore).id.text, address.text, transport,
         dk_tzdata_read_version().text);
  if (settings->insecure) {
    dk_log(DK_LOG_WARNING, "insecure", "--insecure is given: TLS and grants are optional");
  }
  printf("listening on %s\n", address.text);
  if (parts->http != nullptr) {
    printf("status on %s://%s/\n", parts->tls != nullptr ? "https" : "http",
           dk_address_format(dk_http_address(parts->http)).text);
  }
  fflush(stdout);
}

static void reload_certificate(server_parts *parts) {
  dk_error error;
  if (parts->tls != nullptr && dk_tls_reload(parts->tls) && parts->http != nullptr &&
      dk_http_restart(parts->http, &error) != DK_OK) {
    dk_log(DK_LOG_ERROR, "http_stopped", "%s", error.message);
  }
}

/* Does its chores every second, and at once on SIGHUP. */
static dk_status serve_until_stopped(server_parts *parts, const sigset_t *signals,
                                     dk_error *error) {
  for (;;) {
    const int received = sigtimedwait(signals, nullptr, &(struct timespec){.tv_sec = 1});
    if (received == SIGTERM || received == SIGINT) {
      dk_log(DK_LOG_INFO, "stopping", "%s", strsignal(received));
      return DK_OK;
    }
    DK_TRY(dk_cluster_check(parts->cluster, error));
    reload_certificate(parts);
    malloc_trim(0); /* see tune_allocator */
  }
}

/* Before any library starts a thread, so that none of them takes a signal. */
static sigset_t hold_signals(void) {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGTERM);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGHUP);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  signal(SIGPIPE, SIG_IGN);
  return signals;
}

/* Connections and the store's files share the descriptors, and the usual 1,024 are too few. */
static void raise_descriptor_limit(void) {
  struct rlimit limit;
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

/* By default glibc hands each message's buffers back to the kernel and faults them in again, yet
 * with hundreds of threads it keeps most of the budget as holes in eight heaps for each core. So
 * use few heaps, and give memory back once a second. */
static void tune_allocator(void) {
  mallopt(M_ARENA_MAX, get_nprocs());
  mallopt(M_MMAP_THRESHOLD, 2 * DK_MIB);
  mallopt(M_TRIM_THRESHOLD, 4 * DK_MIB);
}

static dk_status run(dk_invocation *invocation) {
  dk_serve_settings settings;
  DK_TRY(dk_serve_settings_read(invocation, &settings));
  const sigset_t signals = hold_signals();
  raise_descriptor_limit();
  tune_allocator();
  dk_log_lines_start(settings.log_format);
  dk_mapped_files_watch(DK_REPORT_IN_LOG);
  server_parts parts = {};
  dk_status status = open_parts(invocation, &settings, &parts);
  if (status == DK_OK) {
    announce(&settings, &parts);
    status = serve_until_stopped(&parts, &signals, invocation->error);
  }
  close_parts(&parts);
  return status;
}

const dk_command dk_serve_command = {
    .name = "serve",
    .usage = "--data DIR",
    .summary = "Serve a store over gRPC",
    .details =
        "It prints `listening on HOST:PORT` once it is ready, and stops on SIGTERM.\n\n"
        "Here --tls-cert and --tls-key are the server's own, and are read again when they\n"
        "change. With --tls-ca, every client must show a certificate from that authority.\n"
        "Beyond loopback it needs TLS and a grant: see `dimkey certs` and `dimkey access`.\n",
    .options = dk_serve_options,
    .run = run,
};
