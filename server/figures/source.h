/*
 * Keeps the clusters' figures current: it follows the capacity file, polls the Prometheus servers
 * that the file names, and announces each change. It belongs to the main loop's thread.
 */
#ifndef FIGURES_SOURCE_H
#define FIGURES_SOURCE_H

#include <uv.h>

#include "base/json.h"
#include "figures/join.h"

struct figures_source;

struct figures_options {
    const char *path;
    /* Called after each change, but never from inside figures_source_new. */
    void (*changed)(void *context);
    void *context;
};

/* Reads the file before it returns; Prometheus answers later. An error names the flag. */
MUST_CHECK struct figures_source *
figures_source_new(uv_loop_t *loop, const struct figures_options *options, struct error *error);
void figures_source_free(struct figures_source *source); /* NULL is fine */

/* What it points to stays as it is until `changed` is next called. */
NEVER_NULL const struct figures *figures_current(const struct figures_source *source);

/* What a later process needs to serve before its first poll. The caller owns it. */
NEVER_NULL cJSON *figures_source_export(const struct figures_source *source);
/* Takes what it can use of an export, which may be NULL or damaged. It calls `changed`. */
void figures_source_import(struct figures_source *source, const cJSON *stored);

#endif
