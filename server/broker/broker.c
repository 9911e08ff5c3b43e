#include "broker/broker.h"

#include <pthread.h>

#include "base/mem.h"
#include "io/timer.h"

#define TICK_INTERVAL (100 * MILLISECOND)

struct broker {
    struct cache *cache;
    struct mailbox *mailbox;
    struct scheduler *scheduler;
    struct timer *tick;
    double rate_limit;
    /* What follows is written often, and every hit reads what comes before. */
    char cache_line_gap[64];
    pthread_mutex_t lock;
    _Atomic size_t held_bytes;
};

struct ticket {
    struct broker *broker;
    struct recipient recipient; /* with no `deliver` once it is cancelled */
    struct waiter waiter;
    struct letter letter;
};

/* One request on its way to the scheduler: for a flight, or else forwarded for a ticket. */
struct dispatch {
    struct broker *broker;
    struct letter letter;
    struct scheduler_request request;
    struct flight *flight;
    struct ticket *ticket;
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

static void deliver_result(struct letter *letter)
{
    struct ticket *ticket = CONTAINER_OF(letter, struct ticket, letter);
    if (ticket->recipient.deliver != NULL) {
        ticket->recipient.deliver(ticket->recipient.context, &ticket->waiter.result);
    } else {
        answer_release(ticket->waiter.result.answer);
    }
    free(ticket);
}

static void post_result(struct waiter *waiter)
{
    struct ticket *ticket = CONTAINER_OF(waiter, struct ticket, waiter);
    mailbox_post(ticket->recipient.mailbox, &ticket->letter);
}

static struct ticket *ticket_new(struct broker *broker, const struct recipient *recipient)
{
    struct ticket *ticket = mem_alloc(sizeof *ticket);
    ticket->broker = broker;
    ticket->recipient = *recipient;
    ticket->waiter.wake = post_result;
    ticket->letter.deliver = deliver_result;
    return ticket;
}

void ticket_cancel(struct ticket *ticket)
{
    if (ticket == NULL) {
        return;
    }
    broker_lock(ticket->broker);
    bool has_left = cache_leave(&ticket->waiter);
    broker_unlock(ticket->broker);
    if (has_left) {
        free(ticket);
    } else {
        ticket->recipient.deliver = NULL;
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
        dispatch->ticket->waiter.result = (struct cache_result){answer, CACHE_MISS, reply->failure};
        post_result(&dispatch->ticket->waiter);
    }
    free(dispatch);
}

static void ask_scheduler(struct letter *letter)
{
    struct dispatch *dispatch = CONTAINER_OF(letter, struct dispatch, letter);
    struct scheduler *scheduler = dispatch->broker->scheduler;
    scheduler->ask(scheduler, &dispatch->request);
}

static void post_dispatch(struct broker *broker, struct dispatch *dispatch)
{
    dispatch->broker = broker;
    dispatch->request.done = on_reply;
    dispatch->request.context = dispatch;
    dispatch->letter.deliver = ask_scheduler;
    mailbox_post(broker->mailbox, &dispatch->letter);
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

struct ticket *broker_get(struct broker *broker, const struct cache_query *query,
                          const struct recipient *recipient, nanos now, struct cache_result *result)
{
    struct ticket *ticket = ticket_new(broker, recipient);
    bool is_ready = cache_get(broker_lock(broker), query, &ticket->waiter, now);
    broker_unlock(broker);
    if (!is_ready) {
        return ticket;
    }
    *result = ticket->waiter.result;
    free(ticket);
    return NULL;
}

struct ticket *broker_forward(struct broker *broker, enum scheduler_route route, struct slice body,
                              const struct cache_query *query, const struct recipient *recipient,
                              nanos now, struct cache_result *result)
{
    *result = (struct cache_result){0};
    size_t size = sizeof(struct forward) + body.len + query->key.len;
    broker_lock(broker);
    bool is_allowed = allowance_spend(query->allowance, broker->rate_limit, now, &result->failure);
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
    struct ticket *ticket = ticket_new(broker, recipient);
    forward->dispatch = (struct dispatch){
        .request = {.route = route,
                    .key = {key, query->key.len},
                    .body = {forward->bytes, body.len},
                    .trace = &forward->trace},
        .ticket = ticket,
        .held_bytes = size,
    };
    post_dispatch(broker, &forward->dispatch);
    return ticket;
}

static void tick(void *context)
{
    cache_tick(broker_lock(context), clock_now());
    broker_unlock(context);
}

struct broker *broker_new(uv_loop_t *loop, struct mailbox *mailbox,
                          const struct cache_settings *settings)
{
    struct broker *broker = mem_alloc(sizeof *broker);
    pthread_mutex_init(&broker->lock, NULL);
    broker->cache = cache_new(settings, launch, broker);
    broker->mailbox = mailbox;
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
