/*
 * Keeps the clusters' figures current: it follows the capacity file, polls the Prometheus servers
 * that the file names, and announces each new set of figures. It belongs to the main loop's thread.
 */
#ifndef FIGURES_SOURCE_H
#define FIGURES_SOURCE_H

#include <uv.h>

#include "base/error.h"
#include "capacity/capacity.h"

struct figures_source;

enum figures_change {
    FIGURES_FILE_LOADED, /* a changed file is in force */
    FIGURES_MEASURED,    /* Prometheus answered or failed, or figures passed their maxAge */
};

struct figures_health {
    const char *file_error;       /* why the file on disk was rejected; NULL if it is in force */
    const char *prometheus_error; /* a query that fails at present; or NULL */
    size_t servers;               /* how many Prometheus servers the file names */
    uint64_t queries_ok, queries_failed;
};

struct figures_options {
    const char *path;
    /* Called after each change, but never from inside figures_source_new. */
    void (*changed)(void *context, enum figures_change change);
    void *context;
};

/* Reads the file before it returns; Prometheus answers later. An error names the flag. */
MUST_CHECK struct figures_source *
figures_source_new(uv_loop_t *loop, const struct figures_options *options, struct error *error);
void figures_source_free(struct figures_source *source); /* NULL is fine */

/* Valid until the main loop runs on: use capacity_copy to keep it. */
const struct capacity *figures_current(const struct figures_source *source);
/* Its texts are valid until the main loop runs on. */
struct figures_health figures_health(const struct figures_source *source);

#endif
