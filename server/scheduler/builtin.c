#include "scheduler/builtin.h"

#include "base/mem.h"
#include "ranking/candidate_set.h"

struct builtin {
    struct scheduler scheduler;
    struct figures_source *source;
    /* Requests that wait for Prometheus's first answer. */
    struct {
        struct scheduler_request *items;
        size_t count, capacity;
    } waiting;
};

static bool can_rank(const struct figures *figures, struct slice set_key)
{
    for (struct candidate candidate; candidate_set_next(&set_key, &candidate);) {
        if (!figures_can_rank(figures, candidate.name)) {
            return false;
        }
    }
    return true;
}

static void answer(struct builtin *builtin, const struct scheduler_request *request)
{
    const struct figures *figures = figures_current(builtin->source);
    if (!can_rank(figures, request->key)) {
        struct failure failure =
            failure_of(FAILURE_SCHEDULER, "no figures to rank from: %s", figures->outage);
        scheduler_count(&builtin->scheduler, SCHEDULER_UNREACHABLE, &failure, 0);
        scheduler_fail(request, failure);
        return;
    }
    nanos started = clock_now();
    AUTO_ARENA struct arena arena = {0};
    struct candidates candidates = candidate_set_list(request->key, &arena);
    struct ranking ranking =
        capacity_rank(&figures->capacity, candidates.items, candidates.count, clock_wall(), &arena);
    struct scheduler_reply reply = {.ranking = &ranking};
    scheduler_count(&builtin->scheduler, SCHEDULER_OK, &reply.failure, clock_now() - started);
    request->done(request->context, &reply);
}

static void answer_waiting(struct builtin *builtin)
{
    for (size_t i = 0; i < builtin->waiting.count; i++) {
        answer(builtin, &builtin->waiting.items[i]);
    }
    builtin->waiting.count = 0;
}

static void ask(struct scheduler *scheduler, const struct scheduler_request *request)
{
    struct builtin *builtin = CONTAINER_OF(scheduler, struct builtin, scheduler);
    if (request->route != SCHEDULER_CLUSTERS) {
        scheduler_fail(
            request, failure_of(FAILURE_UNSUPPORTED, "the built-in scheduler ranks clusters only"));
    } else if (figures_current(builtin->source)->is_waiting) {
        *ARRAY_PUSH(&builtin->waiting) = *request;
    } else {
        answer(builtin, request);
    }
}

static void builtin_free(struct scheduler *scheduler)
{
    struct builtin *builtin = CONTAINER_OF(scheduler, struct builtin, scheduler);
    answer_waiting(builtin);
    free(builtin->waiting.items);
    free(builtin);
}

struct scheduler *builtin_new(struct figures_source *source)
{
    struct builtin *builtin = mem_alloc(sizeof *builtin);
    builtin->scheduler =
        (struct scheduler){.ask = ask, .free = builtin_free, .health.kind = "built-in"};
    builtin->source = source;
    return &builtin->scheduler;
}

void builtin_figures_changed(struct scheduler *scheduler)
{
    struct builtin *builtin = CONTAINER_OF(scheduler, struct builtin, scheduler);
    if (!figures_current(builtin->source)->is_waiting) {
        answer_waiting(builtin);
    }
}
