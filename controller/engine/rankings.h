/*
 * One table, from each set of clusters that the last pass asked about to its ranking. A set is
 * asked about again at a resync, when the policy says that a change in the fleet outdates it, and
 * at each --poll-interval while the fleet has no current ranking. Everything here belongs to the
 * loop's thread.
 */
#ifndef ENGINE_RANKINGS_H
#define ENGINE_RANKINGS_H

#include "engine/fleet_watcher.h"
#include "policy/pass.h"

/* No callback runs inside a function of this header. */
struct rankings_options {
    uv_loop_t *loop;
    struct proxy_link *link;
    const struct engine_settings *settings;
    const struct policy_settings *policy;
    const struct fleet_state *fleet;
    struct answer_guard *guard;
    struct stats *stats;
    /* A pass may now decide otherwise. `is_last` if no other call is under way. May be NULL. */
    void (*on_change)(void *context, bool is_last);
    void *context;
};

struct rankings;

NEVER_NULL struct rankings *rankings_new(const struct rankings_options *options);
void rankings_free(struct rankings *rankings); /* NULL is fine */

/*
 * Decides a filled pass from the rankings at hand, which it may use until the loop runs again. The
 * sets that it lacks are asked about, and those that it did not use are dropped.
 */
void rankings_decide(struct rankings *rankings, struct pass *pass);
/* Logs that `count` pools of that pass have a `failure`, with the cause for one of them. */
void rankings_log_failure(const struct rankings *rankings, const struct pass_pool *pool,
                          size_t count);

/* Call after each update of the fleet. */
void rankings_follow_fleet(struct rankings *rankings, bool opened_or_closed_a_cluster);
/* Asks about every set again. Each is pending until that call ends. */
void rankings_resync(struct rankings *rankings);

/* For a command that must end: whether some set has no ranking yet, and may still get one. */
bool rankings_are_awaited(const struct rankings *rankings);
/* When the oldest ranking that scores rest on was last known to be right, by clock_now(); or 0. */
nanos rankings_oldest(const struct rankings *rankings);
void rankings_measure(const struct rankings *rankings, struct gauges *gauges);

#endif
