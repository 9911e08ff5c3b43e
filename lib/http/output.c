/* A connection's output buffer, and telling the owner that it has something to send. */
#include "http/internal.h"

#define SPARE_OUT_MAX (4 * OUTPUT_HIGH)

/* An idle connection has no buffer: it borrows the service's, and gives it back once it is sent. */
struct buf *http_output_buffer(struct http_connection *connection)
{
    if (connection->out.data == NULL) {
        connection->out = connection->service->spare_out;
        connection->service->spare_out = (struct buf){0};
        connection->last_output = NEVER;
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
}

void http_output_notify(struct http_connection *connection)
{
    if (!connection->is_flush_due) {
        connection->is_flush_due = true;
        connection->service->options.wake(connection->owner);
    }
}
