#include "serve/mailbox.h"

#include <pthread.h>

#include "base/mem.h"

struct mailbox {
    uv_async_t wake;
    pthread_mutex_t lock;
    struct letter *first;
    struct letter **end;
};

bool mailbox_deliver(struct mailbox *mailbox)
{
    pthread_mutex_lock(&mailbox->lock);
    struct letter *letter = mailbox->first;
    mailbox->first = NULL;
    mailbox->end = &mailbox->first;
    pthread_mutex_unlock(&mailbox->lock);

    bool had_any = letter != NULL;
    while (letter != NULL) {
        struct letter *next = letter->next;
        letter->deliver(letter);
        letter = next;
    }
    return had_any;
}

static void on_wake(uv_async_t *wake)
{
    mailbox_deliver(wake->data);
}

struct mailbox *mailbox_new(uv_loop_t *loop)
{
    struct mailbox *mailbox = mem_alloc(sizeof *mailbox);
    /* It cannot fail: a loop opens the descriptor that wakes it when the loop itself is opened. */
    uv_async_init(loop, &mailbox->wake, on_wake);
    mailbox->wake.data = mailbox;
    pthread_mutex_init(&mailbox->lock, NULL);
    mailbox->end = &mailbox->first;
    return mailbox;
}

void mailbox_post(struct mailbox *mailbox, struct letter *letter)
{
    letter->next = NULL;
    pthread_mutex_lock(&mailbox->lock);
    bool was_empty = mailbox->first == NULL;
    *mailbox->end = letter;
    mailbox->end = &letter->next;
    pthread_mutex_unlock(&mailbox->lock);
    if (was_empty) {
        uv_async_send(&mailbox->wake);
    }
}

static void on_closed(uv_handle_t *wake)
{
    struct mailbox *mailbox = wake->data;
    pthread_mutex_destroy(&mailbox->lock);
    free(mailbox);
}

void mailbox_free(struct mailbox *mailbox)
{
    if (mailbox == NULL) {
        return;
    }
    while (mailbox_deliver(mailbox)) {
    }
    uv_close((uv_handle_t *)&mailbox->wake, on_closed);
}
