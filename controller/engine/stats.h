/* The controller's metrics. It does no I/O. Zeroed is ready. */
#ifndef ENGINE_STATS_H
#define ENGINE_STATS_H

#include "base/map.h"
#include "base/metrics.h"
#include "model/model.h"

/*
 * Tenant clusters come and go without end, each with a new name. So only a cluster that the
 * scheduler has ranked gets a label of its own, and only so many do.
 */
#define STATS_CLUSTERS_MAX 256

enum reconcile_result {
    RECONCILE_SUCCESS,
    RECONCILE_SKIPPED,
    RECONCILE_ERROR,
    RECONCILE_RESULTS
};
enum call_result {
    CALL_SUCCESS,
    CALL_CONFLICT,
    CALL_THROTTLED,
    CALL_ERROR,
    CALL_RESULTS
};

enum answer_trust {
    ANSWER_TRUSTED,
    ANSWER_UNCONFIRMED,
    ANSWER_ABSURD,
    ANSWER_TRUSTS
};

struct cluster_stats {
    uint64_t patches;
    uint64_t scored_binds, unscored_binds;
};

struct stats {
    uint64_t reconciles[RECONCILE_RESULTS];
    uint64_t api_writes[CALL_RESULTS];
    uint64_t answers[ANSWER_TRUSTS];
    uint64_t reports[2]; /* accepted, and failed */
    uint64_t consecutive_failures, drained_binds;
    struct histogram proxy_seconds, bound_scores;
    struct map clusters;
    struct cluster_stats other, none;
};

/* The load that claiming all of a pool would bring a cluster to, as a share of its limit. */
struct exposure {
    const char *pool, *cluster;
    double share;
};

struct exposures {
    struct exposure *items;
    size_t count, capacity;
};

/* What is true at the moment of a scrape. */
struct gauges {
    const char *cluster_domain; /* or NULL */
    bool leader, api_up;
    size_t pending_writes, failing_handles, watched_sets, polled_sets, malformed;
    /* By clock_now(). The last two are 0 for none. */
    nanos now, oldest_due, oldest_ranking;
    struct map handles_scored; /* a pool's name to a size_t; the caller's to free */
    struct exposures exposures;
};

/* The earlier of two times, where 0 stands for none. */
static inline nanos earliest(nanos a, nanos b)
{
    return a == 0 || (b != 0 && b < a) ? b : a;
}

void stats_free(struct stats *stats);

void stats_proxy_call(struct stats *stats, nanos duration, bool answered);
void stats_cluster_ranked(struct stats *stats, const char *cluster);
void stats_score_patch(struct stats *stats, const char *cluster); /* NULL if no cluster decided */
void stats_bind(struct stats *stats, struct clusters clusters, struct score score);

void stats_write(struct buf *out, const struct stats *stats, const struct gauges *gauges);

#endif
