/* `scorectl watch` and `clusters --watch`: follow a stream, across restarts of the proxy. */
#include "base/log.h"
#include "base/mem.h"
#include "base/random.h"
#include "io/loop.h"
#include "io/timer.h"
#include "job.h"

#define RETRY_FIRST (250 * MILLISECOND)
#define RETRY_MOST (5 * SECOND)

struct watch {
    const struct job *job;
    struct scoring_call *call;
    struct timer *retry;
    struct random random;
    unsigned failures;
    bool started; /* a result has been shown */
    int status;
};

static void stop(void *context)
{
    struct watch *watch = context;
    uv_stop(watch->job->loop);
}

static int print_result(const struct watch *watch, const struct scoring_result *result)
{
    if (watch->job->settings->output == OUTPUT_JSON) {
        return job_print_json(job_result_json(result), true);
    }
    struct buf text = {0};
    buf_printf(&text, "%s%s\n", watch->started ? "\n" : "", clock_format(clock_wall(), 0).text);
    (result->fleet != NULL ? format_fleet : format_ranking)(&text, result, watch->job->color);
    return job_print(&text);
}

/* A first failure is more likely a wrong setting than an outage, so it ends the command. */
static bool should_retry(const struct watch *watch, enum scoring_code code)
{
    return watch->started && (code == SCORING_UNAVAILABLE || code == SCORING_DEADLINE_EXCEEDED ||
                              code == SCORING_RESOURCE_EXHAUSTED);
}

static void on_result(void *context, const struct scoring_result *result)
{
    struct watch *watch = context;
    if (result->error.code == SCORING_OK) {
        watch->status = print_result(watch, result);
        watch->started = true;
        watch->failures = 0;
    } else if (should_retry(watch, result->error.code)) {
        log_warn("the watch broke; trying again", LOG_TEXT("error", result->error.message));
        timer_start(watch->retry,
                    random_backoff(&watch->random, ++watch->failures, RETRY_FIRST, RETRY_MOST));
    } else {
        watch->status = job_fail(watch->job, &result->error, NULL);
    }
    if (watch->status != EXIT_SUCCESS) {
        stop(watch);
    }
}

static void start(void *context)
{
    struct watch *watch = context;
    scoring_call_free(watch->call);
    const struct job *job = watch->job;
    AUTO_FREE struct scoring_candidate *set = job_candidates(job);
    watch->call = mem_check(
        job->argument_count > 0
            ? scoring_watch_rankings(job->client, set, job->argument_count, job->timeout_ms)
            : scoring_watch_clusters(job->client, job->timeout_ms));
    scoring_notify(watch->call, on_result, watch);
}

/* With no arguments, it follows the fleet. */
int command_watch(const struct job *job)
{
    struct watch watch = {.job = job, .random = random_from_system()};
    watch.retry = timer_new(job->loop, start, &watch);
    struct stop_signals *signals = stop_signals_new(job->loop, stop, &watch);
    start(&watch);
    uv_run(job->loop, UV_RUN_DEFAULT);
    scoring_call_free(watch.call);
    stop_signals_free(signals);
    timer_free(watch.retry);
    return watch.status;
}
