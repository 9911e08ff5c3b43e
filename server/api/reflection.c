/* gRPC server reflection. v1 and v1alpha have the same messages on the wire. */
#include "api/call.h"
#include "api/descriptors.h"
#include "api/routes.h"
#include "grpc/reflection/v1/reflection.pb-c.h"
#include "ranking/proto_json.h"
#include "ranking/wire.h"

#define ASKS(name) GRPC__REFLECTION__V1__SERVER_REFLECTION_REQUEST__MESSAGE_REQUEST_##name
#define GIVES(name) GRPC__REFLECTION__V1__SERVER_REFLECTION_RESPONSE__MESSAGE_RESPONSE_##name
#define NEW(type, arena) proto_new(&grpc__reflection__v1__##type##__descriptor, arena)
typedef Grpc__Reflection__V1__ServerReflectionResponse reflection_response;

static void give_error(reflection_response *out, enum grpc_code code, const char *message,
                       struct arena *arena)
{
    out->message_response_case = GIVES(ERROR_RESPONSE);
    out->error_response = NEW(error_response, arena);
    out->error_response->error_code = (int32_t)code;
    out->error_response->error_message = proto_text(message);
}

static void give_file(reflection_response *out, struct slice file, struct arena *arena)
{
    if (file.len == 0) {
        give_error(out, GRPC_NOT_FOUND, "no such file or symbol", arena);
        return;
    }
    struct descriptor_files files = descriptors_with_imports(file);
    ProtobufCBinaryData *list = arena_array(arena, files.count, sizeof *list);
    for (size_t i = 0; i < files.count; i++) {
        list[i] = (ProtobufCBinaryData){files.items[i].len, (uint8_t *)files.items[i].data};
    }
    out->message_response_case = GIVES(FILE_DESCRIPTOR_RESPONSE);
    out->file_descriptor_response = NEW(file_descriptor_response, arena);
    out->file_descriptor_response->file_descriptor_proto = list;
    out->file_descriptor_response->n_file_descriptor_proto = files.count;
}

/* None of our types can be extended, so the list is empty. */
static void give_extension_numbers(reflection_response *out, char *type, struct arena *arena)
{
    if (descriptors_by_symbol(slice_of(type)).len == 0) {
        give_error(out, GRPC_NOT_FOUND, "no such type", arena);
        return;
    }
    out->message_response_case = GIVES(ALL_EXTENSION_NUMBERS_RESPONSE);
    out->all_extension_numbers_response = NEW(extension_number_response, arena);
    out->all_extension_numbers_response->base_type_name = type;
}

static void give_services(reflection_response *out, const struct api *api, struct arena *arena)
{
    Grpc__Reflection__V1__ListServiceResponse *list = NEW(list_service_response, arena);
    list->service = arena_array(arena, api->route_count, sizeof *list->service);
    struct map seen = {0};
    for (size_t i = 0; i < api->route_count; i++) {
        struct slice name = route_service(api->routes[i].route);
        if (name.len > 0 && map_put(&seen, name, list) == NULL) {
            Grpc__Reflection__V1__ServiceResponse *service = NEW(service_response, arena);
            service->name = arena_copy(arena, name);
            list->service[list->n_service++] = service;
        }
    }
    map_free(&seen, NULL);
    out->message_response_case = GIVES(LIST_SERVICES_RESPONSE);
    out->list_services_response = list;
}

void serve_reflection(struct call *call, struct slice body)
{
    AUTO_ARENA struct arena arena = {0};
    Grpc__Reflection__V1__ServerReflectionRequest *request = call_unpack(
        call, &grpc__reflection__v1__server_reflection_request__descriptor, body, &arena);
    if (request == NULL) {
        return;
    }
    reflection_response *out = NEW(server_reflection_response, &arena);
    out->valid_host = request->host;
    out->original_request = request;
    switch (request->message_request_case) {
    case ASKS(FILE_BY_FILENAME):
        give_file(out, descriptors_by_name(slice_of(request->file_by_filename)), &arena);
        break;
    case ASKS(FILE_CONTAINING_SYMBOL):
        give_file(out, descriptors_by_symbol(slice_of(request->file_containing_symbol)), &arena);
        break;
    case ASKS(FILE_CONTAINING_EXTENSION):
        give_error(out, GRPC_NOT_FOUND, "no such extension", &arena);
        break;
    case ASKS(ALL_EXTENSION_NUMBERS_OF_TYPE):
        give_extension_numbers(out, request->all_extension_numbers_of_type, &arena);
        break;
    case ASKS(LIST_SERVICES):
        give_services(out, call->worker->api, &arena);
        break;
    default:
        give_error(out, GRPC_INVALID_ARGUMENT, "the request asks for nothing", &arena);
        break;
    }
    struct buf *message = call_scratch(call);
    wire_add_packed(message, &out->base);
    grpc_send(call->exchange, buf_slice(message));
}
