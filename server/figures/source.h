/*
 * Keeps the clusters' figures current: it follows the capacity file, polls the Prometheus servers
 * that the file names, and announces each change. It belongs to the main loop's thread.
 */
#ifndef FIGURES_SOURCE_H
#define FIGURES_SOURCE_H

#include <uv.h>

#include "base/error.h"
#include "capacity/capacity.h"

/* Figures written in the file never expire, but past this age they are reported as old. */
#define FIGURES_FILE_OLD (24 * HOUR)

struct figures_source;

struct figures {
    struct capacity capacity;
    /*
     * Set while figures are missing because Prometheus as a whole is not answering. A ranking would
     * then exclude good clusters, so none may be made.
     */
    const char *outage;
    bool is_waiting; /* the outage is only a wait for the first answers, and ends within seconds */

    const char *problem; /* all that an operator should know of, for people; or NULL */
    bool is_file_rejected;
    size_t servers, failing_servers;
    size_t old_clusters; /* whose figures are missing, past maxAge or past FIGURES_FILE_OLD */
    uint64_t queries_ok, queries_failed;
};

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

/* Sets the one function to call, before `changed`, each time that `is_waiting` ends; or NULL. */
void figures_on_wait_ended(struct figures_source *source, void (*ended)(void *context),
                           void *context);

#endif
