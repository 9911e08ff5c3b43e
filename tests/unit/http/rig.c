#include "rig.h"

#include <stdio.h>

#include "base/mem.h"

enum life {
    LIFE_UNSEEN,
    LIFE_OPEN,
    LIFE_ENDED
};

static void insist(bool condition, const char *promise)
{
    if (!condition) {
        fprintf(stderr, "broken promise: %s\n", promise);
        abort();
    }
}

static bool is_at(struct http_exchange *exchange, const char *path)
{
    insist(*(enum life *)http_state(exchange) == LIFE_OPEN, "no call after on_end");
    return slice_is(http_request(exchange)->path, path);
}

static void on_head(void *context, struct http_exchange *exchange)
{
    struct rig *rig = context;
    const struct http_request *request = http_request(exchange);
    enum life *life = http_state(exchange);
    insist(*life == LIFE_UNSEEN, "the state starts zeroed");
    *life = LIFE_OPEN;
    rig->open++;
    buf_printf(&rig->events, "head %.*s %.*s query=%.*s key=%.*s\n", SLICE_ARGS(request->method),
               SLICE_ARGS(request->path), SLICE_ARGS(request->query),
               SLICE_ARGS(request->headers[HTTP_HEADER_API_KEY]));
    if (is_at(exchange, "/deny")) {
        http_fail(exchange, &(struct http_failure){.status = 401,
                                                   .code = GRPC_UNAUTHENTICATED,
                                                   .detail = "no \"key\": 100% é"});
    } else if (is_at(exchange, "/chat")) {
        grpc_read_messages(exchange, RIG_LIMIT);
    } else {
        http_read_body(exchange, RIG_LIMIT);
    }
}

static void answer(struct http_exchange *exchange, struct slice body)
{
    if (http_request(exchange)->protocol == HTTP_PROTOCOL_GRPC) {
        grpc_respond(exchange, body);
    } else {
        http_respond(exchange, &(struct http_response){.status = 200, .body = body});
    }
}

static void on_writable(void *context, struct http_exchange *exchange)
{
    const struct rig *rig = context;
    if (is_at(exchange, "/watch") && grpc_can_send(exchange)) {
        grpc_send(exchange, slice_of(rig->latest));
    }
}

static void on_body(void *context, struct http_exchange *exchange, struct slice body)
{
    static const char big[RIG_BIG];
    struct rig *rig = context;
    rig->bodies++;
    rig->last_body = body.data;
    buf_printf(&rig->events, "body %.*s\n", SLICE_ARGS(body));
    if (is_at(exchange, "/later") || is_at(exchange, "/watch")) {
        insist(rig->held_count < HTTP_STREAMS_MAX, "the limit on streams holds");
        rig->held[rig->held_count++] = exchange;
        on_writable(rig, exchange);
    } else {
        answer(exchange, is_at(exchange, "/big") ? (struct slice){big, sizeof big} : body);
    }
}

static void on_message(void *context, struct http_exchange *exchange, struct slice message)
{
    struct rig *rig = context;
    insist(is_at(exchange, "/chat"), "only those who ask get messages");
    rig->bodies++;
    grpc_send(exchange, message);
}

static void on_last_message(void *context, struct http_exchange *exchange)
{
    (void)context;
    grpc_finish(exchange, GRPC_OK, NULL);
}

static void on_shutdown(void *context, struct http_exchange *exchange)
{
    (void)context;
    if (!is_at(exchange, "/later")) {
        grpc_finish(exchange, GRPC_UNAVAILABLE, "shutting_down");
    }
}

static void on_end(void *context, struct http_exchange *exchange,
                   const struct http_outcome *outcome)
{
    static const char *const ends[] = {"answered", "refused", "gone"};
    struct rig *rig = context;
    enum life *life = http_state(exchange);
    insist(*life == LIFE_OPEN, "one on_end for each on_head");
    *life = LIFE_ENDED;
    rig->open--;
    bool is_grpc = http_request(exchange)->protocol == HTTP_PROTOCOL_GRPC;
    buf_printf(&rig->events, "%s %d\n", ends[outcome->end],
               is_grpc ? (int)outcome->code : outcome->status);
    for (size_t i = 0; i < rig->held_count; i++) {
        if (rig->held[i] == exchange) {
            rig->held[i] = rig->held[--rig->held_count];
        }
    }
}

static void wake(void *owner)
{
    ((struct rig *)owner)->wakes++;
}

void rig_open(struct rig *rig)
{
    static const struct http_handler handler = {
        .state_size = sizeof(enum life),
        .on_head = on_head,
        .on_body = on_body,
        .on_message = on_message,
        .on_last_message = on_last_message,
        .on_writable = on_writable,
        .on_shutdown = on_shutdown,
        .on_end = on_end,
    };
    *rig = (struct rig){.now = HOUR, .latest = "first"};
    rig->service = http_service_new(&(struct http_service_options){
        .handler = &handler,
        .context = rig,
        .request_timeout = RIG_REQUEST_TIMEOUT,
        .idle_timeout = RIG_IDLE_TIMEOUT,
        .burst_max = 4 * MIB,
        .wake = wake,
    });
    rig->connection = http_connection_new(rig->service, &rig->peer, rig, rig->now);
}

void rig_close(struct rig *rig)
{
    http_connection_free(rig->connection);
    insist(rig->open == 0, "every exchange ends");
    http_service_free(rig->service);
    buf_free(&rig->events);
    buf_free(&rig->output);
}

void rig_give(struct rig *rig, struct slice bytes)
{
    if (bytes.len > 0) {
        AUTO_FREE char *copy = memcpy(mem_alloc(bytes.len), bytes.data, bytes.len);
        http_connection_receive(rig->connection, (struct slice){copy, bytes.len}, rig->now);
    }
}

void rig_flush(struct rig *rig)
{
    struct slice output;
    while ((output = http_connection_output(rig->connection, rig->now)).len > 0) {
        buf_add_slice(&rig->output, output);
        http_connection_sent(rig->connection, output.len);
    }
}

void rig_feed(struct rig *rig, struct slice bytes)
{
    rig_give(rig, bytes);
    rig_flush(rig);
}

void rig_wait(struct rig *rig, nanos duration, bool is_reading)
{
    nanos end = rig->now + duration;
    for (int turns = 0;; turns++) {
        if (is_reading) {
            rig_flush(rig);
        } else {
            http_connection_output(rig->connection, rig->now);
        }
        struct http_status status = rig_status(rig);
        if (status.phase != HTTP_PHASE_OPEN || status.due > end) {
            break;
        }
        insist(status.due > rig->now || turns == 0,
               "what was due is dealt with, so no timer spins");
        rig->now = MAX(rig->now, status.due);
        http_connection_expire(rig->connection, rig->now);
    }
    rig->now = end;
}

void rig_publish(struct rig *rig, const char *latest)
{
    rig->latest = latest;
    for (size_t i = 0; i < rig->held_count; i++) {
        on_writable(rig, rig->held[i]);
    }
}

struct http_status rig_status(struct rig *rig)
{
    return http_connection_status(rig->connection);
}

uint64_t rig_hits(struct rig *rig, enum http_limit limit)
{
    return counter_get(http_service_hits(rig->service, limit));
}
