/*
 * Polls one Prometheus server, one query at a time. It rereads the token and the CA before each
 * poll, off the loop, so both may rotate. It belongs to the main loop's thread.
 */
#ifndef FIGURES_POLLER_H
#define FIGURES_POLLER_H

#include "figures/poll.h"
#include "io/fetch.h"

struct poller;

struct poller_options {
    uv_loop_t *loop;
    struct fetcher *fetcher;
    const struct prometheus_settings *settings; /* must outlive the poller */
    const char *folder;                         /* that relative paths start from */
    /*
     * Called after each poll, with either the poll or why it failed. `queries` is how many were
     * sent. It must not free the poller.
     */
    void (*done)(void *context, const struct poll *poll, const char *failure, size_t queries);
    void *context;
};

/* The first poll starts once the loop runs. Fails if the URL is not valid. */
MUST_CHECK struct poller *poller_new(const struct poller_options *options, struct error *error);
void poller_free(struct poller *poller); /* NULL is fine */

#endif
