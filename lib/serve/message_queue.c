#include "serve/message_queue.h"

#include <pthread.h>

#include "base/mem.h"

struct message_queue {
    uv_async_t wake;
    pthread_mutex_t lock;
    struct message *first;
    struct message **end;
};

bool message_queue_deliver(struct message_queue *queue)
{
    pthread_mutex_lock(&queue->lock);
    struct message *message = queue->first;
    queue->first = NULL;
    queue->end = &queue->first;
    pthread_mutex_unlock(&queue->lock);

    bool had_any = message != NULL;
    while (message != NULL) {
        struct message *next = message->next;
        message->deliver(message);
        message = next;
    }
    return had_any;
}

static void on_wake(uv_async_t *wake)
{
    message_queue_deliver(wake->data);
}

struct message_queue *message_queue_new(uv_loop_t *loop)
{
    struct message_queue *queue = mem_alloc(sizeof *queue);
    /* It cannot fail: a loop opens the descriptor that wakes it when the loop itself is opened. */
    uv_async_init(loop, &queue->wake, on_wake);
    queue->wake.data = queue;
    pthread_mutex_init(&queue->lock, NULL);
    queue->end = &queue->first;
    return queue;
}

void message_queue_post(struct message_queue *queue, struct message *message)
{
    message->next = NULL;
    pthread_mutex_lock(&queue->lock);
    bool was_empty = queue->first == NULL;
    *queue->end = message;
    queue->end = &message->next;
    pthread_mutex_unlock(&queue->lock);
    if (was_empty) {
        uv_async_send(&queue->wake);
    }
}

static void on_closed(uv_handle_t *wake)
{
    struct message_queue *queue = wake->data;
    pthread_mutex_destroy(&queue->lock);
    free(queue);
}

void message_queue_free(struct message_queue *queue)
{
    if (queue == NULL) {
        return;
    }
    while (message_queue_deliver(queue)) {
    }
    uv_close((uv_handle_t *)&queue->wake, on_closed);
}
