#include "scheduler/builtin.h"

#include "base/mem.h"
#include "ranking/candidate_set.h"

struct builtin {
    struct scheduler scheduler;
    const struct figures_source *source;
};

static void ask(struct scheduler *scheduler, const struct scheduler_request *request)
{
    struct builtin *builtin = CONTAINER_OF(scheduler, struct builtin, scheduler);
    if (request->route != SCHEDULER_CLUSTERS) {
        scheduler_fail(
            request, failure_of(FAILURE_UNSUPPORTED, "the built-in scheduler ranks clusters only"));
        return;
    }
    nanos started = clock_now();
    AUTO_ARENA struct arena arena = {0};
    struct candidates candidates = candidate_set_list(request->key, &arena);
    struct ranking ranking = capacity_rank(figures_current(builtin->source), candidates.items,
                                           candidates.count, clock_wall(), &arena);
    struct scheduler_reply reply = {.ranking = &ranking};
    scheduler_count(scheduler, SCHEDULER_OK, &reply.failure, clock_now() - started);
    request->done(request->context, &reply);
}

static void builtin_free(struct scheduler *scheduler)
{
    free(CONTAINER_OF(scheduler, struct builtin, scheduler));
}

struct scheduler *builtin_new(const struct figures_source *source)
{
    struct builtin *builtin = mem_alloc(sizeof *builtin);
    builtin->scheduler =
        (struct scheduler){.ask = ask, .free = builtin_free, .health.kind = "built-in"};
    builtin->source = source;
    return &builtin->scheduler;
}
