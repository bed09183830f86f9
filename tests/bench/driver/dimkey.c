#include "tests/bench/driver/driver.h"

#include <err.h>
#include <stdio.h>

typedef char dimension_name[32];

typedef struct {
  dk_client *client;
  dk_pipeline *pipeline;
  dk_result *result;
  size_t part_count;
  dimension_name *names;
  dk_error error;
} connection;

static void check(const connection *self, dk_status status) {
  if (status != DK_OK) {
    errx(1, "dimkey: %s", self->error.message);
  }
}

static void *open_connection(const settings *options, bool assign) {
  connection *self = dk_allocate(1, sizeof *self);
  const dk_client_options security = {.tls_ca = options->tls_ca};
  check(self, dk_client_connect(options->address, &security, &self->client, &self->error));
  const key_shape *shape = find_shape(options->shape);
  self->part_count = shape->part_count;
  self->names = dk_allocate(options->dimensions, sizeof *self->names);
  for (long i = 0; i < options->dimensions; i++) {
    snprintf(self->names[i], sizeof self->names[i], "bench%ld", i);
    const dk_definition definition = {self->names[i], shape->part_count, shape->parts};
    if (options->next == 0) {
      check(self, dk_client_create(self->client, &definition, true, nullptr, &self->error));
    }
  }
  self->pipeline =
      dk_pipeline_open(self->client, assign ? DK_PIPELINE_ASSIGN : DK_PIPELINE_LOOKUP, nullptr);
  return self;
}

static void submit(void *argument, const batch *keys) {
  connection *self = argument;
  const dk_keys request = {self->names[keys->dimension], self->part_count, keys->parts};
  check(self, dk_pipeline_submit(self->pipeline, &request, 1, &self->error));
}

static const int64_t *receive(void *argument, size_t rows) {
  connection *self = argument;
  dk_release(self->result);
  check(self, dk_pipeline_receive(self->pipeline, &self->result, &self->error));
  if (self->result->rows != rows || self->result->items[0].missing > 0) {
    errx(1, "dimkey left keys unanswered");
  }
  return self->result->items[0].ids.data;
}

static void close_connection(void *argument) {
  connection *self = argument;
  dk_release(self->result);
  dk_pipeline_close(self->pipeline);
  dk_client_close(self->client);
  free(self->names);
  free(self);
}

const backend dimkey_backend = {"dimkey", open_connection, submit, receive, close_connection};
