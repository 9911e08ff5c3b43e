/*
 * Keeps the clusters' figures current: it follows the capacity file, polls the Prometheus servers
 * that the file names, and announces each change. It belongs to the main loop's thread.
 */
#ifndef FIGURES_SOURCE_H
#define FIGURES_SOURCE_H

#include <uv.h>

#include "base/json.h"
#include "load/capacity.h"

struct figures_source;

struct figures {
    struct capacity capacity;
    /*
     * Set while figures are missing because the hub is not answering; or with no hub, every server.
     * A ranking would then exclude good clusters: see figures_can_rank.
     */
    const char *outage;
    bool is_waiting; /* the outage is only a wait for the first answers, and ends within seconds */
    bool lacks_hub;  /* it has not answered yet, so an unknown name may be one of its clusters */
    /* From the start until a poll succeeds, stored figures serve, or two minutes pass. */
    bool is_blind;

    const char *problem; /* what is wrong with the file or Prometheus, for people; or NULL */
    bool is_file_rejected;
    size_t servers, failing_servers;
    size_t old_clusters; /* whose figures are missing, past maxAge or past CAPACITY_FIGURES_OLD */
    uint64_t queries_ok, queries_failed;
};

/* False if an outage leaves the cluster in doubt, so that no ranking may name it. */
bool figures_can_rank(const struct figures *figures, const char *cluster);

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

/* Sets the one function to call, before `changed`, each time that `is_waiting` ends; or NULL. */
void figures_on_wait_ended(struct figures_source *source, void (*ended)(void *context),
                           void *context);

#endif
