/*
 * Holds the last ranking of each set of clusters that a pass asked about, and keeps it current. It
 * asks the proxy again at each resync, and when WatchClusters shows a change in one of the set's
 * clusters. It polls the sets past --max-watches, and all sets while that stream has no current
 * ranking. Everything here belongs to the loop's thread.
 */
#ifndef ENGINE_RANKINGS_H
#define ENGINE_RANKINGS_H

#include "engine/fleet_watcher.h"
#include "policy/pass.h"

/* Stands for every pool, as a key and in the log, when one pass holds them all. */
#define ALL_POOLS "(all)"

/* No callback runs inside a function of this header. */
struct rankings_options {
    uv_loop_t *loop;
    struct proxy_link *link;
    const struct engine_settings *settings;
    const struct fleet_state *fleet;
    struct answer_guard *guard;
    struct stats *stats;
    double min_move;    /* of the fleet's scores, for a set to be asked about again */
    bool watch_unknown; /* see unknown_watch.h */
    /* This user of a set should make its pass again. It must not call this header. May be NULL. */
    void (*on_change)(void *context, const char *user);
    /* Follows the on_change calls of one batch. May be NULL. */
    void (*on_batch_done)(void *context);
    void *context;
};

struct rankings;

NEVER_NULL struct rankings *rankings_new(const struct rankings_options *options);
void rankings_free(struct rankings *rankings); /* NULL is fine */

/* How a pass's questions were answered. Valid until the loop runs again. */
struct ranking_status {
    bool is_pending;                     /* an answer is awaited, and on_change will follow */
    const struct scoring_error *failure; /* why some set has no ranking; or NULL */
};

/*
 * Answers a filled pass's questions from the rankings at hand, which the pass may use until the
 * loop runs again. From now on `user`, which is any name, uses just those sets. If the fleet's
 * ranking is stale, this also opens in `pass->fleet` the clusters that a later answer ranks.
 */
struct ranking_status rankings_answer(struct rankings *rankings, struct pass *pass,
                                      const char *user);
/* Why a pool of that pass has a `failure`. The code is SCORING_OK unless a call failed. */
struct scoring_error ranking_failure(struct ranking_status status, const struct pass_pool *pool);
/* Logs that `count` pools got no ranking, with why the one called `pool` did not. */
void rankings_log_failure(const struct rankings *rankings, const struct scoring_error *failure,
                          const char *pool, size_t count);

/* Call after each update of the fleet. */
void rankings_follow_fleet(struct rankings *rankings);
/* Asks again about the sets that do not follow the fleet, as at each --poll-interval. */
void rankings_poll(struct rankings *rankings);
/* Asks about every set again. Each is pending until that call ends. */
void rankings_resync(struct rankings *rankings);
/* The same, but no pass gets the present rankings meanwhile. */
void rankings_discard(struct rankings *rankings);

/* For a command that must end: whether some set has no ranking yet, and may still get one. */
bool rankings_are_awaited(const struct rankings *rankings);
/* When the oldest ranking that `user` uses was fetched, by clock_now(); 0 if it has none. */
nanos rankings_fetched_at(const struct rankings *rankings, const char *user);
void rankings_measure(const struct rankings *rankings, struct gauges *gauges);

#endif
