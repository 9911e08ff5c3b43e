/*
 * grpc.health.v1. It says nothing of the scheduler: taking a proxy out of service during an outage
 * would take its stale answers away too.
 */
#include "api/call.h"
#include "api/routes.h"
#include "grpc/health/v1/health.pb-c.h"
#include "ranking/wire.h"

#define STATUS(name) GRPC__HEALTH__V1__HEALTH_CHECK_RESPONSE__SERVING_STATUS__##name
typedef Grpc__Health__V1__HealthCheckResponse__ServingStatus serving_status;

/* UNKNOWN if it has ended the call. */
static serving_status read_status(struct call *call, struct slice body)
{
    AUTO_ARENA struct arena arena = {0};
    const Grpc__Health__V1__HealthCheckRequest *request =
        call_unpack(call, &grpc__health__v1__health_check_request__descriptor, body, &arena);
    if (request == NULL) {
        return STATUS(UNKNOWN);
    }
    const struct api *api = call->worker->api;
    for (size_t i = 0; i < api->route_count; i++) {
        if (request->service[0] == '\0' ||
            slice_is(route_service(api->routes[i].route), request->service)) {
            return api_why_unready(api) != NULL ? STATUS(NOT_SERVING) : STATUS(SERVING);
        }
    }
    return STATUS(SERVICE_UNKNOWN);
}

static struct slice encode_status(struct call *call, serving_status status)
{
    Grpc__Health__V1__HealthCheckResponse response = GRPC__HEALTH__V1__HEALTH_CHECK_RESPONSE__INIT;
    response.status = status;
    struct buf *message = call_scratch(call);
    wire_add_packed(message, &response.base);
    return buf_slice(message);
}

void serve_health_check(struct call *call, struct slice body)
{
    serving_status status = read_status(call, body);
    if (status == STATUS(SERVICE_UNKNOWN)) {
        grpc_finish(call->exchange, GRPC_NOT_FOUND, "unknown service");
    } else if (status != STATUS(UNKNOWN)) {
        grpc_respond(call->exchange, encode_status(call, status));
    }
}

static void send_not_serving(struct call *call)
{
    grpc_send(call->exchange, encode_status(call, STATUS(NOT_SERVING)));
}

void serve_health_watch(struct call *call, struct slice body)
{
    serving_status status = read_status(call, body);
    if (status != STATUS(UNKNOWN)) {
        call->send_last = status == STATUS(SERVING) ? send_not_serving : NULL;
        grpc_send(call->exchange, encode_status(call, status));
        /* A watcher then asks again, and so learns when the proxy has become ready. */
        if (status == STATUS(NOT_SERVING)) {
            grpc_finish(call->exchange, GRPC_UNAVAILABLE, "the proxy is not ready");
        }
    }
}
