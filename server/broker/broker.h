/*
 * Where the threads meet. Workers share one cache under one lock; its flights go by message to the
 * main loop, which asks the scheduler, and the results go back by message.
 */
#ifndef BROKER_BROKER_H
#define BROKER_BROKER_H

#include "cache/cache.h"
#include "scheduler/scheduler.h"
#include "serve/message_queue.h"

/* For all that requests hold while they wait, beyond what the transport counts. */
#define BROKER_HELD_BYTES_MAX (16 * MIB)

struct broker;

/* These five belong to the main thread. It starts with no scheduler. */
NEVER_NULL struct broker *broker_new(uv_loop_t *loop, struct message_queue *queue,
                                     const struct cache_settings *settings);
/* Takes `scheduler` over, and frees the one before. */
void broker_use(struct broker *broker, struct scheduler *scheduler);
NEVER_NULL const struct scheduler_health *broker_health(const struct broker *broker);
/* Fails what is under way. Messages must still be delivered before broker_free. */
void broker_stop(struct broker *broker);
void broker_free(struct broker *broker); /* NULL is fine, here and in broker_stop */

/* The rest is for any thread. Only the main thread may call cache_set_drain. */
NEVER_NULL struct cache *broker_lock(struct broker *broker);
void broker_unlock(struct broker *broker);
/* For the cache's functions that need no lock. */
NEVER_NULL const struct cache *broker_cache(const struct broker *broker);

/* cache_purge_begin and cache_purge_step, each with the lock held for no longer than it takes. */
MUST_CHECK struct purge broker_purge_begin(struct broker *broker, const char *cluster);
MUST_CHECK bool broker_purge_step(struct broker *broker, struct purge *purge);

/* Counts bytes against BROKER_HELD_BYTES_MAX, and gives them back. */
MUST_CHECK bool broker_hold(struct broker *broker, size_t bytes, struct failure *failure);
void broker_release(struct broker *broker, size_t bytes);

/* Who gets a result that is not ready at once: `deliver` runs on the message queue's loop. */
struct recipient {
    struct message_queue *queue;
    void (*deliver)(void *context, struct cache_result *result);
    void *context;
};

/* A result to come. It belongs to the recipient's thread, and is gone once it is delivered. */
struct pending_result;

/* Gives NULL if `*result` is set now. */
MUST_CHECK struct pending_result *broker_get(struct broker *broker, const struct cache_query *query,
                                             const struct recipient *recipient, nanos now,
                                             struct cache_result *result);
/* The same for a body that goes to the scheduler as it is, and whose answer is not cached. */
MUST_CHECK struct pending_result *broker_forward(struct broker *broker, enum scheduler_route route,
                                                 struct slice body, const struct cache_query *query,
                                                 const struct recipient *recipient, nanos now,
                                                 struct cache_result *result);
/* Nothing will be delivered. The call to the scheduler goes on. NULL is fine. */
void pending_result_cancel(struct pending_result *pending_result);

#endif
