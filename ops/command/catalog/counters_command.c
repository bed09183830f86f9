#include "base/clock.h"
#include "ops/command/catalog/definition.h"
#include "ops/command/report.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#define CLEAR_SCREEN "\033[H\033[J"

static struct {
  int watch;
  char *interval;
} flags;

static const struct poptOption options[] = {
    DK_OPTION_FLAG("watch", &flags.watch, "keep showing them, with rates, until Ctrl-C"),
    DK_OPTION_VALUE("interval", &flags.interval, "SECONDS", "between those reports (default 2)"),
    DK_OPTION_JSON, POPT_TABLEEND};

typedef struct {
  dk_arena arena;
  Dimkey__V1__CountersReply *reply;
  int64_t micros;
} sample;

typedef struct {
  double members;
  double lookups;
} rates;

static double rate(uint64_t before, uint64_t after, int64_t micros) {
  /* A server that was restarted counts lookups from 0 again. */
  return after < before ? 0 : (double)(after - before) * DK_SECOND / (double)micros;
}

static rates find_rates(const sample *before, const sample *now, size_t index) {
  const Dimkey__V1__Counter *counter = now->reply->counters[index];
  const int64_t micros = now->micros - before->micros;
  const size_t count = before->reply->n_counters;
  for (size_t i = 0; i < count; i++) {
    const Dimkey__V1__Counter *old = before->reply->counters[(index + i) % count];
    if (strcmp(old->name, counter->name) == 0) {
      return (rates){rate(old->members, counter->members, micros),
                     rate(old->lookups, counter->lookups, micros)};
    }
  }
  return (rates){rate(0, counter->members, micros), rate(0, counter->lookups, micros)};
}

static dk_figure headroom(const Dimkey__V1__Counter *counter) {
  const uint64_t left = (uint64_t)counter->max_id - (uint64_t)counter->last_id;
  dk_figure figure = dk_grouped((int64_t)left);
  if (left >= 1000000000000U) {
    snprintf(figure.text, sizeof figure.text, "%.1e", (double)left);
  }
  return figure;
}

static void add_row(dk_buffer *table, const Dimkey__V1__Counter *counter) {
  dk_buffer_printf(table, "%s\t%s%s\t%s\t%s\t%s\t", counter->name, counter->kind,
                   counter->frozen ? " (frozen)" : "", dk_grouped((int64_t)counter->members).text,
                   dk_grouped(counter->last_id).text, headroom(counter).text);
  dk_buffer_printf(table, "%s\t", dk_grouped((int64_t)counter->lookups).text);
  if (counter->lookups > 0) {
    dk_buffer_printf(table, "%.1f%%", 100.0 * (double)counter->hits / (double)counter->lookups);
  } else {
    dk_buffer_printf(table, "-");
  }
  dk_buffer_printf(table, "\t%s\t%s", dk_grouped((int64_t)counter->races).text,
                   dk_sized(counter->memory_bytes).text);
}

static void print_nodes(const Dimkey__V1__CountersReply *reply) {
  DK_AUTO_BUFFER table = {};
  dk_buffer_printf(&table, "\nNODE\tOFFSET\tLAG\tSILENT\n");
  for (size_t i = 0; i < reply->n_nodes; i++) {
    const Dimkey__V1__Node *node = reply->nodes[i];
    dk_buffer_printf(&table, "%.*s%s\t%s\t%s\t%u s\n", (int)strcspn(node->name, "\t\n"), node->name,
                     node->is_self ? " (this one)" : "", dk_grouped(node->offset).text,
                     dk_grouped((int64_t)node->lag).text, node->silent_seconds);
  }
  dk_report_table("lrrr", dk_buffer_string(&table));
}

/* With `before`, it also has rates. */
static void print_table(const sample *before, const sample *now) {
  DK_AUTO_BUFFER table = {};
  dk_buffer_printf(&table,
                   "NAME\tKIND\tMEMBERS\tLAST ID\tHEADROOM\tLOOKUPS\tHIT RATE\tRACES\tMEMORY%s\n",
                   before != nullptr ? "\tNEW/S\tLOOKUPS/S" : "");
  for (size_t i = 0; i < now->reply->n_counters; i++) {
    add_row(&table, now->reply->counters[i]);
    if (before != nullptr) {
      const rates found = find_rates(before, now, i);
      dk_buffer_printf(&table, "\t%s\t%s", dk_grouped((int64_t)found.members).text,
                       dk_grouped((int64_t)found.lookups).text);
    }
    dk_buffer_put_byte(&table, '\n');
  }
  if (flags.watch) {
    fputs(isatty(STDOUT_FILENO) ? CLEAR_SCREEN : "\n", stdout);
  }
  dk_report_table("llrrrrrrrrr", dk_buffer_string(&table));
  if (now->reply->n_nodes > 0) {
    print_nodes(now->reply);
  }
}

/* With the members that every item of the list has. */
static json_t *node_to_json(const Dimkey__V1__Node *node) {
  return json_pack("{ss ss si si si sI sI sI sb}", "name", node->name, "kind", "node", "members", 0,
                   "last_id", 0, "races", 0, "offset", (json_int_t)node->offset, "lag",
                   (json_int_t)node->lag, "silent_seconds", (json_int_t)node->silent_seconds,
                   "is_self", node->is_self);
}

static void print_json(const sample *before, const sample *now) {
  json_t *list = json_array();
  for (size_t i = 0; i < now->reply->n_counters; i++) {
    json_t *object = dk_counter_to_json(now->reply->counters[i]);
    if (before != nullptr) {
      const rates found = find_rates(before, now, i);
      json_object_set_new(object, "members_per_second", json_real(found.members));
      json_object_set_new(object, "lookups_per_second", json_real(found.lookups));
    }
    json_array_append_new(list, object);
  }
  for (size_t i = 0; i < now->reply->n_nodes; i++) {
    json_array_append_new(list, node_to_json(now->reply->nodes[i]));
  }
  if (!flags.watch) {
    dk_report_json(list);
    return;
  }
  json_dumpf(list, stdout, JSON_REAL_PRECISION(6));
  putchar('\n');
  json_decref(list);
}

static dk_status report(dk_invocation *invocation, dk_client *client, sample samples[2],
                        int64_t interval_micros) {
  Dimkey__V1__CountersRequest request = DIMKEY__V1__COUNTERS_REQUEST__INIT;
  request.name = invocation->argument_count > 0 ? (char *)invocation->arguments[0] : "";
  const sample *before = nullptr;
  for (sample *now = samples;; before = now, now = &samples[now == samples]) {
    dk_arena_reset(&now->arena);
    DK_TRY(dk_client_call(client, DK_RPC(catalog, Counters), &request, &now->arena, &now->reply,
                          invocation->error));
    now->micros = dk_steady_micros();
    (dk_wants_json ? print_json : print_table)(before, now);
    if (fflush(stdout) != 0) {
      return dk_fail_errno(invocation->error, errno, "cannot write to standard output");
    }
    if (!flags.watch) {
      return DK_OK;
    }
    dk_sleep_micros(interval_micros);
  }
}

static dk_status run(dk_invocation *invocation) {
  int64_t interval_micros = 2 * DK_SECOND;
  dk_client *client = nullptr;
  DK_TRY(dk_option_duration(invocation, "--interval", flags.interval, &interval_micros));
  DK_TRY(dk_command_connect(invocation, DK_STORE_MUST_EXIST, &client));
  if (flags.watch && dk_command_is_embedded(invocation)) {
    return dk_fail_usage(invocation, "--watch needs --server: with --data it would lock out the "
                                     "work that it is to watch");
  }
  sample samples[2] = {};
  const dk_status status = report(invocation, client, samples, interval_micros);
  dk_arena_free(&samples[0].arena);
  dk_arena_free(&samples[1].arena);
  return status;
}

const dk_command dk_counters_command = {
    .name = "counters",
    .usage = "[NAME]",
    .summary = "Show the counters of dimensions and sequences",
    .details = "HEADROOM is how many ids are left below the maximum. LOOKUPS, HIT RATE and RACES\n"
               "count from when the store was opened. A race is a key that two callers missed at\n"
               "once; both got the same id.\n",
    .max_arguments = 1,
    .options = options,
    .run = run,
};
