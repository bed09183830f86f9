#include "tests/support/lossy.h"

#include "clients/c/grpc/transport.h"
#include "clients/c/rpc.h"
#include "tests/support/unit.h"

typedef struct {
  dk_transport base;
  dk_transport *real;
  dk_test_losses *losses;
} lossy_transport;

typedef struct {
  dk_stream base;
  dk_stream *real;
  dk_test_losses *losses;
} lossy_stream;

static dk_stream *real(dk_stream *stream) {
  return ((lossy_stream *)stream)->real;
}

static void send_message(dk_stream *stream, dk_buffer *message, bool last) {
  real(stream)->methods->send(real(stream), message, last);
}

static bool drain(dk_stream *stream, int64_t deadline) {
  return real(stream)->methods->drain(real(stream), deadline);
}

static dk_status receive(dk_stream *stream, int64_t deadline, dk_bytes *message, dk_error *error) {
  DK_TRY(real(stream)->methods->receive(real(stream), deadline, message, error));
  dk_test_losses *losses = ((lossy_stream *)stream)->losses;
  if (losses->lose_next > 0) {
    losses->lose_next--;
  } else if (!losses->lose_one_in || dk_test_random_below(&losses->seed, losses->lose_one_in)) {
    return DK_OK;
  }
  losses->lost++;
  return dk_fail(error, DK_UNAVAILABLE, "the test lost a reply");
}

static void close_stream(dk_stream *stream) {
  real(stream)->methods->close(real(stream));
  free(stream);
}

static dk_stream *open_stream(dk_transport *base, const char *path, const char *store_id) {
  static const dk_stream_methods methods = {send_message, drain, receive, close_stream};
  const lossy_transport *transport = (lossy_transport *)base;
  lossy_stream *stream = dk_allocate(1, sizeof *stream);
  *stream = (lossy_stream){
      {&methods}, transport->real->open(transport->real, path, store_id), transport->losses};
  return &stream->base;
}

static void free_transport(dk_transport *base) {
  lossy_transport *transport = (lossy_transport *)base;
  transport->real->free(transport->real);
  free(transport);
}

dk_client *dk_test_connect_lossy(const char *address, dk_test_losses *losses) {
  lossy_transport *transport = dk_allocate(1, sizeof *transport);
  *transport = (lossy_transport){{open_stream, free_transport, 1}, .losses = losses};
  EXPECT_OK(
      dk_grpc_transport_new(address, &(dk_client_options){}, &transport->real, &dk_test_error));
  dk_client *client = nullptr;
  EXPECT_OK(dk_client_over(&transport->base, nullptr, &client, &dk_test_error));
  return client;
}
