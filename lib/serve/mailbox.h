/* Carries messages from any thread to one loop, in order, without allocating. */
#ifndef SERVE_MAILBOX_H
#define SERVE_MAILBOX_H

#include <stdbool.h>
#include <uv.h>

#include "base/macros.h"

/* Embed one in the message, and get back to that with CONTAINER_OF. */
struct letter {
    /* Called once, on the mailbox's loop. From then on it may be freed or posted again. */
    void (*deliver)(struct letter *letter);
    struct letter *next; /* the mailbox's */
};

struct mailbox;

/* On the loop's thread. A mailbox keeps its loop running. */
NEVER_NULL struct mailbox *mailbox_new(uv_loop_t *loop);
/* From any thread. It never delivers before it returns. */
void mailbox_post(struct mailbox *mailbox, struct letter *letter);
/* Delivers what is waiting, now, on the loop's thread. False if nothing was. */
bool mailbox_deliver(struct mailbox *mailbox);
/* Delivers what is left. No other thread may still post. NULL is fine. */
void mailbox_free(struct mailbox *mailbox);

#endif
