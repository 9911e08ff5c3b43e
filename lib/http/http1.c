/* HTTP/1.1: one exchange at a time, with pipelined requests waiting their turn. */
#include "http/http1.h"

#include "base/mem.h"

static void fail(struct http_connection *connection, enum refusal refusal)
{
    struct http_exchange *exchange = connection->exchanges;
    connection->http1->is_last = true;
    connection->http1->message.keeps_alive = false;
    http_answer_refuse(exchange != NULL ? exchange : http_exchange_new(connection, HTTP_PROTOCOL_1),
                       refusal);
    connection->is_finishing = true;
}

/* Releases the exchange once it is over, and says whether parsing may go on. */
static bool release_finished(struct http_connection *connection)
{
    struct http1 *state = connection->http1;
    struct http_exchange *exchange = connection->exchanges;
    if (exchange != NULL && exchange->stage == STAGE_ENDED &&
        (state->message.is_whole || state->has_said_close || connection->is_finishing)) {
        http_exchange_release(exchange);
        state->message = (struct http1_message){0};
        connection->is_finishing |= state->has_said_close || state->is_last;
    }
    if (connection->is_finishing) {
        return false;
    }
    return connection->exchanges != NULL ? !state->message.is_whole
                                         : http_connection_unsent(connection) < OUTPUT_HIGH;
}

/* Parses until the bytes run out or a request has to wait, and returns what is left. */
static struct slice run(struct http_connection *connection, struct slice bytes)
{
    struct http1 *state = connection->http1;
    state->input = bytes;
    bool is_starved = false;
    while (release_finished(connection) && !is_starved) {
        if (connection->exchanges == NULL && state->input.len == 0) {
            break;
        }
        struct http1_step step = http1_parse(connection);
        switch (step.event) {
        case HTTP1_NEEDS_MORE:
            is_starved = state->input.len == 0;
            break;
        case HTTP1_HEAD:
            http_request_head_done(connection->exchanges);
            break;
        case HTTP1_DATA:
            http_request_data(connection->exchanges, step.data);
            break;
        case HTTP1_END:
            state->message.is_whole = true;
            http_request_done(connection->exchanges);
            break;
        case HTTP1_FAILED:
            fail(connection, step.refusal);
            break;
        }
    }
    http_request_keep_borrowed(connection);
    struct slice rest = connection->is_finishing ? (struct slice){0} : state->input;
    state->input = (struct slice){0};
    return rest;
}

static void receive(struct http_connection *connection, struct slice bytes)
{
    struct buf *backlog = &connection->http1->backlog;
    buf_add_slice(backlog, backlog->len > 0 ? bytes : run(connection, bytes));
    connection->is_blocked = backlog->len >= HTTP_HEAD_MAX;
}

static void produce(struct http_connection *connection)
{
    struct http1 *state = connection->http1;
    if (connection->exchanges != NULL || state->backlog.len > 0) {
        struct buf backlog = state->backlog;
        state->backlog = (struct buf){0};
        buf_add_slice(&state->backlog, run(connection, buf_slice(&backlog)));
        buf_free(&backlog);
        connection->is_blocked = state->backlog.len >= HTTP_HEAD_MAX;
    }
    /* A caller may close its side once it has sent, and still wait for the answers. */
    if (connection->has_input_ended && state->backlog.len == 0 && !state->message.is_whole) {
        connection->is_finishing = true;
    }
}

static void abandon(struct http_exchange *exchange)
{
    exchange->stream.is_reset = true;
    exchange->connection->is_finishing = true;
}

static void stop_requests(struct http_connection *connection)
{
    struct http1 *state = connection->http1;
    /* With a request under way, its answer says that the connection closes. */
    if (connection->exchanges == NULL && state->backlog.len == 0) {
        connection->is_finishing = true;
    } else if (connection->exchanges != NULL && connection->exchanges->stage == STAGE_ENDED) {
        state->is_last = state->backlog.len == 0;
    }
}

static size_t held(const struct http_connection *connection)
{
    return connection->http1->backlog.capacity;
}

static void free_state(struct http_connection *connection)
{
    buf_free(&connection->http1->backlog);
    free(connection->http1);
}

void http1_start(struct http_connection *connection)
{
    static const struct codec codec = {
        .receive = receive,
        .produce = produce,
        .send_continue = http1_send_continue,
        .respond = http1_respond,
        .abandon = abandon,
        .stop_requests = stop_requests,
        .held = held,
        .free = free_state,
    };
    connection->codec = &codec;
    connection->http1 = mem_alloc(sizeof *connection->http1);
    http1_parser_init(connection);
}
