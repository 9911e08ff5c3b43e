#include "broker/broker.h"

#include <pthread.h>

#include "base/mem.h"
#include "io/timer.h"

#define TICK_INTERVAL (100 * MILLISECOND)

struct broker {
    struct cache *cache;
    struct message_queue *queue;
    struct scheduler *scheduler;
    struct timer *tick;
    double rate_limit;
    /* What follows is written often, and every hit reads what comes before. */
    char cache_line_gap[64];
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

struct cache *broker_lock(struct broker *broker)
{
    pthread_mutex_lock(&broker->lock);
    return broker->cache;
}

void broker_unlock(struct broker *broker)
{
    pthread_mutex_unlock(&broker->lock);
}

const struct cache *broker_cache(const struct broker *broker)
{
    return broker->cache;
}

struct purge broker_purge_begin(struct broker *broker, const char *cluster)
{
    struct purge purge = cache_purge_begin(broker_lock(broker), cluster);
    broker_unlock(broker);
    return purge;
}

bool broker_purge_step(struct broker *broker, struct purge *purge)
{
    bool goes_on = cache_purge_step(broker_lock(broker), purge, clock_now());
    broker_unlock(broker);
    return goes_on;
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
        pending_result->recipient.deliver(pending_result->recipient.context,
                                          &pending_result->waiter.result);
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
    broker_lock(pending_result->broker);
    bool has_left = cache_leave(&pending_result->waiter);
    broker_unlock(pending_result->broker);
    if (has_left) {
        free(pending_result);
    } else {
        pending_result->recipient.deliver = NULL;
    }
}

/* Encoding takes time, so it is done outside the lock. Only this thread changes the drain. */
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
    };
    return answer_new(&source, cache_drain(dispatch->broker->cache));
}

static void on_reply(void *context, const struct scheduler_reply *reply)
{
    struct dispatch *dispatch = context;
    struct broker *broker = dispatch->broker;
    nanos now = clock_now();
    struct answer *answer = make_answer(dispatch, reply, now);
    if (dispatch->flight != NULL) {
        cache_land(broker_lock(broker), dispatch->flight, answer, &reply->failure, now);
        broker_unlock(broker);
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

static void launch(void *context, struct flight *flight)
{
    struct dispatch *dispatch = mem_alloc(sizeof *dispatch);
    dispatch->flight = flight;
    dispatch->request = (struct scheduler_request){.route = SCHEDULER_CLUSTERS,
                                                   .key = flight->key,
                                                   .trace = &flight->trace,
                                                   .can_wait = &flight->can_wait};
    post_dispatch(context, dispatch);
}

struct pending_result *broker_get(struct broker *broker, const struct cache_query *query,
                                  const struct recipient *recipient, nanos now,
                                  struct cache_result *result)
{
    struct pending_result *pending_result = pending_result_new(broker, recipient);
    bool is_ready = cache_get(broker_lock(broker), query, &pending_result->waiter, now);
    broker_unlock(broker);
    if (!is_ready) {
        return pending_result;
    }
    *result = pending_result->waiter.result;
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
    broker_lock(broker);
    bool is_allowed =
        rate_limiter_spend(query->rate_limiter, broker->rate_limit, now, &result->failure);
    broker_unlock(broker);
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
    cache_tick(broker_lock(context), clock_now());
    broker_unlock(context);
}

struct broker *broker_new(uv_loop_t *loop, struct message_queue *queue,
                          const struct cache_settings *settings)
{
    struct broker *broker = mem_alloc(sizeof *broker);
    pthread_mutex_init(&broker->lock, NULL);
    broker->cache = cache_new(settings, launch, broker);
    broker->queue = queue;
    broker->scheduler = scheduler_none();
    broker->rate_limit = settings->rate_limit;
    broker->tick = timer_new(loop, tick, broker);
    timer_repeat(broker->tick, TICK_INTERVAL);
    return broker;
}

void broker_use(struct broker *broker, struct scheduler *scheduler)
{
    broker->scheduler->free(broker->scheduler);
    broker->scheduler = scheduler;
}

const struct scheduler_health *broker_health(const struct broker *broker)
{
    return &broker->scheduler->health;
}

void broker_stop(struct broker *broker)
{
    if (broker != NULL) {
        timer_free(broker->tick);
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
