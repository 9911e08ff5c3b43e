/* gRPC server reflection. v1 and v1alpha have the same messages on the wire. */
#include "api/call.h"
#include "api/descriptors.h"
#include "api/routes.h"
#include "grpc/reflection/v1/reflection.pb-c.h"
#include "ranking/wire.h"

#define ASKS(name) GRPC__REFLECTION__V1__SERVER_REFLECTION_REQUEST__MESSAGE_REQUEST_##name

/* Field numbers from grpc/reflection/v1/reflection.proto. */
enum {
    RESPONSE_VALID_HOST = 1,
    RESPONSE_ORIGINAL_REQUEST = 2,
    RESPONSE_FILES = 4,
    RESPONSE_EXTENSION_NUMBERS = 5,
    RESPONSE_SERVICES = 6,
    RESPONSE_ERROR = 7,
    FILES_FILE = 1,
    EXTENSION_NUMBERS_BASE_TYPE = 1,
    SERVICES_SERVICE = 1,
    SERVICE_NAME = 1,
    REFLECTION_ERROR_CODE = 1,
    REFLECTION_ERROR_MESSAGE = 2,
};

static void write_error(struct buf *out, enum grpc_code code, const char *message)
{
    size_t error = wire_open(out, RESPONSE_ERROR);
    wire_add_uint(out, REFLECTION_ERROR_CODE, code);
    wire_add_bytes(out, REFLECTION_ERROR_MESSAGE, slice_of(message));
    wire_close(out, error);
}

static void write_file(struct buf *out, struct slice file)
{
    if (file.len == 0) {
        write_error(out, GRPC_NOT_FOUND, "no such file or symbol");
        return;
    }
    struct descriptor_files files = descriptors_with_imports(file);
    size_t list = wire_open(out, RESPONSE_FILES);
    for (size_t i = 0; i < files.count; i++) {
        wire_add_bytes(out, FILES_FILE, files.items[i]);
    }
    wire_close(out, list);
}

/* None of our types can be extended, so the list is empty. */
static void write_extension_numbers(struct buf *out, struct slice type)
{
    if (descriptors_by_symbol(type).len == 0) {
        write_error(out, GRPC_NOT_FOUND, "no such type");
        return;
    }
    size_t numbers = wire_open(out, RESPONSE_EXTENSION_NUMBERS);
    wire_add_bytes(out, EXTENSION_NUMBERS_BASE_TYPE, type);
    wire_close(out, numbers);
}

static bool is_first_of_its_service(const struct api *api, size_t index)
{
    struct slice service = route_service(api->routes[index].route);
    for (size_t i = 0; i < index; i++) {
        if (slice_equal(route_service(api->routes[i].route), service)) {
            return false;
        }
    }
    return service.len > 0;
}

static void write_services(struct buf *out, const struct api *api)
{
    size_t list = wire_open(out, RESPONSE_SERVICES);
    for (size_t i = 0; i < api->route_count; i++) {
        if (is_first_of_its_service(api, i)) {
            size_t service = wire_open(out, SERVICES_SERVICE);
            wire_add_bytes(out, SERVICE_NAME, route_service(api->routes[i].route));
            wire_close(out, service);
        }
    }
    wire_close(out, list);
}

void serve_reflection(struct call *call, struct slice body)
{
    AUTO_ARENA struct arena arena = {0};
    const Grpc__Reflection__V1__ServerReflectionRequest *request = call_unpack(
        call, &grpc__reflection__v1__server_reflection_request__descriptor, body, &arena);
    if (request == NULL) {
        return;
    }
    struct buf *out = call_scratch(call);
    wire_add_bytes(out, RESPONSE_VALID_HOST, slice_of(request->host));
    wire_add_bytes(out, RESPONSE_ORIGINAL_REQUEST, body);
    switch (request->message_request_case) {
    case ASKS(FILE_BY_FILENAME):
        write_file(out, descriptors_by_name(slice_of(request->file_by_filename)));
        break;
    case ASKS(FILE_CONTAINING_SYMBOL):
        write_file(out, descriptors_by_symbol(slice_of(request->file_containing_symbol)));
        break;
    case ASKS(FILE_CONTAINING_EXTENSION):
        write_error(out, GRPC_NOT_FOUND, "no such extension");
        break;
    case ASKS(ALL_EXTENSION_NUMBERS_OF_TYPE):
        write_extension_numbers(out, slice_of(request->all_extension_numbers_of_type));
        break;
    case ASKS(LIST_SERVICES):
        write_services(out, call->worker->api);
        break;
    default:
        write_error(out, GRPC_INVALID_ARGUMENT, "the request asks for nothing");
        break;
    }
    grpc_send(call->exchange, buf_slice(out));
}
