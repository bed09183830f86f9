#include "grpc/reflection/v1/reflection.pb-c.h"
#include "service/routes.h"
#include "service/standard/descriptors.h"
#include "service/standard/reflection.h"

#define NEW(arena, name) dk_message_new(arena, &grpc__reflection__v1__##name##__descriptor)
#define ASKS(name) GRPC__REFLECTION__V1__SERVER_REFLECTION_REQUEST__MESSAGE_REQUEST_##name
#define GIVES(name) GRPC__REFLECTION__V1__SERVER_REFLECTION_RESPONSE__MESSAGE_RESPONSE_##name

constexpr int GRPC_NOT_FOUND = 5;

typedef Grpc__Reflection__V1__ServerReflectionRequest question;
typedef Grpc__Reflection__V1__ServerReflectionResponse answer;

static void give_nothing(answer *reply, dk_arena *arena) {
  reply->message_response_case = GIVES(ERROR_RESPONSE);
  reply->error_response = NEW(arena, error_response);
  reply->error_response->error_code = GRPC_NOT_FOUND;
  reply->error_response->error_message = "the contract has no such file, symbol or extension";
}

static void give_file(dk_bytes file, answer *reply, dk_arena *arena) {
  if (file.size == 0) {
    give_nothing(reply, arena);
    return;
  }
  DK_AUTO_BUFFER files = {};
  dk_descriptor_collect(file, &files);
  Grpc__Reflection__V1__FileDescriptorResponse *list = NEW(arena, file_descriptor_response);
  list->n_file_descriptor_proto = DK_BUFFER_COUNT(&files, dk_bytes);
  list->file_descriptor_proto =
      DK_ARENA_NEW(arena, ProtobufCBinaryData, list->n_file_descriptor_proto);
  for (size_t i = 0; i < list->n_file_descriptor_proto; i++) {
    list->file_descriptor_proto[i] = dk_bytes_to_wire(DK_BUFFER_ITEMS(&files, dk_bytes)[i]);
  }
  reply->message_response_case = GIVES(FILE_DESCRIPTOR_RESPONSE);
  reply->file_descriptor_response = list;
}

static void give_services(answer *reply, dk_arena *arena) {
  size_t count = 0;
  const dk_route *routes = dk_routes(&count);
  Grpc__Reflection__V1__ListServiceResponse *list = NEW(arena, list_service_response);
  list->service = DK_ARENA_NEW(arena, Grpc__Reflection__V1__ServiceResponse *, count);
  for (size_t i = 0; i < count; i++) {
    if (i == 0 || routes[i].service != routes[i - 1].service) {
      list->service[list->n_service] = NEW(arena, service_response);
      list->service[list->n_service++]->name = (char *)routes[i].service->name;
    }
  }
  reply->message_response_case = GIVES(LIST_SERVICES_RESPONSE);
  reply->list_services_response = list;
}

/* proto3 has no extensions, so every type's list is empty. */
static void give_extension_numbers(char *type, answer *reply, dk_arena *arena) {
  reply->message_response_case = GIVES(ALL_EXTENSION_NUMBERS_RESPONSE);
  reply->all_extension_numbers_response = NEW(arena, extension_number_response);
  reply->all_extension_numbers_response->base_type_name = type;
}

static dk_status reflect(dk_call *call, const void *request_message, void *reply_message) {
  const question *request = request_message;
  answer *reply = reply_message;
  reply->valid_host = request->host;
  reply->original_request = (question *)request;
  switch (request->message_request_case) {
  case ASKS(FILE_BY_FILENAME):
    give_file(dk_descriptor_of_file(dk_bytes_of_string(request->file_by_filename)), reply,
              call->arena);
    break;
  case ASKS(FILE_CONTAINING_SYMBOL):
    give_file(dk_descriptor_of_symbol(dk_bytes_of_string(request->file_containing_symbol)), reply,
              call->arena);
    break;
  case ASKS(ALL_EXTENSION_NUMBERS_OF_TYPE):
    give_extension_numbers(request->all_extension_numbers_of_type, reply, call->arena);
    break;
  case ASKS(LIST_SERVICES):
    give_services(reply, call->arena);
    break;
  default:
    give_nothing(reply, call->arena);
  }
  return dk_call_send(call, reply);
}

const dk_method dk_reflection_method = {"ServerReflectionInfo", DK_CALL_BIDIRECTIONAL, reflect};

const dk_handlers dk_reflection_handlers = {&grpc__reflection__v1__server_reflection__descriptor,
                                            &dk_reflection_method, 1};
