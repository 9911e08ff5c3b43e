/*
 * Polls one Prometheus server, one query at a time. It rereads its credentials before each
 * poll, off the loop, so they may rotate. It belongs to the main loop's thread.
 */
#ifndef FIGURES_POLLER_H
#define FIGURES_POLLER_H

#include "figures/poll.h"
#include "io/fetch.h"

struct poller;

struct poll_outcome {
    const struct poll *poll; /* NULL if it failed */
    const char *failure;     /* why, if it did */
    int status;              /* of the last answer; 0 if none came */
    size_t queries;          /* how many were sent */
};

struct poller_options {
    uv_loop_t *loop;
    struct fetcher *fetcher;
    const struct prometheus_settings *settings; /* must outlive the poller */
    const char *capacity_path;                  /* relative paths start from its folder */
    /* Called after each poll. It must not free the poller. */
    void (*done)(void *context, const struct poll_outcome *outcome);
    void *context;
};

/* The first poll starts once the loop runs. Fails if the URL is not valid. */
MUST_CHECK struct poller *poller_new(const struct poller_options *options, struct error *error);
void poller_free(struct poller *poller); /* NULL is fine */

#endif
