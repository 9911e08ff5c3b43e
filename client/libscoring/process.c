/* Drives a client: does its I/O, gives waiting calls a connection, and delivers results. */
#include <errno.h>
#include <poll.h>
#include <stdlib.h>

#include "client.h"
#include "failure.h"

enum {
    CONNECTIONS_MAX = 16
};

#define EACH_CALL(call, client)                                                                    \
    for (struct scoring_call * (call) = TAILQ_FIRST(&(client)->calls); (call) != NULL;             \
         (call) = TAILQ_NEXT((call), in_client))
#define EACH_CONNECTION(each, client)                                                              \
    for (struct connection * (each) = (client)->connections; (each) != NULL; (each) = (each)->next)

/*
 * When a connection ends unused, fails the calls that waited for it, or they would reconnect for
 * ever. A call made since the last turn is left waiting: that failure may be long past.
 */
static void charge_waiting_calls(struct scoring_client *client, const struct connection *finished)
{
    if (finished->retired || finished->session->used) {
        return;
    }
    EACH_CALL (call, client) {
        if (!call_is_waiting(call) || !call->has_waited) {
            continue;
        }
        if (finished->session->greeted) {
            call_refuse(call);
        } else {
            call_fail(call, &finished->failure);
        }
    }
}

static void drop_finished_connections(struct scoring_client *client)
{
    for (struct connection **place = &client->connections; *place != NULL;) {
        struct connection *connection = *place;
        if (connection_is_finished(connection)) {
            *place = connection->next;
            charge_waiting_calls(client, connection);
            connection_free(connection);
        } else {
            place = &connection->next;
        }
    }
}

static void expire_calls(struct scoring_client *client, nanos now)
{
    EACH_CALL (call, client) {
        if (now >= call_deadline(call)) {
            struct scoring_error error;
            failure_set(&error, SCORING_CAUSE_TIMEOUT, "no %s %s within %u ms",
                        call->session != NULL ? "answer from" : "connection to",
                        client->settings.endpoint.authority, call->timeout_ms);
            session_cancel(call);
            call_fail(call, &error);
        }
    }
}

static struct connection *connection_with_room(const struct scoring_client *client)
{
    EACH_CONNECTION (each, client) {
        if (connection_is_open(each) && session_has_room(each->session)) {
            return each;
        }
    }
    return NULL;
}

/* Connections are set up one at a time. */
static bool may_connect(const struct scoring_client *client)
{
    size_t count = 0;
    EACH_CONNECTION (each, client) {
        if (connection_is_open(each)) {
            if (!each->session->greeted) {
                return false;
            }
            count++;
        }
    }
    return count < CONNECTIONS_MAX;
}

static bool add_connection(struct scoring_client *client, nanos now, struct scoring_error *error)
{
    struct connection *connection = connection_new(&client->settings, now, error);
    if (connection == NULL) {
        return false;
    }
    connection->next = client->connections;
    client->connections = connection;
    return true;
}

static void send_waiting_calls(struct scoring_client *client, nanos now)
{
    EACH_CALL (call, client) {
        if (!call_is_waiting(call)) {
            continue;
        }
        struct connection *ready = connection_with_room(client);
        struct scoring_error error;
        if (ready != NULL) {
            session_start(ready->session, call, &client->settings.endpoint, client->api_key, now);
        } else if (may_connect(client) && !add_connection(client, now, &error)) {
            call_fail(call, &error);
        } else {
            call->has_waited = true;
        }
    }
}

static void flush(struct scoring_client *client)
{
    EACH_CONNECTION (each, client) {
        connection_flush(each);
    }
}

static nanos next_turn(const struct scoring_client *client, nanos now)
{
    nanos next = NEVER;
    EACH_CONNECTION (each, client) {
        next = MIN(next, connection_is_finished(each) ? now : connection_deadline(each));
    }
    bool can_send = connection_with_room(client) != NULL || may_connect(client);
    EACH_CALL (call, client) {
        next = MIN(next, can_send && call_is_waiting(call) ? now : call_deadline(call));
    }
    return next;
}

/* A callback may free any call and start others. Those wait for the next turn, so this one ends. */
static void run_callbacks(struct scoring_client *client)
{
    EACH_CALL (call, client) {
        call->due = call->callback != NULL && call_has_result(call);
    }
    client->next_due = TAILQ_FIRST(&client->calls);
    while (client->next_due != NULL) {
        struct scoring_call *call = client->next_due;
        client->next_due = TAILQ_NEXT(call, in_client);
        if (call->due && call->callback != NULL) {
            const struct scoring_result *result = call_take_result(call);
            if (call_has_result(call)) {
                client_wake(client);
            }
            call->callback(call->context, result);
        }
    }
}

void scoring_client_process(struct scoring_client *client)
{
    if (client->processing) {
        return;
    }
    client->processing = true;
    nanos now = clock_now();
    /* Reading comes first, so that no call is put on a connection that has already closed. */
    EACH_CONNECTION (each, client) {
        connection_advance(each, now);
    }
    drop_finished_connections(client);
    expire_calls(client, now);
    send_waiting_calls(client, now);
    flush(client);
    nanos next = next_turn(client, now);
    client_set_timer(client, next == NEVER ? 0 : MAX(1, next - now));
    run_callbacks(client);
    client->processing = false;
}

const struct scoring_result *scoring_wait(struct scoring_call *call)
{
    static const struct scoring_result no_memory = {
        .error = {SCORING_RESOURCE_EXHAUSTED, SCORING_CAUSE_SYSTEM, "out of memory"}};
    static const struct scoring_result misuse = {
        .error = {SCORING_INVALID_ARGUMENT, SCORING_CAUSE_ARGUMENT,
                  "scoring_wait cannot be used inside a callback, or on a call that has one"}};
    static const struct scoring_result freed = {
        .error = {SCORING_CANCELLED, SCORING_CAUSE_FREED, "a callback freed the call"}};
    if (call == NULL) {
        return &no_memory;
    }
    struct scoring_client *client = call->client;
    if (client->processing) {
        return &misuse;
    }
    client->awaited = call;
    while (call->callback == NULL && !call->over && !call_has_result(call)) {
        struct pollfd ready = {.fd = scoring_client_fd(client), .events = POLLIN};
        if (poll(&ready, 1, -1) < 0 && errno != EINTR) {
            return &no_memory;
        }
        scoring_client_process(client);
        if (client->awaited == NULL) {
            return &freed;
        }
    }
    return call->callback == NULL ? call_take_result(call) : &misuse;
}

bool scoring_notify(struct scoring_call *call, scoring_callback *callback, void *context)
{
    if (call == NULL) {
        return false;
    }
    call->callback = callback;
    call->context = context;
    if (call_has_result(call)) {
        client_wake(call->client);
    }
    return true;
}

void scoring_call_free(struct scoring_call *call)
{
    if (call == NULL) {
        return;
    }
    struct scoring_client *client = call->client;
    if (client->awaited == call) {
        client->awaited = NULL;
    }
    if (client->next_due == call) {
        client->next_due = TAILQ_NEXT(call, in_client);
    }
    TAILQ_REMOVE(&client->calls, call, in_client);
    if (call->session != NULL) {
        session_cancel(call);
        /* A caller that only blocks may not give the client another turn for a long time. */
        flush(client);
        client_wake(client);
    }
    call_release(call);
    free(call);
}
