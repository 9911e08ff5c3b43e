/* What happens to every request: it is routed, its key is checked, and it is counted and logged. */
#include "api/call.h"
#include "base/log.h"

/* A caller with no key must not be able to make us buffer much. */
#define OPEN_BODY_MAX (2 * KIB)

/* A path that ends in a parameter takes any one segment there. */
static bool has_path(const struct served_route *served, const struct http_request *request)
{
    struct slice rest = request->path;
    if ((request->protocol == HTTP_PROTOCOL_GRPC) != (served->route->method == NULL) ||
        !slice_equal(served->path, slice_take(&rest, served->path.len))) {
        return false;
    }
    bool has_parameter = served->route->path[served->path.len] == '{';
    return has_parameter ? rest.len > 0 && memchr(rest.data, '/', rest.len) == NULL : rest.len == 0;
}

static bool takes_method(const struct route *route, struct slice method)
{
    return route->method == NULL || slice_is(method, route->method) ||
           (slice_is(method, "HEAD") && strcmp(route->method, "GET") == 0);
}

/* Answers 404 or 405 unless a route has the request's path and method. */
static bool find_route(const struct api *api, struct call *call)
{
    AUTO_BUF struct buf allowed = {0};
    call->route_index = api->route_count;
    call->route = api->routes[api->route_count].route;
    for (size_t i = 0; i < api->route_count; i++) {
        const struct served_route *served = &api->routes[i];
        if (!has_path(served, call->request)) {
            continue;
        }
        call->route_index = i;
        call->route = served->route;
        call->context = served->context;
        if (takes_method(call->route, call->request->method)) {
            return true;
        }
        buf_printf(&allowed, "%s%s%s", allowed.len > 0 ? ", " : "", call->route->method,
                   takes_method(call->route, SLICE("HEAD")) ? ", HEAD" : "");
    }
    if (allowed.len == 0) {
        call_refuse(call, FAILURE_NO_ROUTE, "no such route or method");
    } else {
        struct http_field allow = {"allow", buf_slice(&allowed)};
        http_fail(call->exchange,
                  &(struct http_failure){405, GRPC_UNIMPLEMENTED, "method not allowed", &allow, 1});
    }
    return false;
}

/* Ends the call unless its key is good for the route. */
static bool check_key(struct call *call)
{
    call->is_admin = call->worker->keyring == NULL;
    if (call->route->access == ROUTE_OPEN || call->worker->keyring == NULL) {
        return true;
    }
    struct slice offered = call->request->headers[HTTP_HEADER_API_KEY];
    const struct key *key = keyring_find(call->worker->keyring, offered);
    if (key == NULL) {
        call_refuse(call, FAILURE_UNAUTHENTICATED,
                    offered.len == 0 ? "no API key: send one in the x-api-key header"
                                     : "the API key is not valid");
        return false;
    }
    call->caller = key->caller;
    call->is_admin = key->is_admin;
    call->is_reader = key->is_reader;
    if (call->route->access == ROUTE_WRITE && key->is_reader) {
        call_refuse(call, FAILURE_FORBIDDEN, "a read key changes nothing");
        return false;
    }
    if (call->route->access == ROUTE_ADMIN && !key->is_admin) {
        call_refuse(call, FAILURE_FORBIDDEN, "this call needs an admin key");
        return false;
    }
    return true;
}

static void on_head(void *context, struct http_exchange *exchange)
{
    struct api_worker *worker = context;
    struct call *call = http_state(exchange);
    call->exchange = exchange;
    call->request = http_request(exchange);
    call->caller = worker->api->anonymous;
    call->worker = worker;

    if (!find_route(worker->api, call) || !check_key(call)) {
        return;
    }
    const struct route *route = call->route;
    if (route->offers_clusters && worker->api->readiness == API_AWAITS_DRAINS) {
        call_refuse(call, FAILURE_HELD_BACK, api_why_unready(worker->api));
        return;
    }
    if (route->is_endless && route->access != ROUTE_OPEN) {
        call->is_keyed_stream = true;
        LIST_INSERT_HEAD(&worker->keyed_streams, call, link);
    }
    size_t limit = route->access == ROUTE_OPEN ? OPEN_BODY_MAX : ROUTE_BODY_MAX;
    if (route->takes_stream) {
        grpc_read_messages(exchange, limit);
    } else {
        http_read_body(exchange, limit);
    }
}

void dispatch_end_revoked(struct api_worker *worker)
{
    for (struct call *call = LIST_FIRST(&worker->keyed_streams), *next = NULL; call != NULL;
         call = next) {
        next = LIST_NEXT(call, link);
        check_key(call);
    }
}

static void on_body(void *context, struct http_exchange *exchange, struct slice body)
{
    (void)context;
    struct call *call = http_state(exchange);
    call->route->serve(call, body);
}

static void on_last_message(void *context, struct http_exchange *exchange)
{
    (void)context;
    grpc_finish(exchange, GRPC_OK, NULL);
}

static void on_writable(void *context, struct http_exchange *exchange)
{
    (void)context;
    struct call *call = http_state(exchange);
    if (call->resume != NULL) {
        call->resume(call);
    }
}

static void on_shutdown(void *context, struct http_exchange *exchange)
{
    (void)context;
    struct call *call = http_state(exchange);
    if (call->route->is_endless) {
        if (call->send_last != NULL) {
            call->send_last(call);
        }
        grpc_finish(exchange, GRPC_UNAVAILABLE, "the proxy is shutting down");
    }
}

/* The path and the query are left out, since a confused caller may put its key there. */
static void log_access(const struct call *call, size_t status, nanos duration)
{
    static const char *const protocols[] = {[HTTP_PROTOCOL_1] = "http/1.1",
                                            [HTTP_PROTOCOL_2] = "http/2",
                                            [HTTP_PROTOCOL_GRPC] = "grpc"};
    log_info("request", LOG_TEXT("route", call->route->name),
             LOG_TEXT("status", stats_status_name(status)), LOG_TEXT("cache", call->cache_state),
             LOG_NUMBER("seconds", clock_seconds(duration)), LOG_TEXT("caller", call->caller->name),
             LOG_TEXT("peer", call->request->peer->address),
             LOG_TEXT("protocol", protocols[call->request->protocol]),
             LOG_SLICE("request_id", call->request->headers[HTTP_HEADER_REQUEST_ID]));
}

static void on_end(void *context, struct http_exchange *exchange,
                   const struct http_outcome *outcome)
{
    struct api_worker *worker = context;
    struct call *call = http_state(exchange);
    if (call->is_keyed_stream) {
        LIST_REMOVE(call, link);
    }
    call_end(call);
    size_t status = stats_status(call->request->protocol, outcome);
    nanos duration = clock_now() - call->request->started;
    stats_count_request(&worker->stats, call->caller->index, call->route_index, status);
    if (!call->route->is_endless) {
        stats_count_duration(&worker->stats, call->route_index, duration);
    }
    if (worker->api->access_log) {
        log_access(call, status, duration);
    }
}

const struct http_handler api_handler = {
    .state_size = sizeof(struct call),
    .on_head = on_head,
    .on_body = on_body,
    .on_message = on_body,
    .on_last_message = on_last_message,
    .on_writable = on_writable,
    .on_shutdown = on_shutdown,
    .on_end = on_end,
};
