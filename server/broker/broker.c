#include "broker/broker.h"

#include <pthread.h>

#include "base/mem.h"
#include "io/timer.h"
#include "ranking/ranking_json.h"

#define TICK_INTERVAL (100 * MILLISECOND)
/* The main loop applies new drains to watched sets for this long, and then does its other work. */
#define DRAIN_STEP_TIME (5 * MILLISECOND)

struct broker {
    struct cache *cache;
    struct message_queue *queue;
    double rate_limit;
    nanos timeout;           /* the scheduler's; it changes only while no worker runs */
    char cache_line_gap[64]; /* every hit reads `cache`, and what follows is written often */

    /* Only the main thread uses these. */
    struct scheduler *scheduler;
    struct timer *tick, *drain_timer;
    struct answers awaiting_drains; /* of watched sets */
    struct broker_observer observer;

    pthread_mutex_t lock;
    _Atomic size_t held_bytes;
};

struct pending_result {
    struct broker *broker;
    struct recipient recipient; /* with no `deliver` once it is cancelled */
    struct waiter waiter;
    struct message message;
};

/* One request on its way to the scheduler: for a flight, or else forwarded for a pending result. */
struct dispatch {
    struct broker *broker;
    struct message message;
    struct scheduler_request request;
    struct flight *flight;
    struct pending_result *pending_result;
    size_t held_bytes;
};

/* A forwarded request has its own copy of what it sends. */
struct forward {
    struct dispatch dispatch;
    struct trace trace;
    char bytes[];
};

struct subscription {
    struct broker *broker;
    struct message_queue *queue;
    void (*notify)(void *context); /* NULL once it is cancelled; its last message then frees it */
    void *context;
    struct watcher watcher;
    struct message message;
    _Atomic bool is_posted;
};

static struct cache *lock(struct broker *broker)
{
    pthread_mutex_lock(&broker->lock);
    return broker->cache;
}

static void unlock(struct broker *broker)
{
    pthread_mutex_unlock(&broker->lock);
}

/* Trades a reference, or NULL, for one to the same answer under the current drains. */
static struct answer *apply_drains(struct broker *broker, struct answer *old)
{
    if (old == NULL || cache_obeys_drains(broker->cache, old)) {
        return old;
    }
    struct drains *drains = drains_hold(cache_drains(lock(broker)));
    unlock(broker);
    struct answer *answer = answer_with_drains(old, drains);
    drains_release(drains);
    cache_replace(lock(broker), old, answer);
    unlock(broker);
    answer_release(old);
    return answer;
}

static void apply_drains_to_watched(void *context)
{
    struct broker *broker = context;
    struct answers *answers = &broker->awaiting_drains;
    for (nanos end = clock_now() + DRAIN_STEP_TIME; answers->count > 0 && clock_now() < end;) {
        answer_release(apply_drains(broker, answers->items[--answers->count]));
    }
    if (answers->count > 0) {
        timer_start(broker->drain_timer, MILLISECOND);
    }
}

static void release_all(struct answers *answers)
{
    while (answers->count > 0) {
        answer_release(answers->items[--answers->count]);
    }
    free(answers->items);
    *answers = (struct answers){0};
}

void broker_set_drains(struct broker *broker, struct drains *drains)
{
    release_all(&broker->awaiting_drains);
    cache_set_drains(lock(broker), drains, &broker->awaiting_drains, clock_now());
    unlock(broker);
    timer_start(broker->drain_timer, 0);
}

void broker_refresh(struct broker *broker)
{
    cache_refresh(lock(broker), clock_now());
    unlock(broker);
}

bool broker_restore(struct broker *broker, struct slice key, struct slice json, nanos fetched_wall,
                    struct error *error)
{
    if (!candidate_set_is_key(key)) {
        return FAIL(error, "not a valid set of candidates");
    }
    AUTO_JSON cJSON *tree = ranking_json_parse(json, error);
    AUTO_ARENA struct arena arena = {0};
    struct ranking ranking;
    if (tree == NULL || !ranking_json_read(tree, &arena, &ranking, error)) {
        return false;
    }
    /* The other process's clock may be ahead of ours. */
    nanos wall = clock_wall();
    nanos now = clock_now();
    struct answer_source source = {.key = key,
                                   .ranking = &ranking,
                                   .json = json_embeddable(json),
                                   .fetched = now - (wall - MIN(MAX(fetched_wall, 0), wall)),
                                   .fetched_wall = fetched_wall};
    struct answer *answer = answer_new(&source, cache_drains(broker->cache));
    cache_restore(lock(broker), answer, now);
    unlock(broker);
    answer_release(answer);
    return true;
}

size_t broker_invalidate(struct broker *broker, const char *cluster)
{
    struct invalidation invalidation = cache_invalidate_begin(lock(broker), cluster);
    unlock(broker);
    nanos now = clock_now();
    for (bool goes_on = true; goes_on;) {
        goes_on = cache_invalidate_step(lock(broker), &invalidation, now);
        unlock(broker);
    }
    return invalidation.removed;
}

bool broker_walk(struct broker *broker, size_t *cursor, const char *cluster, nanos now,
                 struct answer **answer)
{
    bool goes_on = cache_walk(lock(broker), cursor, cluster, now, answer);
    unlock(broker);
    *answer = apply_drains(broker, *answer);
    return goes_on;
}

struct cache_stats broker_stats(struct broker *broker)
{
    struct cache_stats stats = cache_stats(lock(broker));
    unlock(broker);
    return stats;
}

bool broker_hit(const struct broker *broker, struct answer *answer, nanos max_age, nanos now)
{
    return cache_hit(broker->cache, answer, max_age, now);
}

enum cache_state broker_state_of(const struct broker *broker, const struct answer *answer,
                                 nanos now)
{
    return cache_state_of(broker->cache, answer, now);
}

static void deliver_update(struct message *message)
{
    struct subscription *subscription = CONTAINER_OF(message, struct subscription, message);
    subscription->is_posted = false;
    if (subscription->notify != NULL) {
        subscription->notify(subscription->context);
    } else {
        free(subscription);
    }
}

static void post_update(struct watcher *watcher)
{
    struct subscription *subscription = CONTAINER_OF(watcher, struct subscription, watcher);
    if (!atomic_exchange(&subscription->is_posted, true)) {
        message_queue_post(subscription->queue, &subscription->message);
    }
}

struct subscription *broker_subscribe(struct broker *broker, const struct answer *seen,
                                      struct message_queue *queue, void (*notify)(void *context),
                                      void *context)
{
    struct subscription *subscription = mem_alloc(sizeof *subscription);
    *subscription = (struct subscription){.broker = broker,
                                          .queue = queue,
                                          .notify = notify,
                                          .context = context,
                                          .watcher.wake = post_update,
                                          .message.deliver = deliver_update};
    nanos now = clock_now();
    struct cache *cache = lock(broker);
    bool is_watching = cache_watch(cache, &subscription->watcher, seen, now);
    struct answer *cached = cache_peek(cache, seen->key, now);
    unlock(broker);
    /* The drains may have changed since `seen`, while the set was not yet watched. */
    answer_release(apply_drains(broker, cached));
    if (!is_watching) {
        free(subscription);
        return NULL;
    }
    return subscription;
}

struct answer *subscription_take(struct subscription *subscription)
{
    lock(subscription->broker);
    struct answer *update = watcher_take(&subscription->watcher);
    unlock(subscription->broker);
    return update;
}

void subscription_cancel(struct subscription *subscription)
{
    if (subscription == NULL) {
        return;
    }
    cache_unwatch(lock(subscription->broker), &subscription->watcher);
    unlock(subscription->broker);
    subscription->notify = NULL;
    if (!subscription->is_posted) {
        free(subscription);
    }
}

bool broker_hold(struct broker *broker, size_t bytes, struct failure *failure)
{
    if (atomic_fetch_add(&broker->held_bytes, bytes) + bytes <= BROKER_HELD_BYTES_MAX) {
        return true;
    }
    broker_release(broker, bytes);
    *failure = failure_of(FAILURE_HELD_BACK, "too many large requests are under way");
    failure->retry_after = SECOND;
    return false;
}

void broker_release(struct broker *broker, size_t bytes)
{
    atomic_fetch_sub(&broker->held_bytes, bytes);
}

static void deliver_result(struct message *message)
{
    struct pending_result *pending_result = CONTAINER_OF(message, struct pending_result, message);
    if (pending_result->recipient.deliver != NULL) {
        struct cache_result *result = &pending_result->waiter.result;
        result->answer = apply_drains(pending_result->broker, result->answer);
        pending_result->recipient.deliver(pending_result->recipient.context, result);
    } else {
        answer_release(pending_result->waiter.result.answer);
    }
    free(pending_result);
}

static void post_result(struct waiter *waiter)
{
    struct pending_result *pending_result = CONTAINER_OF(waiter, struct pending_result, waiter);
    message_queue_post(pending_result->recipient.queue, &pending_result->message);
}

static struct pending_result *pending_result_new(struct broker *broker,
                                                 const struct recipient *recipient)
{
    struct pending_result *pending_result = mem_alloc(sizeof *pending_result);
    pending_result->broker = broker;
    pending_result->recipient = *recipient;
    pending_result->waiter.wake = post_result;
    pending_result->message.deliver = deliver_result;
    return pending_result;
}

void pending_result_cancel(struct pending_result *pending_result)
{
    if (pending_result == NULL) {
        return;
    }
    bool has_left = cache_leave(lock(pending_result->broker), &pending_result->waiter);
    unlock(pending_result->broker);
    if (has_left) {
        free(pending_result);
    } else {
        pending_result->recipient.deliver = NULL;
    }
}

/* It needs no lock, since only this thread changes the drains and the generation. */
static struct answer *make_answer(const struct dispatch *dispatch,
                                  const struct scheduler_reply *reply, nanos now)
{
    static const struct ranking no_ranking = {0};
    if (reply->failure.kind != FAILURE_NONE) {
        return NULL;
    }
    struct answer_source source = {
        .key = dispatch->request.key,
        .json = reply->json,
        .ranking = reply->ranking != NULL ? reply->ranking : &no_ranking,
        .fetched = now,
        .fetched_wall = clock_wall(),
        .generation = cache_generation(dispatch->broker->cache),
    };
    return answer_new(&source, cache_drains(dispatch->broker->cache));
}

static void complete_flight(struct broker *broker, struct flight *flight, struct answer *answer,
                            const struct failure *failure, nanos now)
{
    bool is_for_cache = answer != NULL && !flight->is_invalidated; /* only this thread sets that */
    bool is_repeat = flight->is_repeat;
    cache_complete(lock(broker), flight, answer, failure, now);
    unlock(broker);
    if (is_for_cache && broker->observer.answered != NULL) {
        broker->observer.answered(broker->observer.context, answer, is_repeat);
    }
}

static void on_reply(void *context, const struct scheduler_reply *reply)
{
    struct dispatch *dispatch = context;
    struct broker *broker = dispatch->broker;
    nanos now = clock_now();
    struct answer *answer = make_answer(dispatch, reply, now);
    if (dispatch->flight != NULL) {
        complete_flight(broker, dispatch->flight, answer, &reply->failure, now);
        answer_release(answer);
    } else {
        broker_release(broker, dispatch->held_bytes);
        dispatch->pending_result->waiter.result =
            (struct cache_result){answer, CACHE_MISS, reply->failure};
        post_result(&dispatch->pending_result->waiter);
    }
    free(dispatch);
}

static void ask_scheduler(struct message *message)
{
    struct dispatch *dispatch = CONTAINER_OF(message, struct dispatch, message);
    struct scheduler *scheduler = dispatch->broker->scheduler;
    scheduler->ask(scheduler, &dispatch->request);
}

static void post_dispatch(struct broker *broker, struct dispatch *dispatch)
{
    dispatch->broker = broker;
    dispatch->request.done = on_reply;
    dispatch->request.context = dispatch;
    dispatch->message.deliver = ask_scheduler;
    message_queue_post(broker->queue, &dispatch->message);
}

static void start_flight(void *context, struct flight *flight)
{
    struct dispatch *dispatch = mem_alloc(sizeof *dispatch);
    dispatch->flight = flight;
    dispatch->request = (struct scheduler_request){.route = SCHEDULER_CLUSTERS,
                                                   .key = flight->key,
                                                   .trace = &flight->trace,
                                                   .deadline = &flight->deadline,
                                                   .is_refresh = flight->deadline == 0};
    post_dispatch(context, dispatch);
}

struct pending_result *broker_get(struct broker *broker, const struct cache_query *query,
                                  const struct recipient *recipient, nanos now,
                                  struct cache_result *result)
{
    struct pending_result *pending_result = pending_result_new(broker, recipient);
    pending_result->waiter.deadline = broker->timeout != 0 ? now + broker->timeout : 0;
    bool is_ready = cache_get(lock(broker), query, &pending_result->waiter, now);
    unlock(broker);
    if (!is_ready) {
        return pending_result;
    }
    *result = pending_result->waiter.result;
    result->answer = apply_drains(broker, result->answer);
    free(pending_result);
    return NULL;
}

struct pending_result *broker_forward(struct broker *broker, enum scheduler_route route,
                                      struct slice body, const struct cache_query *query,
                                      const struct recipient *recipient, nanos now,
                                      struct cache_result *result)
{
    *result = (struct cache_result){0};
    size_t size = sizeof(struct forward) + body.len + query->key.len;
    lock(broker);
    bool is_allowed =
        cache_spend_rate(query->rate_limiter, broker->rate_limit, now, &result->failure);
    unlock(broker);
    if (!is_allowed || !broker_hold(broker, size, &result->failure)) {
        return NULL;
    }
    struct forward *forward = mem_alloc(size);
    char *key = mempcpy(forward->bytes, body.data, body.len);
    if (query->key.len > 0) {
        memcpy(key, query->key.data, query->key.len);
    }
    forward->trace = *query->trace;
    struct pending_result *pending_result = pending_result_new(broker, recipient);
    forward->dispatch = (struct dispatch){
        .request = {.route = route,
                    .key = {key, query->key.len},
                    .body = {forward->bytes, body.len},
                    .trace = &forward->trace},
        .pending_result = pending_result,
        .held_bytes = size,
    };
    post_dispatch(broker, &forward->dispatch);
    return pending_result;
}

static void tick(void *context)
{
    struct cache *cache = lock(context);
    nanos now = clock_now();
    cache_time_out(cache, now - SCHEDULER_TIMEOUT_GRACE, now);
    cache_tick(cache, now);
    unlock(context);
}

struct broker *broker_new(uv_loop_t *loop, struct message_queue *queue,
                          const struct cache_settings *settings)
{
    struct broker *broker = mem_alloc(sizeof *broker);
    pthread_mutex_init(&broker->lock, NULL);
    broker->cache = cache_new(settings, start_flight, broker);
    broker->queue = queue;
    broker->scheduler = scheduler_none();
    broker->rate_limit = settings->rate_limit;
    broker->tick = timer_new(loop, tick, broker);
    broker->drain_timer = timer_new(loop, apply_drains_to_watched, broker);
    timer_repeat(broker->tick, TICK_INTERVAL);
    return broker;
}

void broker_use(struct broker *broker, struct scheduler *scheduler)
{
    broker->scheduler->free(broker->scheduler);
    broker->scheduler = scheduler;
    broker->timeout = scheduler->timeout;
}

const struct scheduler_health *broker_health(const struct broker *broker)
{
    return &broker->scheduler->health;
}

void broker_observe(struct broker *broker, const struct broker_observer *observer)
{
    broker->observer = *observer;
}

void broker_stop(struct broker *broker)
{
    if (broker != NULL) {
        timer_free(broker->tick);
        timer_free(broker->drain_timer);
        release_all(&broker->awaiting_drains);
        broker->observer = (struct broker_observer){0};
        broker_use(broker, scheduler_none());
    }
}

void broker_free(struct broker *broker)
{
    if (broker != NULL) {
        broker->scheduler->free(broker->scheduler);
        cache_free(broker->cache);
        pthread_mutex_destroy(&broker->lock);
        free(broker);
    }
}
