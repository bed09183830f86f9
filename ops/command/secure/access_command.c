#include "base/clock.h"
#include "base/random.h"
#include "ops/command/connection.h"
#include "ops/command/report.h"
#include "service/access/grant_wire.h"

/* ---- token and certificate ---- */

static const char **patterns[DK_RIGHT_ADMIN + 1];
static char *days_text;
static int replace;

static const struct poptOption grant_options[] = {
    DK_OPTION_LIST("read", &patterns[DK_RIGHT_READ], "PATTERN", "look up, list and export"),
    DK_OPTION_LIST("write", &patterns[DK_RIGHT_WRITE], "PATTERN", "also assign and load"),
    DK_OPTION_LIST("admin", &patterns[DK_RIGHT_ADMIN], "PATTERN", "also create, alter and drop"),
    DK_OPTION_VALUE("days", &days_text, "N", "let the grant expire after this long"),
    DK_OPTION_FLAG("replace", &replace, "take the place of a grant of that name"),
    POPT_TABLEEND,
};

constexpr int64_t DAY_MICROS = 86400 * DK_SECOND;
constexpr int MAX_DAYS = 36500;

static dk_status plan_grant(dk_invocation *invocation, bool certificate, dk_grant *grant) {
  DK_TRY(dk_grant_init(grant, invocation->arguments[0], certificate, invocation->error));
  for (dk_right right = DK_RIGHT_READ; right <= DK_RIGHT_ADMIN; right++) {
    for (size_t i = 0; i < dk_list_count(patterns[right]); i++) {
      DK_TRY(dk_grant_add_rule(grant, right, patterns[right][i], invocation->error));
    }
  }
  if (grant->rule_count == 0) {
    return dk_fail_usage(invocation, "give --read, --write or --admin, as in --write 'sales_*'");
  }
  int64_t days = 0;
  DK_TRY(dk_option_integer(invocation, "--days", days_text, 1, &days));
  if (days > MAX_DAYS) {
    return dk_fail_usage(invocation, "--days must be at most %d", MAX_DAYS);
  }
  grant->expires_micros = days == 0 ? 0 : dk_wall_micros() + days * DAY_MICROS;
  return DK_OK;
}

static dk_status put_grant(dk_invocation *invocation, const dk_grant *grant) {
  Dimkey__V1__PutGrantRequest request = DIMKEY__V1__PUT_GRANT_REQUEST__INIT;
  request.grant = dk_grant_to_wire(grant, invocation->arena);
  request.token_hash = dk_bytes_to_wire(
      dk_bytes_of(grant->token_hash, grant->certificate ? 0 : sizeof grant->token_hash));
  request.replace = replace;
  Dimkey__V1__AccessReply *reply = nullptr;
  DK_TRY(dk_command_call(invocation, DK_RPC(access, PutGrant), &request, &reply));
  DK_AUTO_BUFFER rules = {};
  dk_grant_describe_rules(grant, &rules);
  dk_report_summary("granted %s: %s; every call to a server of this store needs a credential",
                    grant->name, dk_buffer_string(&rules));
  return DK_OK;
}

static dk_status run_token(dk_invocation *invocation) {
  dk_grant grant;
  DK_TRY(dk_as_usage(invocation, plan_grant(invocation, false, &grant)));
  DK_AUTO_FREE char *token = dk_grant_draw_token(&grant);
  DK_TRY(put_grant(invocation, &grant));
  puts(token);
  return DK_OK;
}

static dk_status run_certificate(dk_invocation *invocation) {
  dk_grant grant;
  DK_TRY(dk_as_usage(invocation, plan_grant(invocation, true, &grant)));
  return put_grant(invocation, &grant);
}

/* ---- list ---- */

static const char *kind_of(const dk_grant *grant) {
  return grant->certificate ? "certificate" : "token";
}

/* NULL for never. */
static const char *format_expiry(const dk_grant *grant, dk_arena *arena) {
  const time_t seconds = grant->expires_micros / DK_SECOND;
  char text[40];
  strftime(text, sizeof text, "%FT%TZ", gmtime(&seconds));
  return grant->expires_micros == 0 ? nullptr : dk_arena_copy_string(arena, text);
}

static void print_json(const dk_grant *grants, size_t count, dk_arena *arena) {
  json_t *list = json_array();
  for (const dk_grant *grant = grants; grant < grants + count; grant++) {
    json_t *rules = json_array();
    for (const dk_rule *rule = grant->rules; rule < grant->rules + grant->rule_count; rule++) {
      json_array_append_new(rules, json_pack("{ss ss}", "right", dk_right_name(rule->right),
                                             "pattern", rule->pattern));
    }
    json_array_append_new(list,
                          json_pack("{ss ss ss? so}", "name", grant->name, "kind", kind_of(grant),
                                    "expires", format_expiry(grant, arena), "rules", rules));
  }
  dk_report_json(list);
}

static void print_table(const dk_grant *grants, size_t count, dk_arena *arena) {
  DK_AUTO_BUFFER table = {};
  dk_buffer_printf(&table, "name\tkind\texpires\trights\n");
  for (const dk_grant *grant = grants; grant < grants + count; grant++) {
    const char *expiry = format_expiry(grant, arena);
    dk_buffer_printf(&table, "%s\t%s\t%s\t", grant->name, kind_of(grant),
                     expiry != nullptr ? expiry : "never");
    dk_grant_describe_rules(grant, &table);
    dk_buffer_put_byte(&table, '\n');
  }
  dk_report_table("llll", dk_buffer_string(&table));
}

static dk_status run_list(dk_invocation *invocation) {
  const Dimkey__V1__ListGrantsRequest request = DIMKEY__V1__LIST_GRANTS_REQUEST__INIT;
  Dimkey__V1__ListGrantsReply *reply = nullptr;
  DK_TRY(dk_command_call(invocation, DK_RPC(access, ListGrants), &request, &reply));
  dk_grant *grants = DK_ARENA_NEW(invocation->arena, dk_grant, reply->n_grants);
  for (size_t i = 0; i < reply->n_grants; i++) {
    DK_TRY(dk_grant_from_wire(reply->grants[i], &grants[i], invocation->error));
  }
  (dk_wants_json ? print_json : print_table)(grants, reply->n_grants, invocation->arena);
  dk_report_summary("%s", reply->guarded ? "every call to a server needs a credential"
                                         : "the store is open to whoever reaches its server");
  return DK_OK;
}

/* ---- revoke and disable ---- */

static dk_status run_revoke(dk_invocation *invocation) {
  const dk_request_id id = dk_request_id_new();
  Dimkey__V1__RevokeGrantRequest request = DIMKEY__V1__REVOKE_GRANT_REQUEST__INIT;
  request.name = (char *)invocation->arguments[0];
  request.request_id = dk_bytes_to_wire(dk_bytes_of(id.bytes, sizeof id.bytes));
  Dimkey__V1__AccessReply *reply = nullptr;
  DK_TRY(dk_command_call(invocation, DK_RPC(access, RevokeGrant), &request, &reply));
  dk_report_summary("revoked %s", request.name);
  return DK_OK;
}

static int confirmed;

static dk_status run_disable(dk_invocation *invocation) {
  if (!confirmed) {
    return dk_fail_usage(invocation, "this removes every grant, and lets anyone who reaches a "
                                     "server on loopback do anything: give --yes");
  }
  const Dimkey__V1__DisableAccessControlRequest request =
      DIMKEY__V1__DISABLE_ACCESS_CONTROL_REQUEST__INIT;
  Dimkey__V1__AccessReply *reply = nullptr;
  DK_TRY(dk_command_call(invocation, DK_RPC(access, DisableAccessControl), &request, &reply));
  dk_report_summary("removed every grant");
  return DK_OK;
}

#define GRANT_USAGE "NAME [--read|--write|--admin PATTERN]..."

static const dk_command *const subcommands[] = {
    &(const dk_command){
        .name = "token",
        .usage = GRANT_USAGE,
        .summary = "Make a token, and print it",
        .details = "Only its hash is stored, so it cannot be shown again.\n",
        .min_arguments = 1,
        .max_arguments = 1,
        .options = grant_options,
        .run = run_token,
    },
    &(const dk_command){
        .name = "certificate",
        .usage = GRANT_USAGE,
        .summary = "Give rights to client certificates of that common name",
        .details = "They count on a server that has --tls-ca, and must come from that authority.\n",
        .min_arguments = 1,
        .max_arguments = 1,
        .options = grant_options,
        .run = run_certificate,
    },
    &(const dk_command){
        .name = "list",
        .summary = "Show the grants",
        .options = (const struct poptOption[]){DK_OPTION_JSON, POPT_TABLEEND},
        .run = run_list,
    },
    &(const dk_command){
        .name = "revoke",
        .usage = "NAME",
        .summary = "Remove a grant, also from calls that are open",
        .min_arguments = 1,
        .max_arguments = 1,
        .run = run_revoke,
    },
    &(const dk_command){
        .name = "disable",
        .usage = "--yes",
        .summary = "Remove every grant, and stop asking for credentials",
        .options = (const struct poptOption[]){DK_OPTION_FLAG("yes", &confirmed, "really do it"),
                                               POPT_TABLEEND},
        .run = run_disable,
    },
    nullptr,
};

const dk_command dk_access_command = {
    .name = "access",
    .summary = "Say who may call the server, and with what rights",
    .details = "From the first grant on, every call to a server needs a credential, so start with\n"
               "an administrator's. With --data no credential is needed. In a pattern, `*` stands\n"
               "for any characters; `*` alone also covers grants, backups and the like.\n\n"
               "  (umask 077; dimkey access token ops --admin '*' --data store > ops.token)\n",
    .subcommands = subcommands,
};
