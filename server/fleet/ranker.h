/*
 * Holds the fleet's one ranking, and gets it again when it is due: from the figures with the
 * built-in scheduler, else from the remote one through the cache. Main thread only.
 */
#ifndef FLEET_RANKER_H
#define FLEET_RANKER_H

#include "broker/broker.h"
#include "figures/source.h"

/* Its owner sets the first five fields and leaves the rest zeroed. */
struct ranker {
    struct broker *broker;
    struct message_queue *queue; /* the main loop's */
    struct cache_settings settings;
    void (*changed)(void *context); /* `answer` or `failure` has changed */
    void *context;

    struct answer *answer;  /* or NULL. Read `original`: the table applies the drains. */
    struct failure failure; /* of the last attempt */
    struct pending_result *pending;

    struct buf key, asked; /* of the clusters; and of the last call, with the others */
    struct map others;     /* by name, until when to ask about each as well; of nanos */
    bool has_new_clusters; /* since the last call began, so the next is due at once */
    bool is_cached;        /* the cache had `answer` as fresh, so it says when that ends */
    nanos due;             /* otherwise, when to ask again */
};

/* Sets the clusters to rank. Those past CANDIDATES_MAX are left out. */
void ranker_set_clusters(struct ranker *ranker, const struct capacity *capacity,
                         const char *const *known, size_t known_count);
/* Adds a name to the rankings that are fetched until then, but makes none due. */
void ranker_also_ask(struct ranker *ranker, const char *cluster, nanos until);
/* Asks the remote scheduler if that is due, unless a call is `pending` already. */
void ranker_ask(struct ranker *ranker, nanos now);
/* Ranks the clusters that no outage puts in doubt. If that leaves none to score, it has failed. */
void ranker_rank(struct ranker *ranker, const struct figures *figures, nanos now);

bool ranker_is_stale(const struct ranker *ranker, nanos now);
/* Drops an answer that is past --stale-if-error. */
void ranker_expire(struct ranker *ranker, nanos now);
void ranker_free(struct ranker *ranker);

#endif
