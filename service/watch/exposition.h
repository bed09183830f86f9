/* Writing Prometheus's text format. `type` is "gauge", "counter" or "histogram". */
#pragma once

#include "base/buffer.h"
#include "dimkey/v1/catalog.pb-c.h"

void dk_metric_put_heading(dk_buffer *out, const char *name, const char *type, const char *help);
/* A heading and one value without labels. */
void dk_metric_put(dk_buffer *out, const char *name, const char *type, const char *help,
                   uint64_t value);
/* The metrics of each dimension, sequence and node. */
void dk_metric_put_counters(dk_buffer *out, const Dimkey__V1__CountersReply *reply);
