/*
 * Takes a filled pass to its decisions, by putting its questions to the proxy in batches.
 * Everything here belongs to the loop's thread.
 */
#ifndef ENGINE_RANKER_H
#define ENGINE_RANKER_H

#include "engine/stats.h"
#include "policy/pass.h"
#include "proxy_link/proxy_link.h"

struct ranker_options {
    uv_loop_t *loop;
    struct proxy_link *link;
    nanos timeout;       /* for each batch */
    struct stats *stats; /* or NULL */
    /* The pass is decided. Called once, never from inside ranker_new; it may free the ranker. */
    void (*on_done)(void *context);
    void *context;
};

struct ranker;

/* `pass` must outlive the ranker. */
NEVER_NULL struct ranker *ranker_new(const struct ranker_options *options, struct pass *pass);
void ranker_free(struct ranker *ranker); /* NULL is fine */

/* The sets_digest of the ranking that the pass got for exactly this set; 0 if it got none. */
uint64_t ranker_digest(const struct ranker *ranker, struct clusters clusters);
/* Logs that `count` pools got no ranking, with why one of them did not. */
void ranker_log_failure(const struct ranker *ranker, const struct pass_pool *pool, size_t count);

#endif
