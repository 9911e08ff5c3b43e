/* Carries messages from any thread to one loop, in order, without allocating. */
#ifndef SERVE_MESSAGE_QUEUE_H
#define SERVE_MESSAGE_QUEUE_H

#include <stdbool.h>
#include <uv.h>

#include "base/error.h"

/* Embed it in your own struct, and get back to that with CONTAINER_OF. */
struct message {
    /* Called once, on the message queue's loop. From then on it may be freed or posted again. */
    void (*deliver)(struct message *message);
    struct message *next; /* the message queue's */
};

struct message_queue;

/* On the loop's thread. A message queue keeps its loop running. */
MUST_CHECK struct message_queue *message_queue_new(uv_loop_t *loop, struct error *error);
/* From any thread. It never delivers before it returns. */
void message_queue_post(struct message_queue *queue, struct message *message);
/* Delivers what is waiting, now, on the loop's thread. False if nothing was. */
bool message_queue_deliver(struct message_queue *queue);
/* Delivers what is left. No other thread may still post. NULL is fine. */
void message_queue_free(struct message_queue *queue);

#endif
