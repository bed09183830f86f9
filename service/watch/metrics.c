#include "service/watch/metrics.h"

#include "base/clock.h"
#include "keystore/codec/tzdata.h"
#include "service/watch/exposition.h"

#include <inttypes.h>
#include <stdio.h>

/* ---- Counters ---- */

/* A call of Counters, whose request is empty and whose reply becomes text. */
typedef struct {
  dk_link link;
  dk_buffer *out;
} counters_link;

static dk_status await_request(dk_link *link, size_t *size, bool *ended, dk_error *error) {
  (void)link;
  (void)error;
  *size = 0;
  *ended = false;
  return DK_OK;
}

static dk_bytes take_request(dk_link *link, dk_arena *arena) {
  (void)link;
  (void)arena;
  return dk_bytes_of_string("");
}

static dk_status put_reply(dk_link *link, const void *message, dk_error *error) {
  (void)error;
  dk_metric_put_counters(((counters_link *)link)->out, message);
  return DK_OK;
}

static dk_status put_counters(dk_service *service, const dk_link *caller, dk_buffer *out,
                              dk_error *error) {
  static const dk_link_operations operations = {await_request, take_request, put_reply, nullptr};
  counters_link counters = {*caller, out};
  counters.link.operations = &operations;
  counters.link.uncounted = true;
  const dk_route *route = dk_route_find(dk_bytes_of_string("/dimkey.v1.Catalog/Counters"));
  return dk_dispatch(service, route, &counters.link, error);
}

/* ---- Calls ---- */

static void put_outcomes(dk_buffer *out, const char *method, const dk_tally *tally) {
  for (dk_status status = DK_OK; status < DK_STATUS_COUNT; status++) {
    if (tally->calls[status] > 0) {
      dk_buffer_printf(out, "dimkey_calls_total{method=\"%s\",outcome=\"%s\"} %" PRIu64 "\n",
                       method, dk_status_word_of(status).text, tally->calls[status]);
    }
  }
}

static void put_received(dk_buffer *out, const char *method, const dk_tally *tally) {
  if (tally->received_bytes > 0) {
    dk_buffer_printf(out, "dimkey_received_bytes_total{method=\"%s\"} %" PRIu64 "\n", method,
                     tally->received_bytes);
  }
}

static void put_latencies(dk_buffer *out, const char *method, const dk_tally *tally) {
  const size_t start = out->size;
  uint64_t count = 0;
  for (size_t i = 0; i < DK_LATENCY_BUCKETS; i++) {
    char bound[16] = "+Inf";
    if (i < DK_LATENCY_BUCKETS - 1) {
      snprintf(bound, sizeof bound, "%g", (double)dk_latency_bounds_micros[i] / DK_SECOND);
    }
    count += tally->latencies[i];
    dk_buffer_printf(out, "dimkey_request_seconds_bucket{method=\"%s\",le=\"%s\"} %" PRIu64 "\n",
                     method, bound, count);
  }
  dk_buffer_printf(out, "dimkey_request_seconds_sum{method=\"%s\"} %.6f\n", method,
                   (double)tally->latency_sum_micros / DK_SECOND);
  dk_buffer_printf(out, "dimkey_request_seconds_count{method=\"%s\"} %" PRIu64 "\n", method, count);
  /* A method that was never called is left out. */
  out->size = count == 0 ? start : out->size;
}

static void put_for_each_method(dk_buffer *out, const dk_service *service,
                                void (*put)(dk_buffer *, const char *, const dk_tally *)) {
  size_t count = 0;
  const dk_route *routes = dk_routes(&count);
  for (size_t i = 0; i < count; i++) {
    put(out, routes[i].path + 1, &service->tallies[i]);
  }
}

static void put_calls(dk_buffer *out, const dk_service *service) {
  dk_metric_put_heading(out, "dimkey_calls_total", "counter", "Calls that have ended.");
  put_for_each_method(out, service, put_outcomes);
  dk_metric_put_heading(out, "dimkey_received_bytes_total", "counter",
                        "Bytes of request messages.");
  put_for_each_method(out, service, put_received);
  dk_metric_put_heading(out, "dimkey_request_seconds", "histogram",
                        "Time to handle a call, or one message of a two-way stream.");
  put_for_each_method(out, service, put_latencies);
  dk_metric_put(out, "dimkey_open_calls", "gauge", "Calls and streams in progress.",
                service->open_calls);
  dk_metric_put(out, "dimkey_overload_refusals_total", "counter",
                "Calls refused for --max-calls or for memory.", service->overload_refusals);
  dk_metric_put(out, "dimkey_access_refusals_total", "counter",
                "Calls refused for their credentials or rights.", service->access_refusals);
}

/* ---- The store and the process ---- */

static void put_store(dk_buffer *out, dk_keystore *keystore) {
  const dk_store_identity identity = dk_keystore_identity(keystore);
  const dk_keystore_health health = dk_keystore_read_health(keystore);
  dk_metric_put_heading(out, "dimkey_info", "gauge", "Which release and which store this is.");
  dk_buffer_printf(
      out, "dimkey_info{version=\"" DK_VERSION "\",store=\"%s\",epoch=\"%s\",tzdata=\"%s\"} 1\n",
      identity.id.text, identity.epoch.text, dk_tzdata_read_version().text);
  dk_metric_put(out, "dimkey_writable", "gauge", "0 after a write error, or on a full disk.",
                health.writable);
  dk_metric_put(out, "dimkey_fenced", "gauge",
                "1 while a restored or copied store waits to be resumed.", health.fenced);
  dk_metric_put(out, "dimkey_commits_total", "counter", "Commits since the store was made.",
                health.commits);
  dk_metric_put(out, "dimkey_disk_free_bytes", "gauge", "Free space under the store.",
                health.disk_free_bytes);
  dk_metric_put(out, "dimkey_memory_budget_bytes", "gauge", "The value of --memory.",
                health.memory_budget_bytes);
}

/* Without mapped files, whose pages the kernel takes back when it needs them. */
static uint64_t anonymous_bytes(void) {
  uint64_t kibibytes = 0;
  FILE *status = fopen("/proc/self/status", "re");
  if (status != nullptr) {
    for (char line[256]; fgets(line, sizeof line, status) != nullptr;) {
      if (strncmp(line, "RssAnon:", strlen("RssAnon:")) == 0) {
        kibibytes = strtoull(line + strlen("RssAnon:"), nullptr, 10);
      }
    }
    fclose(status);
  }
  return kibibytes * DK_KIB;
}

static void put_process(dk_buffer *out, dk_tls *tls) {
  dk_metric_put(out, "dimkey_memory_used_bytes", "gauge", "Resident memory, without mapped files.",
                anonymous_bytes());
  dk_metric_put_heading(out, "process_cpu_seconds_total", "counter",
                        "Processor time, user and system.");
  dk_buffer_printf(out, "process_cpu_seconds_total %.3f\n",
                   (double)dk_clock_read(CLOCK_PROCESS_CPUTIME_ID) / DK_SECOND);
  if (tls != nullptr) {
    DK_AUTO_ARENA arena = {};
    dk_metric_put(out, "dimkey_certificate_expiry_timestamp_seconds", "gauge",
                  "When the server's certificate expires.",
                  (uint64_t)dk_tls_read(tls, &arena).expiry_seconds);
  }
}

dk_status dk_metrics_write(dk_service *service, dk_tls *tls, const dk_link *caller, dk_buffer *out,
                           dk_error *error) {
  dk_caller known = {};
  DK_TRY(dk_guard_refresh(&service->guard, service->keystore, false, error));
  DK_TRY(dk_guard_check(&service->guard, caller, &known, error));
  /* The other figures matter most just when the store cannot be read. */
  const bool readable = put_counters(service, caller, out, error) == DK_OK;
  dk_metric_put(out, "dimkey_readable", "gauge", "0 while the store cannot be read.", readable);
  put_store(out, service->keystore);
  put_calls(out, service);
  put_process(out, tls);
  return DK_OK;
}
