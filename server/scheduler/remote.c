#include "scheduler/remote.h"

#include <sys/queue.h>

#include "base/hash.h"
#include "base/log.h"
#include "io/timer.h"
#include "ranking/ranking_json.h"
#include "scheduler/endpoint.h"
#include "scheduler/reply.h"

/* Requests wait at least this long to learn how a probe went. */
#define PROBE_WAIT_MIN (250 * MILLISECOND)
/* While both queues have jobs, this many callers' jobs start for each refresh. */
#define CALLS_A_REFRESH 3
#define NO_WAIT INT64_MAX

struct job {
    struct remote *remote;
    struct scheduler_request request;
    uint64_t identity; /* for the breaker */
    nanos deadline, started;
    struct breaker_call call;
    struct fetch *fetch;
    TAILQ_ENTRY(job) link;
};

TAILQ_HEAD(jobs, job);

struct remote {
    struct scheduler scheduler;
    struct endpoint *endpoint;
    nanos timeout;
    size_t concurrency;
    nanos usual_duration; /* a moving average, of the calls that succeed */
    nanos last_success;
    struct breaker breaker;
    struct jobs queued, refreshes; /* each in the order of their deadlines */
    struct jobs active;
    unsigned since_refresh; /* calls started, up to CALLS_A_REFRESH */
    struct timer *timer;    /* for the heads of the queues */
};

static void pump(void *context);

/* Our own queue may have used up most of its time, which is no excuse once nothing succeeds. */
static bool was_rushed(const struct job *job, nanos now)
{
    const struct remote *remote = job->remote;
    return job->deadline - job->started < remote->timeout / 2 &&
           now - remote->last_success < remote->timeout / 4 + remote->usual_duration;
}

static enum breaker_result result_for_breaker(const struct job *job, enum scheduler_outcome outcome,
                                              nanos now)
{
    bool is_ranking = job->request.route == SCHEDULER_CLUSTERS;
    switch (outcome) {
    case SCHEDULER_OK:
        return BREAKER_SUCCEEDED;
    case SCHEDULER_REJECTED:
        return is_ranking ? BREAKER_REJECTED : BREAKER_SUCCEEDED;
    case SCHEDULER_UNAUTHORIZED:
    case SCHEDULER_UNREACHABLE:
        return is_ranking ? BREAKER_FAILED_ALL : BREAKER_FAILED;
    case SCHEDULER_TIMEOUT:
        return was_rushed(job, now) ? BREAKER_INCONCLUSIVE : BREAKER_FAILED;
    default:
        return BREAKER_FAILED;
    }
}

static void learn(struct remote *remote, const struct job *job, const struct judged_reply *judged)
{
    nanos now = clock_now();
    const struct failure *failure = &judged->reply.failure;
    bool was_closed = breaker_state(&remote->breaker) == BREAKER_CLOSED;
    breaker_end(&remote->breaker, job->call, result_for_breaker(job, judged->outcome, now), now);
    if (judged->is_overloaded) {
        breaker_pause(&remote->breaker, failure->retry_after, now);
    } else {
        breaker_pause_one(&remote->breaker, job->identity, failure->retry_after, now);
    }
    scheduler_count(&remote->scheduler, judged->outcome, failure, now - job->started);

    if (judged->outcome == SCHEDULER_OK) {
        remote->last_success = now;
        remote->usual_duration += (now - job->started - remote->usual_duration) / 4;
        log_debug("scheduler answered", LOG_NUMBER("seconds", clock_seconds(now - job->started)),
                  LOG_TEXT("request_id", job->request.trace->request_id));
    } else if (judged->outcome != SCHEDULER_REJECTED) {
        log_warn("scheduler call failed", LOG_TEXT("error", failure->message),
                 LOG_TEXT("request_id", job->request.trace->request_id));
    }
    if (was_closed && breaker_state(&remote->breaker) != BREAKER_CLOSED) {
        log_error("the scheduler is failing; only probes go to it until one succeeds");
    } else if (!was_closed && breaker_state(&remote->breaker) == BREAKER_CLOSED) {
        log_info("the scheduler has recovered");
    }
}

static void on_response(void *context, const struct fetch_response *response)
{
    struct job *job = context;
    struct remote *remote = job->remote;
    TAILQ_REMOVE(&remote->active, job, link);
    remote->scheduler.health.active--;

    struct judged_reply judged;
    reply_judge(&judged, job->request.route, response, endpoint_api_key(remote->endpoint));
    learn(remote, job, &judged);
    job->request.done(job->request.context, &judged.reply);
    reply_free(&judged);
    free(job);
    pump(remote);
}

static void start(struct remote *remote, struct job *job, nanos now)
{
    AUTO_BUF struct buf set = {0};
    struct slice body = job->request.body;
    if (body.len == 0) {
        buf_add_text(&set, "{\"candidates\":");
        ranking_json_write_candidates(&set, job->request.key);
        buf_add_char(&set, '}');
        body = buf_slice(&set);
    }
    job->started = now;
    job->call = breaker_begin(&remote->breaker, job->identity,
                              MAX(PROBE_WAIT_MIN, 2 * remote->usual_duration), now);
    job->fetch = endpoint_post(remote->endpoint, job->request.route, job->request.trace,
                               (struct fetch_request){.body = body,
                                                      .timeout = job->deadline - now,
                                                      .max_body = REPLY_SIZE_MAX,
                                                      .on_done = on_response,
                                                      .context = job});
    TAILQ_INSERT_TAIL(&remote->active, job, link);
    remote->scheduler.health.active++;
}

static void refuse(struct remote *remote, struct job *job, struct failure failure)
{
    remote->scheduler.health.held_back++;
    scheduler_fail(&job->request, failure);
    free(job);
}

static struct failure refusal(const struct remote *remote, enum breaker_advice advice, nanos wait)
{
    if (advice == BREAKER_REJECT) {
        return failure_of(FAILURE_INVALID, "the scheduler keeps finding this request invalid");
    }
    struct failure failure = failure_of(FAILURE_HELD_BACK, "holding back after a failure: %s",
                                        remote->scheduler.health.failure.message);
    failure.retry_after = MAX(wait, SECOND);
    return failure;
}

/*
 * A call with less time left than calls take would only load the scheduler, and under a steady
 * overload every call from the head of the queue would be one.
 */
static nanos last_useful_start(const struct remote *remote, const struct job *job)
{
    nanos needed = MAX(remote->usual_duration * 3 / 2, remote->timeout / 10);
    return job->deadline - MIN(needed, remote->timeout / 2);
}

/*
 * Starts or fails the jobs at the head of a queue, up to the first that has to wait. Returns when
 * to look at that one again.
 */
static nanos pump_queue(struct remote *remote, struct jobs *queue)
{
    struct scheduler_health *health = &remote->scheduler.health;
    for (struct job *job = TAILQ_FIRST(queue), *next = NULL; job != NULL; job = next) {
        next = TAILQ_NEXT(job, link);
        nanos now = clock_now();
        nanos until = 0;
        nanos last_start = last_useful_start(remote, job);
        enum breaker_advice advice = breaker_advise(&remote->breaker, job->identity, now, &until);
        bool is_refused = advice == BREAKER_REFUSE || advice == BREAKER_REJECT;
        bool must_wait = advice == BREAKER_WAIT || health->active >= remote->concurrency;
        if (!is_refused && must_wait && now < last_start) {
            return advice == BREAKER_WAIT ? MIN(until, last_start) : last_start;
        }
        TAILQ_REMOVE(queue, job, link);
        health->queued--;
        if (is_refused) {
            refuse(remote, job, refusal(remote, advice, until - now));
        } else if (now >= last_start) {
            refuse(remote, job,
                   failure_of(FAILURE_TIMEOUT, "the scheduler is too slow for the calls queued"));
        } else {
            remote->since_refresh =
                queue == &remote->refreshes ? 0 : MIN(remote->since_refresh + 1, CALLS_A_REFRESH);
            start(remote, job, now);
        }
    }
    return NO_WAIT;
}

static bool can_wait(const struct job *job)
{
    return job->request.can_wait != NULL && *job->request.can_wait;
}

/* A refresh that a caller has joined moves among the callers' jobs. */
static void promote_awaited(struct remote *remote)
{
    struct job *later = TAILQ_FIRST(&remote->queued);
    for (struct job *job = TAILQ_FIRST(&remote->refreshes), *next = NULL; job != NULL; job = next) {
        next = TAILQ_NEXT(job, link);
        if (can_wait(job)) {
            continue;
        }
        TAILQ_REMOVE(&remote->refreshes, job, link);
        while (later != NULL && later->deadline <= job->deadline) {
            later = TAILQ_NEXT(later, link);
        }
        if (later != NULL) {
            TAILQ_INSERT_BEFORE(later, job, link);
        } else {
            TAILQ_INSERT_TAIL(&remote->queued, job, link);
        }
    }
}

static void pump(void *context)
{
    struct remote *remote = context;
    promote_awaited(remote);
    bool refresh_is_due = remote->since_refresh == CALLS_A_REFRESH;
    nanos first = pump_queue(remote, refresh_is_due ? &remote->refreshes : &remote->queued);
    nanos second = pump_queue(remote, refresh_is_due ? &remote->queued : &remote->refreshes);
    nanos due = MIN(first, second);
    timer_stop(remote->timer);
    if (due != NO_WAIT) {
        timer_start(remote->timer, due - clock_now());
    }
    remote->scheduler.health.breaker = breaker_state(&remote->breaker);
}

static void ask(struct scheduler *scheduler, const struct scheduler_request *request)
{
    struct remote *remote = CONTAINER_OF(scheduler, struct remote, scheduler);
    struct slice content = request->body.len > 0 ? request->body : request->key;
    struct job *job = mem_alloc(sizeof *job);
    job->remote = remote;
    job->request = *request;
    /* The controllers route counts as one request, so its faults never shut out rankings. */
    job->identity =
        request->route == SCHEDULER_CLUSTERS ? hash_bytes(content.data, content.len) : 0;
    job->deadline = clock_now() + remote->timeout;
    struct jobs *queue = can_wait(job) ? &remote->refreshes : &remote->queued;
    TAILQ_INSERT_TAIL(queue, job, link);
    scheduler->health.queued++;
    pump(remote);
}

static void abandon(struct remote *remote, struct jobs *jobs)
{
    for (struct job *job = TAILQ_FIRST(jobs), *next = NULL; job != NULL; job = next) {
        next = TAILQ_NEXT(job, link);
        fetch_cancel(job->fetch);
        refuse(remote, job, failure_of(FAILURE_HELD_BACK, "the proxy is shutting down"));
    }
}

static void remote_free(struct scheduler *scheduler)
{
    struct remote *remote = CONTAINER_OF(scheduler, struct remote, scheduler);
    abandon(remote, &remote->active);
    abandon(remote, &remote->queued);
    abandon(remote, &remote->refreshes);
    timer_free(remote->timer);
    endpoint_free(remote->endpoint);
    free(remote);
}

struct scheduler *remote_new(uv_loop_t *loop, const struct remote_settings *settings,
                             struct error *error)
{
    struct endpoint *endpoint = endpoint_new(loop, &settings->endpoint, error);
    if (endpoint == NULL) {
        return NULL;
    }
    struct remote *remote = mem_alloc(sizeof *remote);
    remote->scheduler =
        (struct scheduler){.ask = ask, .free = remote_free, .health.kind = "remote"};
    remote->endpoint = endpoint;
    remote->timeout = settings->timeout;
    remote->concurrency = settings->concurrency;
    remote->breaker.random = random_from_system();
    TAILQ_INIT(&remote->queued);
    TAILQ_INIT(&remote->refreshes);
    TAILQ_INIT(&remote->active);
    remote->timer = timer_new(loop, pump, remote);
    return &remote->scheduler;
}
