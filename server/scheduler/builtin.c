#include "scheduler/builtin.h"

#include "base/mem.h"
#include "capacity/capacity_file.h"
#include "io/watched_file.h"
#include "ranking/ranking_json.h"

struct builtin {
    struct scheduler scheduler;
    struct watched_file *file;
    struct arena arena; /* holds `capacity` */
    struct capacity capacity;
    void (*changed)(void *context);
    void *context;
};

static bool load(void *context, const struct slice *texts, struct error *error)
{
    struct builtin *builtin = context;
    struct arena arena = {0};
    struct capacity capacity = {0};
    if (!capacity_parse(texts[0], &arena, &capacity, error)) {
        arena_free(&arena);
        return false;
    }
    arena_free(&builtin->arena);
    builtin->arena = arena;
    builtin->capacity = capacity;
    if (builtin->changed != NULL) {
        builtin->changed(builtin->context);
    }
    return true;
}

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
    struct ranking ranking =
        capacity_rank(&builtin->capacity, candidates.items, candidates.count, clock_wall(), &arena);
    AUTO_BUF struct buf json = {0};
    ranking_json_write(&json, &ranking);
    struct scheduler_reply reply = {.json = buf_slice(&json), .ranking = &ranking};
    scheduler_count(scheduler, SCHEDULER_OK, &reply.failure, clock_now() - started);
    request->done(request->context, &reply);
}

static void builtin_free(struct scheduler *scheduler)
{
    struct builtin *builtin = CONTAINER_OF(scheduler, struct builtin, scheduler);
    watched_file_free(builtin->file);
    arena_free(&builtin->arena);
    free(builtin);
}

struct scheduler *builtin_new(uv_loop_t *loop, const char *path, void (*changed)(void *context),
                              void *context, struct error *error)
{
    struct builtin *builtin = mem_alloc(sizeof *builtin);
    builtin->scheduler =
        (struct scheduler){.ask = ask, .free = builtin_free, .health.kind = "built-in"};
    struct watched_file_options file = {{path}, CAPACITY_FILE_MAX, load, builtin};
    builtin->file = watched_file_new(loop, &file, error);
    if (builtin->file == NULL) {
        error_wrap(error, "--capacity-file");
        builtin_free(&builtin->scheduler);
        return NULL;
    }
    builtin->changed = changed;
    builtin->context = context;
    return &builtin->scheduler;
}
