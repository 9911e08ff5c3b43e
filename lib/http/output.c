/* A connection's output buffer, and telling the owner that it has something to send. */
#include "http/internal.h"

#define SPARE_OUT_MAX (4 * OUTPUT_HIGH)

static void drop_tail(struct http_connection *connection)
{
    http_shared_release(connection->tail_owner);
    connection->tail_owner = NULL;
    connection->tail = (struct slice){0};
}

/*
 * An idle connection has no buffer: it borrows the service's, and gives it back once it is sent.
 * A shared tail is copied only here, when something has to follow it.
 */
struct buf *http_output_buffer(struct http_connection *connection)
{
    if (connection->out.data == NULL) {
        connection->out = connection->service->spare_out;
        connection->service->spare_out = (struct buf){0};
        connection->last_output = NEVER;
    } else if (connection->tail_owner != NULL) {
        buf_add_slice(&connection->out, connection->tail);
        drop_tail(connection);
    }
    return &connection->out;
}

void http_output_release(struct http_connection *connection)
{
    struct buf *spare = &connection->service->spare_out;
    if (spare->data == NULL && connection->out.capacity <= SPARE_OUT_MAX) {
        *spare = connection->out;
        spare->len = 0;
        connection->out = (struct buf){0};
    } else {
        buf_free(&connection->out);
    }
    connection->out_sent = 0;
    drop_tail(connection);
}

void http_output_notify(struct http_connection *connection)
{
    if (!connection->is_flush_due) {
        connection->is_flush_due = true;
        connection->service->options.wake(connection->owner);
    }
}
