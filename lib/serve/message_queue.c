#include "serve/message_queue.h"

#include <errno.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/mem.h"

struct message_queue {
    /*
     * Not a uv_async_t: in libuv 1.44, a loop that preempts the thread that woke it spins until
     * that thread runs again. On a busy machine, that doubled the cost of a Place call.
     */
    int event;
    uv_poll_t wake;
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

static void on_wake(uv_poll_t *wake, int status, int events)
{
    (void)status;
    (void)events;
    struct message_queue *queue = wake->data;
    eventfd_t count = 0;
    eventfd_read(queue->event, &count);
    message_queue_deliver(queue);
}

struct message_queue *message_queue_new(uv_loop_t *loop, struct error *error)
{
    struct message_queue *queue = mem_alloc(sizeof *queue);
    queue->event = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    int status = queue->event >= 0 ? uv_poll_init(loop, &queue->wake, queue->event) : -errno;
    if (status != 0) {
        error_set(error, "cannot open an event descriptor: %s", uv_strerror(status));
        if (queue->event >= 0) {
            close(queue->event);
        }
        free(queue);
        return NULL;
    }
    uv_poll_start(&queue->wake, UV_READABLE, on_wake);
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
        eventfd_write(queue->event, 1);
    }
}

static void on_closed(uv_handle_t *wake)
{
    struct message_queue *queue = wake->data;
    close(queue->event);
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
