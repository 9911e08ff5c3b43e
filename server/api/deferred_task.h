/* Runs a function on a later turn of the loop, so that long work lets other callers in between. */
#ifndef API_DEFERRED_TASK_H
#define API_DEFERRED_TASK_H

#include "serve/message_queue.h"

/* It belongs to the message queue's thread, and is gone once it runs. */
struct deferred_task;

NEVER_NULL struct deferred_task *deferred_task_post(struct message_queue *queue,
                                                    void (*run)(void *context), void *context);
void deferred_task_cancel(struct deferred_task *task); /* NULL is fine */

#endif
