#include "service/watch/exposition.h"

#include <inttypes.h>

void dk_metric_put_heading(dk_buffer *out, const char *name, const char *type, const char *help) {
  dk_buffer_printf(out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

void dk_metric_put(dk_buffer *out, const char *name, const char *type, const char *help,
                   uint64_t value) {
  dk_metric_put_heading(out, name, type, help);
  dk_buffer_printf(out, "%s %" PRIu64 "\n", name, value);
}

typedef enum {
  MEMBERS,
  LAST_ID,
  HEADROOM,
  FROZEN,
  LOOKUPS,
  HITS,
  RACES,
  MEMORY,
  BACKLOG
} figure;

static const struct {
  const char *name;
  const char *type;
  const char *help;
} figures[] = {
    [MEMBERS] = {"dimkey_members", "gauge", "Keys in a dimension, or numbers reserved."},
    [LAST_ID] = {"dimkey_last_id", "gauge", "The highest id taken."},
    [HEADROOM] = {"dimkey_ids_left", "gauge", "Ids left up to the maximum."},
    [FROZEN] = {"dimkey_frozen", "gauge", "1 while it issues no ids until it is thawed."},
    [LOOKUPS] = {"dimkey_lookups_total", "counter", "Keys looked up, by any call."},
    [HITS] = {"dimkey_hits_total", "counter", "Keys looked up that were known."},
    [RACES] = {"dimkey_races_total", "counter", "Keys that another caller created first."},
    [MEMORY] = {"dimkey_index_bytes", "gauge", "The size of the index in memory."},
    [BACKLOG] = {"dimkey_backlog_ids", "gauge", "Ids whose sorted rows are still to be built."},
};

static void put_figure(dk_buffer *out, figure which, const Dimkey__V1__Counter *counter) {
  const uint64_t values[] = {
      [MEMBERS] = counter->members,
      [HEADROOM] = (uint64_t)counter->max_id - (uint64_t)counter->last_id,
      [FROZEN] = (uint64_t)counter->frozen,
      [LOOKUPS] = counter->lookups,
      [HITS] = counter->hits,
      [RACES] = counter->races,
      [MEMORY] = counter->memory_bytes,
      [BACKLOG] = counter->backlog,
  };
  /* A name is letters, digits and `_`, so it needs no escaping. */
  dk_buffer_printf(out, "%s{name=\"%s\",kind=\"%s\"} ", figures[which].name, counter->name,
                   counter->kind);
  if (which == LAST_ID) {
    dk_buffer_printf(out, "%" PRId64 "\n", counter->last_id);
  } else {
    dk_buffer_printf(out, "%" PRIu64 "\n", values[which]);
  }
}

/* A node's name is an operator's free text. */
static void put_label_value(dk_buffer *out, const char *text) {
  for (; *text != '\0'; text++) {
    if (*text == '"' || *text == '\\' || *text == '\n') {
      dk_buffer_put_byte(out, '\\');
    }
    dk_buffer_put_byte(out, *text == '\n' ? 'n' : (uint8_t)*text);
  }
}

static void put_nodes(dk_buffer *out, const Dimkey__V1__CountersReply *reply) {
  static const char *const metrics[][2] = {
      {"dimkey_node_offset", "The next record of the group's log that the node will apply."},
      {"dimkey_node_lag", "Records that the node is behind."},
      {"dimkey_node_silent_seconds", "Time since the node was last heard from."},
  };
  for (size_t which = 0; which < DK_LENGTH(metrics) && reply->n_nodes > 0; which++) {
    dk_metric_put_heading(out, metrics[which][0], "gauge", metrics[which][1]);
    for (size_t i = 0; i < reply->n_nodes; i++) {
      const Dimkey__V1__Node *node = reply->nodes[i];
      const int64_t values[] = {node->offset, (int64_t)node->lag, node->silent_seconds};
      dk_buffer_printf(out, "%s{node=\"", metrics[which][0]);
      put_label_value(out, node->name);
      dk_buffer_printf(out, "\",self=\"%s\"} %" PRId64 "\n", node->is_self ? "true" : "false",
                       values[which]);
    }
  }
}

void dk_metric_put_counters(dk_buffer *out, const Dimkey__V1__CountersReply *reply) {
  for (figure which = 0; which < DK_LENGTH(figures) && reply->n_counters > 0; which++) {
    dk_metric_put_heading(out, figures[which].name, figures[which].type, figures[which].help);
    for (size_t i = 0; i < reply->n_counters; i++) {
      put_figure(out, which, reply->counters[i]);
    }
  }
  put_nodes(out, reply);
}
