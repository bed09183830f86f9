#include "base/clock.h"
#include "grpc/health/v1/health.pb-c.h"
#include "service/dispatch.h"

#define STATUS(name) GRPC__HEALTH__V1__HEALTH_CHECK_RESPONSE__SERVING_STATUS__##name

typedef Grpc__Health__V1__HealthCheckResponse__ServingStatus serving_status;

static bool is_offered(const char *service) {
  size_t count = 0;
  const dk_route *routes = dk_routes(&count);
  for (size_t i = 0; i < count; i++) {
    if (strcmp(routes[i].service->name, service) == 0) {
      return true;
    }
  }
  return *service == '\0';
}

static serving_status read_status(const dk_call *call, const char *service) {
  if (!is_offered(service)) {
    return STATUS(SERVICE_UNKNOWN);
  }
  return dk_service_is_ready(dk_call_service(call)) ? STATUS(SERVING) : STATUS(NOT_SERVING);
}

static dk_status check(dk_call *call, const void *request_message, void *reply_message) {
  const Grpc__Health__V1__HealthCheckRequest *request = request_message;
  Grpc__Health__V1__HealthCheckResponse *reply = reply_message;
  reply->status = read_status(call, request->service);
  if (reply->status == STATUS(SERVICE_UNKNOWN)) {
    return dk_fail(call->error, DK_NOT_FOUND, "there is no service %s",
                   dk_quote(dk_bytes_of_string(request->service)).text);
  }
  return DK_OK;
}

static dk_status watch(dk_call *call, const void *request_message, void *reply_message) {
  const Grpc__Health__V1__HealthCheckRequest *request = request_message;
  Grpc__Health__V1__HealthCheckResponse *reply = reply_message;
  for (;;) {
    const serving_status status = read_status(call, request->service);
    if (status != reply->status) {
      reply->status = status;
      DK_TRY(dk_call_send(call, reply));
    }
    DK_TRY(dk_call_pause(call, DK_SECOND));
  }
}

static const dk_method methods[] = {
    {"Check", DK_CALL_UNARY, check},
    {"Watch", DK_CALL_SERVER_STREAM, watch},
};

const dk_handlers dk_health_handlers = {.service = &grpc__health__v1__health__descriptor,
                                        .methods = methods,
                                        .method_count = DK_LENGTH(methods)};
