#include "api/unary.h"

#include "api/call.h"
#include "base/escape.h"
#include "base/mem.h"
#include "base/text.h"
#include "ranking/proto_json.h"
#include "ranking/wire.h"

/* It goes to the main thread and back as one message, and the worker frees it. */
struct unary {
    struct unary_call handled;
    struct message message;
    struct call *call; /* the worker's, and gone once `handled.has_ended` */
    const struct route *route;
    const struct api_worker *worker;
    size_t held_bytes;

    struct failure failure;
    const ProtobufCMessageDescriptor *response_type; /* NULL for a plain failure */
    struct buf response;                             /* packed */
    struct shared_field *shared;                     /* the rest of it; or NULL */
    const char *detail, *failure_field;              /* from unary_fail_with; or NULL */
};

static void unary_free(struct unary *unary)
{
    broker_release(unary->worker->api->broker, unary->held_bytes);
    arena_free(&unary->handled.arena);
    buf_free(&unary->response);
    shared_field_release(unary->shared);
    free(unary);
}

/* Sets the failure if the proxy holds too much already. */
static bool hold(struct unary *unary, size_t bytes)
{
    bool is_held = broker_hold(unary->worker->api->broker, bytes, &unary->failure);
    unary->held_bytes += is_held ? bytes : 0;
    return is_held;
}

/* Printed here from the packed form, because printing would cost the main thread far more. */
static void send_json(struct call *call, const struct unary *unary)
{
    ProtobufCMessage *response = mem_check(protobuf_c_message_unpack(
        unary->response_type, NULL, unary->response.len, (const uint8_t *)unary->response.data));
    struct buf *body = call_scratch(call);
    int status = 200;
    struct http_shared *rest = NULL;
    if (unary->shared != NULL) {
        rest = shared_field_json(unary->shared, response, body);
    } else if (unary->detail == NULL) {
        proto_json_write(body, response);
    } else {
        status = call_http_status(unary->failure.kind);
        buf_add_text(body, "{\"detail\":");
        escape_json(body, slice_of(unary->detail));
        buf_add_char(body, ',');
        proto_json_write_field(body, response,
                               protobuf_c_message_descriptor_get_field_by_name(
                                   unary->response_type, unary->failure_field));
        buf_add_char(body, '}');
    }
    protobuf_c_message_free_unpacked(response, NULL);
    http_respond_shared(call->exchange,
                        &(struct http_response){
                            .status = status, .content_type = HTTP_JSON, .body = buf_slice(body)},
                        rest);
}

static void send_outcome(struct call *call, const struct unary *unary)
{
    if (unary->response_type == NULL) {
        call_fail(call, &unary->failure);
    } else if (!call_is_rpc(call)) {
        send_json(call, unary);
    } else if (unary->detail != NULL) {
        grpc_finish(call->exchange, call_grpc_code(unary->failure.kind), unary->detail);
    } else {
        grpc_respond_shared(call->exchange, buf_slice(&unary->response),
                            unary->shared != NULL ? shared_field_packed(unary->shared) : NULL);
    }
}

static void on_handled(struct message *message)
{
    struct unary *unary = CONTAINER_OF(message, struct unary, message);
    if (!unary->handled.has_ended) {
        send_outcome(unary->call, unary);
    }
    unary_free(unary);
}

static bool pack_response(struct unary *unary, const ProtobufCMessage *response)
{
    if (!hold(unary, protobuf_c_message_get_packed_size(response))) {
        return false;
    }
    unary->response_type = response->descriptor;
    wire_add_packed(&unary->response, response);
    return true;
}

static void return_to_worker(struct unary *unary)
{
    unary->message.deliver = on_handled;
    message_queue_post(unary->worker->queue, &unary->message);
}

void unary_respond(struct unary_call *call, const ProtobufCMessage *response)
{
    struct unary *unary = CONTAINER_OF(call, struct unary, handled);
    pack_response(unary, response);
    return_to_worker(unary);
}

void unary_respond_shared(struct unary_call *call, const ProtobufCMessage *response,
                          struct shared_field *shared)
{
    CONTAINER_OF(call, struct unary, handled)->shared = shared_field_hold(shared);
    unary_respond(call, response);
}

void unary_fail(struct unary_call *call, struct failure failure)
{
    struct unary *unary = CONTAINER_OF(call, struct unary, handled);
    unary->failure = failure;
    return_to_worker(unary);
}

void unary_fail_with(struct unary_call *call, enum failure_kind kind, const char *detail,
                     const ProtobufCMessage *response, const char *field)
{
    struct unary *unary = CONTAINER_OF(call, struct unary, handled);
    if (pack_response(unary, response)) {
        unary->failure.kind = kind;
        unary->detail = arena_text(&call->arena, detail);
        unary->failure_field = field;
    }
    return_to_worker(unary);
}

static void run_handler(struct message *message)
{
    struct unary *unary = CONTAINER_OF(message, struct unary, message);
    unary->route->handle(unary->handled.context, &unary->handled);
}

static bool read_path_parameter(const struct call *call, ProtobufCMessage *request,
                                struct arena *arena, struct error *error)
{
    struct slice pattern = slice_of(call->route->path);
    struct slice encoded = call->request->path;
    slice_take(&encoded, slice_split(&pattern, '{').len);
    if (pattern.len == 0) {
        return true;
    }
    const char *name = arena_copy(arena, slice_split(&pattern, '}'));
    AUTO_BUF struct buf value = {0};
    if (!unescape_url(&value, encoded, false) || !text_is_valid(buf_slice(&value))) {
        return FAIL(error, "the %s in the path is not percent-encoded text", name);
    }
    void *slot = (char *)request +
                 protobuf_c_message_descriptor_get_field_by_name(request->descriptor, name)->offset;
    char **text = slot;
    if (**text != '\0' && !slice_is(buf_slice(&value), *text)) {
        return FAIL(error, "the %s in the body is not the one in the path", name);
    }
    *text = arena_copy(arena, buf_slice(&value));
    return true;
}

/* Or ends the call, and gives NULL. */
static void *read_request(struct call *call, struct slice body, struct arena *arena)
{
    if (call_is_rpc(call)) {
        return call_unpack(call, call->route->request_type, body, arena);
    }
    /* Were it ignored, ?dry_run=true would reserve, and ?duration=2h would drain for ever. */
    if (call->request->query.len > 0 && strcmp(call->route->method, "GET") != 0) {
        call_refuse(call, FAILURE_INVALID,
                    "this route takes no query; put the fields in the JSON body");
        return NULL;
    }
    struct error error;
    void *request = proto_json_parse(call->route->request_type, body, arena, &error);
    if (request == NULL || !read_path_parameter(call, request, arena, &error)) {
        call_refuse(call, FAILURE_INVALID, error.message);
        return NULL;
    }
    return request;
}

static void forget_call(struct call *call)
{
    struct unary *unary = call->pending;
    unary->handled.has_ended = true;
}

void serve_unary(struct call *call, struct slice body)
{
    struct unary *unary = mem_alloc(sizeof *unary);
    *unary = (struct unary){.handled = {.context = call->context,
                                        .caller = call->caller->name,
                                        .is_admin = call->is_admin,
                                        .is_reader = call->is_reader},
                            .message.deliver = run_handler,
                            .call = call,
                            .route = call->route,
                            .worker = call->worker};
    unary->handled.request = read_request(call, body, &unary->handled.arena);
    if (unary->handled.request == NULL) {
        unary_free(unary);
    } else if (!hold(unary, sizeof *unary + unary->handled.arena.size)) {
        call_fail(call, &unary->failure);
        unary_free(unary);
    } else {
        call->pending = unary;
        call->release = forget_call;
        message_queue_post(call->worker->api->main_queue, &unary->message);
    }
}
