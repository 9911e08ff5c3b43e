/*
 * The cache and the scheduler, as one service for every thread. The broker alone takes the cache's
 * lock, and it never parses or encodes a ranking while it holds it. Calls to the scheduler are made
 * on the main loop, and their results go back through message queues.
 *
 * Each answer that it gives has the current drains applied, and is a reference that the receiver
 * releases.
 */
#ifndef BROKER_BROKER_H
#define BROKER_BROKER_H

#include "cache/cache.h"
#include "scheduler/scheduler.h"
#include "serve/message_queue.h"

/* For all that requests hold while they wait, beyond what the transport counts. */
#define BROKER_HELD_BYTES_MAX (16 * MIB)

struct broker;

/* ---- For the main thread ---- */

/* It starts with no scheduler. `queue` is the main loop's. */
NEVER_NULL struct broker *broker_new(uv_loop_t *loop, struct message_queue *queue,
                                     const struct cache_settings *settings);
/* Takes `scheduler` over, and frees the one before. No worker may be running. */
void broker_use(struct broker *broker, struct scheduler *scheduler);
NEVER_NULL const struct scheduler_health *broker_health(const struct broker *broker);
/* Fails what is under way, and forgets the observer. Deliver the last messages before freeing. */
void broker_stop(struct broker *broker);
void broker_free(struct broker *broker); /* NULL is fine, here and in broker_stop */

/* It runs on the main thread, and may use the broker. */
struct broker_observer {
    /*
     * The scheduler has ranked a set for the cache. `answer->original` is what it said, before any
     * drain. `is_repeat` says that the set is watched, or was cached already.
     */
    void (*answered)(void *context, struct answer *answer, bool is_repeat);
    void *context;
};

/* Sets the one observer, whose context must last until broker_stop. */
void broker_observe(struct broker *broker, const struct broker_observer *observer);

/*
 * Replaces the drains, and takes over the reference. Every answer given from now on obeys them, and
 * subscribers hear over the next turns of the loop. It encodes nothing before it returns.
 */
void broker_set_drains(struct broker *broker, struct drains *drains);

/*
 * The scheduler has new figures. Each cached set is ranked again when it is next asked for, and
 * each watched set at once. The old answers stay, to be served as stale if the scheduler fails.
 */
void broker_refresh(struct broker *broker);

/*
 * Caches an answer from another process: a set's key, the JSON that answer_write_original gave, and
 * its `fetched_wall`. It is served only when the scheduler fails. It is ignored if it has expired,
 * has no room, or would replace a fresh or later answer. False if the key or the JSON is damaged.
 */
MUST_CHECK bool broker_restore(struct broker *broker, struct slice key, struct slice json,
                               nanos fetched_wall, struct error *error);

/* Drops the answers that hold `cluster` (NULL for any), and says how many. Hits go on meanwhile. */
size_t broker_invalidate(struct broker *broker, const char *cluster);

/* ---- For any thread ---- */

/* Who gets a result that is not ready at once: `deliver` runs on the message queue's loop. */
struct recipient {
    struct message_queue *queue;
    void (*deliver)(void *context, struct cache_result *result);
    void *context;
};

/* A result to come. It belongs to the recipient's thread, and is gone once it is delivered. */
struct pending_result;

/* One set's ranking, from the cache or else the scheduler. Gives NULL if `*result` is set now. */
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

/* cache_walk: one step through the cached answers, from a `*cursor` of 0. False at the end. */
bool broker_walk(struct broker *broker, size_t *cursor, const char *cluster, nanos now,
                 struct answer **answer);
struct cache_stats broker_stats(struct broker *broker);

/* These two take no lock: cache_hit and cache_state_of. */
bool broker_hit(const struct broker *broker, struct answer *answer, nanos max_age, nanos now);
enum cache_state broker_state_of(const struct broker *broker, const struct answer *answer,
                                 nanos now);

/* Keeps one set refreshed every TTL. It belongs to the thread of its message queue. */
struct subscription;

/*
 * Follows the set of `seen`, an answer that the subscriber has had. `notify` runs on the queue's
 * loop when a score or an eligibility may have changed. NULL past the limit on watchers.
 */
MUST_CHECK struct subscription *broker_subscribe(struct broker *broker, const struct answer *seen,
                                                 struct message_queue *queue,
                                                 void (*notify)(void *context), void *context);
/* The latest answer, if it differs from the one that the subscriber had last; or NULL. */
MUST_CHECK struct answer *subscription_take(struct subscription *subscription);
void subscription_cancel(struct subscription *subscription); /* NULL is fine */

/* Counts bytes against BROKER_HELD_BYTES_MAX, and gives them back. */
MUST_CHECK bool broker_hold(struct broker *broker, size_t bytes, struct failure *failure);
void broker_release(struct broker *broker, size_t bytes);

#endif
