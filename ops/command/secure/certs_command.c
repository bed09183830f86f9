#include "base/random.h"
#include "keystore/access/grant.h"
#include "ops/command/report.h"
#include "ops/command/secure/certificate.h"

#include <errno.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

constexpr int AUTHORITY_DAYS = 3650;
constexpr int COMMON_NAME_MAX = 64;

static const char **hosts;
static const char **clients;
static char *days_text;
static int renew;

static const struct poptOption options[] = {
    DK_OPTION_LIST("host", &hosts, "NAME",
                   "a name or address by which clients reach the server; repeat it (default: this "
                   "machine's name). Loopback is always included"),
    DK_OPTION_LIST("client", &clients, "NAME", "also make client-NAME.pem and .key; repeat it"),
    DK_OPTION_VALUE("days", &days_text, "N", "how long they are valid (default 825)"),
    DK_OPTION_FLAG("renew", &renew, "replace the certificates that --host and --client name"),
    POPT_TABLEEND,
};

typedef struct {
  const char *folder;
  int days;
  dk_credential authority;
  dk_error *error;
} workshop;

static bool exists(const char *folder, const char *name, const char *suffix) {
  DK_AUTO_FREE char *path = dk_format("%s/%s%s", folder, name, suffix);
  return access(path, F_OK) == 0;
}

static bool is_made(const char *folder, const char *name) {
  return exists(folder, name, ".pem") || exists(folder, name, ".key");
}

static dk_status save(const workshop *shop, const char *name, const dk_credential *credential) {
  DK_AUTO_FREE char *stem = dk_format("%s/%s", shop->folder, name);
  DK_TRY(dk_credential_write(credential, stem, shop->error));
  dk_report_summary("made %s.pem and %s.key", stem, stem);
  return DK_OK;
}

static dk_status find_authority(workshop *shop) {
  if (is_made(shop->folder, "ca")) {
    DK_AUTO_FREE char *stem = dk_format("%s/ca", shop->folder);
    return dk_credential_read(stem, &shop->authority, shop->error);
  }
  /* Two authorities with one name could not be trusted side by side. */
  DK_AUTO_FREE char *name = dk_format("dimkey authority %.8s", dk_uuid_new().text);
  const dk_certificate_plan plan = {DK_ROLE_AUTHORITY, name, nullptr, AUTHORITY_DAYS};
  DK_TRY(dk_credential_make(&plan, nullptr, &shop->authority, shop->error));
  return save(shop, "ca", &shop->authority);
}

static dk_status issue(const workshop *shop, const char *name, const dk_certificate_plan *plan) {
  if (is_made(shop->folder, name) && !renew) {
    return dk_fail(shop->error, DK_EXISTS, "%s/%s.pem exists: give --renew to replace it",
                   shop->folder, name);
  }
  DK_AUTO_CREDENTIAL made = {};
  DK_TRY(dk_credential_make(plan, &shop->authority, &made, shop->error));
  return save(shop, name, &made);
}

static dk_status issue_server(const workshop *shop, dk_arena *arena) {
  char machine[HOST_NAME_MAX + 1] = "localhost";
  gethostname(machine, sizeof machine);
  const char *const loopback[] = {"localhost", "127.0.0.1", "::1",
                                  hosts == nullptr ? machine : nullptr};
  const size_t count = dk_list_count(hosts);
  const char **all = DK_ARENA_NEW(arena, const char *, count + DK_LENGTH(loopback) + 1);
  for (size_t i = 0; i < count + DK_LENGTH(loopback); i++) {
    all[i] = i < count ? hosts[i] : loopback[i - count];
  }
  return issue(shop, "server", &(dk_certificate_plan){DK_ROLE_SERVER, "dimkey", all, shop->days});
}

static dk_status issue_all(workshop *shop, dk_arena *arena) {
  DK_TRY(find_authority(shop));
  if (hosts != nullptr || clients == nullptr || !is_made(shop->folder, "server")) {
    DK_TRY(issue_server(shop, arena));
  }
  for (size_t i = 0; i < dk_list_count(clients); i++) {
    DK_AUTO_FREE char *name = dk_format("client-%s", clients[i]);
    DK_TRY(
        issue(shop, name, &(dk_certificate_plan){DK_ROLE_CLIENT, clients[i], nullptr, shop->days}));
  }
  return DK_OK;
}

static dk_status check_options(dk_invocation *invocation, int64_t *days) {
  DK_TRY(dk_option_integer(invocation, "--days", days_text, 1, days));
  if (*days > AUTHORITY_DAYS) {
    return dk_fail_usage(invocation, "--days must be at most %d", AUTHORITY_DAYS);
  }
  if (renew && hosts == nullptr && clients == nullptr) {
    return dk_fail_usage(invocation, "--renew needs each --host of the server, or a --client");
  }
  for (size_t i = 0; i < dk_list_count(clients); i++) {
    /* It becomes a file's name, so it gets the strict rules of a token's. */
    dk_grant grant;
    DK_TRY(dk_as_usage(invocation, dk_grant_init(&grant, clients[i], false, invocation->error)));
    if (strlen(clients[i]) > COMMON_NAME_MAX) {
      return dk_fail_usage(invocation, "a client's name has at most %d letters", COMMON_NAME_MAX);
    }
  }
  return DK_OK;
}

static dk_status run(dk_invocation *invocation) {
  int64_t days = 825;
  DK_TRY(check_options(invocation, &days));
  workshop shop = {invocation->arguments[0], (int)days, .error = invocation->error};
  if (mkdir(shop.folder, 0755) != 0 && errno != EEXIST) {
    return dk_fail_errno(invocation->error, errno, "cannot make %s", shop.folder);
  }
  const dk_status status = issue_all(&shop, invocation->arena);
  dk_credential_free(&shop.authority);
  return status;
}

const dk_command dk_certs_command = {
    .name = "certs",
    .usage = "DIR",
    .summary = "Make a private authority, and certificates for TLS",
    .details = "DIR gets ca.pem and ca.key, unless it has them, and server.pem and server.key.\n"
               "Clients need ca.pem. Whoever has ca.key can pose as any server or client.\n\n"
               "  dimkey certs tls --host keys.example.com --client nightly\n",
    .min_arguments = 1,
    .max_arguments = 1,
    .options = options,
    .run = run,
};
