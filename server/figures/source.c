#include "figures/source.h"

#include <sys/stat.h>

#include "base/mem.h"
#include "capacity/capacity_file.h"
#include "io/watched_file.h"

struct figures_source {
    struct figures_options options;
    struct watched_file *file;
    struct arena arena; /* holds `capacity` */
    struct capacity capacity;
};

static nanos modified_at(const char *path)
{
    struct stat status;
    nanos wall = clock_wall();
    return stat(path, &status) == 0 ? MIN(status.st_mtim.tv_sec, wall / SECOND) * SECOND : wall;
}

static bool load(void *context, const struct slice *texts, struct error *error)
{
    struct figures_source *source = context;
    struct arena arena = {0};
    struct capacity capacity = {0};
    if (!capacity_parse(texts[0], &arena, &capacity, error)) {
        arena_free(&arena);
        return false;
    }
    nanos modified = modified_at(source->options.path);
    for (size_t i = 0; i < capacity.count; i++) {
        capacity.clusters[i].observed = modified;
    }
    arena_free(&source->arena);
    source->arena = arena;
    source->capacity = capacity;
    if (source->file != NULL) {
        source->options.changed(source->options.context, FIGURES_FILE_LOADED);
    }
    return true;
}

struct figures_source *figures_source_new(uv_loop_t *loop, const struct figures_options *options,
                                          struct error *error)
{
    struct figures_source *source = mem_alloc(sizeof *source);
    source->options = *options;
    struct watched_file_options file = {
        .paths = {options->path}, .limit = CAPACITY_FILE_MAX, .load = load, .context = source};
    source->file = watched_file_new(loop, &file, error);
    if (source->file == NULL) {
        error_wrap(error, "--capacity-file");
        figures_source_free(source);
        return NULL;
    }
    return source;
}

void figures_source_free(struct figures_source *source)
{
    if (source != NULL) {
        watched_file_free(source->file);
        arena_free(&source->arena);
        free(source);
    }
}

const struct capacity *figures_current(const struct figures_source *source)
{
    return &source->capacity;
}

struct figures_health figures_health(const struct figures_source *source)
{
    (void)source;
    return (struct figures_health){0};
}
