/* What the engine's own files share. */
#ifndef ENGINE_STATE_H
#define ENGINE_STATE_H

#include "engine/engine.h"
#include "engine/follower.h"
#include "engine/queue.h"
#include "engine/subjects.h"
#include "engine/writer.h"
#include "io/timer.h"
#include "kube/informer.h"

/* Long enough for a burst of events to become one batch. */
#define GATHER_DELAY (20 * MILLISECOND)

struct engine {
    struct engine_options options;
    struct store store;
    struct stats stats;
    struct engine_totals totals;
    bool active;
    struct kube_informer *pools, *handles; /* for JOB_RUN */

    struct queue due;           /* of pools */
    struct queue next_looks;    /* of handles whose subjects are fetched again */
    struct queue write_retries; /* of handles, which get no write while they are in it */
    struct queue contested;     /* the same, for those on which someone else undid our write */
    struct map early_binds;     /* handles whose bind was counted before the watch showed it */
    struct timer *tick, *resync;
    nanos tick_at; /* QUEUE_NEVER while the timer is stopped */

    /* NULL unless it is active and synced. */
    struct writer *writer;
    struct subjects *subjects; /* for JOB_RUN */
    struct follower *follower; /* for JOB_RUN */
    struct round *rounds;      /* oldest first */
};

/* engine.c */

/* Does nothing unless the engine is at work, since that starts with every pool. */
void engine_make_due(struct engine *engine, const char *pool_key, nanos delay);
/* Call after adding to a queue. */
void engine_schedule(struct engine *engine);

/* events.c */

void events_watch(struct engine *engine);
/* The writer's callbacks. */
void events_on_written(void *context, const char *key, struct handle *fresh, bool ours);
void events_on_report(void *context, const struct write_report *report);

/* rounds.c */

/* Starts passes over the pools that are due and can be decided. */
void rounds_start(struct engine *engine, nanos now);
void rounds_cancel(struct engine *engine);
/* Frees an object that has left the fleet, once no pass can be looking at it. NULL is fine. */
void rounds_retire(void *context, void *object);

/* apply.c */

struct ranker;
/* Acts on a decided pass. */
void apply_pass(struct engine *engine, const struct pass *pass, const struct ranker *ranker);
/* Acts on a pool that needs no ranking: any in an undo, or one that is gone. `slot` may be NULL. */
void apply_unranked(struct engine *engine, const char *pool_key, const struct slot *slot);
void apply_note_change(struct engine *engine, const char *key, struct score from, struct score to,
                       const char *cluster);

#endif
