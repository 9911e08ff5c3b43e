#include "scheduler/remote.h"

#include "base/hash.h"
#include "base/log.h"
#include "base/mem.h"
#include "io/timer.h"
#include "ranking/ranking_json.h"
#include "scheduler/call_queue.h"
#include "scheduler/reply.h"

/* Requests wait at least this long to learn how a probe went. */
#define PROBE_WAIT_MIN (250 * MILLISECOND)
#define REVIEW_INTERVAL (100 * MILLISECOND)
/* Limits on the queued calls that no caller waits for. They leave half of the cache's flights. */
#define BACKLOG_CALLS_MAX 2048
#define BACKLOG_BYTES_MAX (2 * MIB)
#define BACKLOG_WAIT_MAX (10 * MINUTE)

/* Each route has a breaker of its own, so that the faults of one never shut out the other. */
struct route_state {
    struct call_times times;
    size_t active, active_max;
    struct breaker breaker;
};

/* A request, from `ask` until its call ends. */
struct job {
    struct remote *remote;
    struct route_state *route;
    struct scheduler_request request; /* with no `done` once its caller has timed out */
    _Atomic nanos deadline;           /* of a forwarded request */
    uint64_t identity;                /* for the breaker */
    nanos asked, started;
    struct queued_call queued;
    struct breaker_call call;
    struct fetch *fetch;
    LIST_ENTRY(job) link; /* among the active */
};

struct remote {
    struct scheduler scheduler;
    struct endpoint endpoint;
    size_t concurrency;
    struct call_queue queue;
    LIST_HEAD(, job) active;
    struct timer *review_timer; /* runs while there are jobs */
    struct route_state routes[SCHEDULER_ROUTE_COUNT];
};

static void on_response(void *context, const struct fetch_response *response);

static struct job *job_of(struct queued_call *queued)
{
    return queued != NULL ? CONTAINER_OF(queued, struct job, queued) : NULL;
}

static struct job *first_queued(struct remote *remote)
{
    return job_of(TAILQ_FIRST(&remote->queue.calls));
}

static bool is_forwarded(const struct job *job)
{
    return job->queued.deadline == &job->deadline;
}

static void dequeue(struct remote *remote, struct job *job)
{
    TAILQ_REMOVE(&remote->queue.calls, &job->queued, link);
    remote->scheduler.health.queued--;
}

/* Fails a queued job, with no call made. */
static void hold_back(struct remote *remote, struct job *job, struct failure failure)
{
    dequeue(remote, job);
    remote->scheduler.health.held_back++;
    scheduler_fail(&job->request, failure);
    free(job);
}

/* False if the breaker refuses the queued job, which is then gone. It may also delay the job. */
static bool check_breaker(struct remote *remote, struct job *job, nanos now)
{
    nanos until = 0;
    enum breaker_advice advice = breaker_advise(&job->route->breaker, job->identity, now, &until);
    job->queued.not_before = advice == BREAKER_WAIT ? until : 0;
    if (advice == BREAKER_REJECT) {
        hold_back(remote, job,
                  failure_of(FAILURE_INVALID, "the scheduler keeps finding this request invalid"));
    } else if (advice == BREAKER_REFUSE) {
        struct failure failure = failure_of(FAILURE_HELD_BACK, "holding back after a failure: %s",
                                            remote->scheduler.health.failure.message);
        failure.retry_after = MAX(until - now, SECOND);
        hold_back(remote, job, failure);
    }
    return advice == BREAKER_CALL || advice == BREAKER_WAIT;
}

/* Each call gets the whole timeout, so that its wait in our queue is never the scheduler's fault.
 */
static void start(struct remote *remote, struct job *job, nanos now)
{
    struct route_state *route = job->route;
    AUTO_BUF struct buf set = {0};
    struct slice body = job->request.body;
    if (body.len == 0) {
        buf_add_text(&set, "{\"candidates\":");
        ranking_json_write_candidates(&set, job->request.key);
        buf_add_char(&set, '}');
        body = buf_slice(&set);
    }
    call_queue_note_start(&remote->queue, &job->queued, now);
    dequeue(remote, job);
    job->started = now;
    job->call = breaker_begin(&route->breaker, job->identity,
                              MAX(PROBE_WAIT_MIN, 2 * route->times.mean), now);
    job->fetch = endpoint_post(&remote->endpoint, job->request.route, job->request.trace,
                               (struct fetch_request){.body = body,
                                                      .timeout = route->times.timeout,
                                                      .max_body = REPLY_SIZE_MAX,
                                                      .on_done = on_response,
                                                      .context = job});
    LIST_INSERT_HEAD(&remote->active, job, link);
    route->active++;
    remote->scheduler.health.active++;
}

static struct failure queue_too_long(void)
{
    return failure_of(FAILURE_TIMEOUT, "the scheduler is too slow for the calls queued");
}

/* A forwarded request's answer is not cached, so it is of no use once its caller has gone. */
static bool is_useless(const struct job *job, nanos now)
{
    return is_forwarded(job) && !queued_call_is_in_time(&job->queued, now);
}

static void start_calls(struct remote *remote, nanos now)
{
    struct scheduler_health *health = &remote->scheduler.health;
    for (struct job *job; health->active < remote->concurrency &&
                          (job = job_of(call_queue_next(&remote->queue, now))) != NULL;) {
        if (is_useless(job, now)) {
            hold_back(remote, job, queue_too_long());
        } else if (job->route->active >= job->route->active_max) {
            job->queued.not_before = now + REVIEW_INTERVAL;
        } else if (check_breaker(remote, job, now) && job->queued.not_before == 0) {
            start(remote, job, now);
        }
    }
    struct job *oldest = first_queued(remote);
    health->queued_since = oldest != NULL ? oldest->asked : 0;
    health->breaker = breaker_state(&remote->routes[SCHEDULER_CLUSTERS].breaker);
}

/* Fails the queued jobs that the breaker refuses, or that are past a limit. */
static void prune_queue(struct remote *remote, nanos now)
{
    size_t calls = 0;
    size_t bytes = 0;
    for (struct job *job = first_queued(remote), *next = NULL; job != NULL; job = next) {
        next = job_of(TAILQ_NEXT(&job->queued, link));
        nanos unwanted_for = now - MAX(job->asked, *job->queued.deadline);
        bool is_backlog = now >= *job->queued.deadline;
        calls += is_backlog ? 1 : 0;
        bytes += is_backlog ? job->request.key.len : 0;
        if (is_useless(job, now) ||
            (is_backlog && (calls > BACKLOG_CALLS_MAX || bytes > BACKLOG_BYTES_MAX ||
                            unwanted_for > BACKLOG_WAIT_MAX))) {
            hold_back(remote, job, queue_too_long());
        } else {
            check_breaker(remote, job, now);
        }
    }
}

/* The caller of a forwarded request that started late gives up before the call does. */
static void time_out_callers(struct remote *remote, nanos now)
{
    static const struct trace no_trace = {0};
    for (struct job *job = LIST_FIRST(&remote->active); job != NULL; job = LIST_NEXT(job, link)) {
        if (is_forwarded(job) && job->request.done != NULL &&
            now >= job->deadline + SCHEDULER_TIMEOUT_GRACE) {
            scheduler_fail(&job->request, queue_too_long());
            job->request = (struct scheduler_request){job->request.route, .trace = &no_trace};
        }
    }
}

static void review(void *context)
{
    struct remote *remote = context;
    nanos now = clock_now();
    time_out_callers(remote, now);
    prune_queue(remote, now);
    start_calls(remote, now);
    if (remote->scheduler.health.active + remote->scheduler.health.queued == 0) {
        timer_stop(remote->review_timer);
    }
}

static enum breaker_result result_for_breaker(const struct job *job, enum scheduler_outcome outcome)
{
    switch (outcome) {
    case SCHEDULER_OK:
        return BREAKER_SUCCEEDED;
    case SCHEDULER_REJECTED:
        return job->request.route == SCHEDULER_CLUSTERS ? BREAKER_REJECTED : BREAKER_SUCCEEDED;
    case SCHEDULER_UNAUTHORIZED:
    case SCHEDULER_UNREACHABLE:
        return BREAKER_FAILED_ALL;
    default:
        return BREAKER_FAILED;
    }
}

static void update_breaker(const struct job *job, const struct checked_reply *checked, nanos now)
{
    struct breaker *breaker = &job->route->breaker;
    bool was_closed = breaker_state(breaker) == BREAKER_CLOSED;
    breaker_end(breaker, job->call, result_for_breaker(job, checked->outcome), now);
    if (checked->is_overloaded) {
        breaker_pause(breaker, checked->reply.failure.retry_after, now);
    } else {
        breaker_pause_one(breaker, job->identity, checked->reply.failure.retry_after, now);
    }
    struct log_field route = LOG_TEXT("route", scheduler_route_name(job->request.route));
    if (was_closed && breaker_state(breaker) != BREAKER_CLOSED) {
        log_error("the scheduler is failing; only probes go to it until one succeeds", route);
    } else if (!was_closed && breaker_state(breaker) == BREAKER_CLOSED) {
        log_info("the scheduler has recovered", route);
    }
}

/* The answer is still passed on as it is. The controller decides what to believe. */
static void note_absurd_score(struct remote *remote, const struct ranking *ranking)
{
    const struct ranking_row *row = ranking != NULL ? ranking_find_absurd(ranking) : NULL;
    if (row != NULL) {
        remote->scheduler.health.absurd_answers++;
        log_warn("the scheduler gave an absurd score", LOG_TEXT("cluster", row->name),
                 LOG_NUMBER("score", row->score));
    }
}

static void record_call(const struct job *job, const struct checked_reply *checked, nanos duration)
{
    const struct failure *failure = &checked->reply.failure;
    scheduler_count(&job->remote->scheduler, checked->outcome, failure, duration);
    if (checked->outcome == SCHEDULER_OK) {
        call_times_add(&job->route->times, duration);
        note_absurd_score(job->remote, checked->reply.ranking);
        log_debug("scheduler answered", LOG_NUMBER("seconds", clock_seconds(duration)),
                  LOG_TEXT("request_id", job->request.trace->request_id));
    } else if (checked->outcome != SCHEDULER_REJECTED) {
        log_warn("scheduler call failed", LOG_TEXT("error", failure->message),
                 LOG_TEXT("request_id", job->request.trace->request_id));
    }
}

static void on_response(void *context, const struct fetch_response *response)
{
    struct job *job = context;
    struct remote *remote = job->remote;
    nanos now = clock_now();
    LIST_REMOVE(job, link);
    job->route->active--;
    remote->scheduler.health.active--;

    struct checked_reply checked;
    reply_check(&checked, job->request.route, response, remote->endpoint.api_key);
    record_call(job, &checked, now - job->started);
    update_breaker(job, &checked, now);
    if (job->request.done != NULL) {
        job->request.done(job->request.context, &checked.reply);
    }
    /* Other jobs may have been delayed until this one's end. */
    if (job->call.is_probe || job->request.route == SCHEDULER_CONTROLLERS) {
        prune_queue(remote, now);
    }
    reply_free(&checked);
    free(job);
    start_calls(remote, clock_now());
}

static void ask(struct scheduler *scheduler, const struct scheduler_request *request)
{
    struct remote *remote = CONTAINER_OF(scheduler, struct remote, scheduler);
    struct slice content = request->body.len > 0 ? request->body : request->key;
    nanos now = clock_now();
    struct job *job = mem_alloc(sizeof *job);
    job->remote = remote;
    job->route = &remote->routes[request->route];
    job->request = *request;
    job->identity = hash_bytes(content.data, content.len);
    job->asked = now;
    job->deadline = now + job->route->times.timeout;
    job->queued = (struct queued_call){
        .times = &job->route->times,
        .deadline = request->deadline != NULL ? request->deadline : &job->deadline,
        .is_refresh = request->is_refresh,
    };
    TAILQ_INSERT_TAIL(&remote->queue.calls, &job->queued, link);
    scheduler->health.queued++;
    if (check_breaker(remote, job, now)) {
        start_calls(remote, now);
        if (!timer_is_running(remote->review_timer)) {
            timer_repeat(remote->review_timer, REVIEW_INTERVAL);
        }
    }
}

static void remote_free(struct scheduler *scheduler)
{
    struct remote *remote = CONTAINER_OF(scheduler, struct remote, scheduler);
    struct failure failure = failure_of(FAILURE_HELD_BACK, "the proxy is shutting down");
    for (struct job *job = LIST_FIRST(&remote->active), *next = NULL; job != NULL; job = next) {
        next = LIST_NEXT(job, link);
        fetch_cancel(job->fetch);
        if (job->request.done != NULL) {
            scheduler_fail(&job->request, failure);
        }
        free(job);
    }
    for (struct job *job = first_queued(remote), *next = NULL; job != NULL; job = next) {
        next = job_of(TAILQ_NEXT(&job->queued, link));
        hold_back(remote, job, failure);
    }
    timer_free(remote->review_timer);
    endpoint_close(&remote->endpoint);
    free(remote);
}

struct scheduler *remote_new(uv_loop_t *loop, const struct remote_settings *settings,
                             struct error *error)
{
    struct remote *remote = mem_alloc(sizeof *remote);
    remote->scheduler = (struct scheduler){
        .ask = ask, .free = remote_free, .timeout = settings->timeout, .health.kind = "remote"};
    remote->concurrency = settings->concurrency;

    struct route_state *clusters = &remote->routes[SCHEDULER_CLUSTERS];
    clusters->times.timeout = settings->timeout;
    clusters->active_max = settings->concurrency;
    clusters->breaker.random = random_from_system();
    /* Slow calls to the controllers route always leave a slot for rankings. */
    struct route_state *controllers = &remote->routes[SCHEDULER_CONTROLLERS];
    controllers->times.timeout = settings->controllers_timeout;
    controllers->active_max = MAX(settings->concurrency - 1, 1);
    controllers->breaker.random = random_from_system();

    TAILQ_INIT(&remote->queue.calls);
    remote->review_timer = timer_new(loop, review, remote);
    if (!endpoint_open(&remote->endpoint, loop, &settings->endpoint, error)) {
        remote_free(&remote->scheduler);
        return NULL;
    }
    return &remote->scheduler;
}
