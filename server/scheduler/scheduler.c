#include "scheduler/scheduler.h"

#include "base/mem.h"

static const double duration_bounds[] = {0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1,
                                         0.25,  0.5,    1,     2.5,  5,     10};

const struct metric scheduler_duration_metric = {
    "scoring_proxy_scheduler_duration_seconds", METRIC_HISTOGRAM,
    "How long calls to the scheduler took.", duration_bounds, ARRAY_LEN(duration_bounds)};

const char *scheduler_route_name(enum scheduler_route route)
{
    return route == SCHEDULER_CLUSTERS ? "clusters" : "controllers";
}

void scheduler_count(struct scheduler *scheduler, enum scheduler_outcome outcome,
                     const struct failure *failure, nanos duration)
{
    struct scheduler_health *health = &scheduler->health;
    health->calls[outcome]++;
    histogram_observe(&health->duration, &scheduler_duration_metric, clock_seconds(duration));
    if (outcome == SCHEDULER_OK) {
        health->consecutive_failures = 0;
        health->last_success = clock_wall();
    } else if (outcome != SCHEDULER_REJECTED) {
        health->consecutive_failures++;
        health->last_failure = clock_wall();
        health->failure = *failure;
    }
}

void scheduler_fail(const struct scheduler_request *request, struct failure failure)
{
    request->done(request->context, &(struct scheduler_reply){.failure = failure});
}

static void ask_none(struct scheduler *scheduler, const struct scheduler_request *request)
{
    scheduler->health.held_back++;
    scheduler_fail(request, failure_of(FAILURE_UNSUPPORTED,
                                       "this proxy has no scheduler: it was started with neither "
                                       "--scheduler-url nor --capacity-file"));
}

static void free_none(struct scheduler *scheduler)
{
    free(scheduler);
}

struct scheduler *scheduler_none(void)
{
    struct scheduler *scheduler = mem_alloc(sizeof *scheduler);
    *scheduler = (struct scheduler){.ask = ask_none, .free = free_none, .health.kind = "none"};
    return scheduler;
}
