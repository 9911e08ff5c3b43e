/*
 * What the proxy says: its fleet (fleet_watcher.h), and a ranking for each set of clusters that the
 * last pass asked about. A set is asked about again at a resync, when the policy says that a change
 * in the fleet outdates it, and at each --poll-interval while the fleet has no current ranking.
 * Everything here belongs to the loop's thread.
 */
#ifndef ENGINE_RANKINGS_H
#define ENGINE_RANKINGS_H

#include "engine/fleet_watcher.h"
#include "policy/pass.h"

/* No callback runs inside a function of this header. */
struct rankings_listener {
    fleet_listener *on_fleet;
    /* A pass may now decide otherwise. `is_last` if no other call is under way. */
    void (*on_change)(void *context, bool is_last);
    void *context;
};

struct rankings;

/*
 * `handles` seed the guard (answer_guard.h). With a zeroed listener, for a single pass, the sets do
 * not follow the fleet, and any answer within the proxy's TTL will do.
 */
NEVER_NULL struct rankings *rankings_new(struct environment *env, const struct map *handles,
                                         struct rankings_listener listener);
void rankings_free(struct rankings *rankings); /* NULL is fine */

const struct fleet_state *rankings_fleet(const struct rankings *rankings);

/*
 * Decides a filled pass from the rankings at hand, which it may use until the loop runs again. The
 * sets that it lacks are asked about, and those that it did not use are dropped.
 */
void rankings_decide(struct rankings *rankings, struct pass *pass);
/* Logs that `count` pools of that pass have a `failure`, with the cause for one of them. */
void rankings_log_failure(const struct rankings *rankings, const struct pass_pool *pool,
                          size_t count);

/* Asks about every set again. Each is pending until that call ends. */
void rankings_resync(struct rankings *rankings);

/* For a command that must end: whether the fleet, or some set's first ranking, may still come. */
bool rankings_are_awaited(const struct rankings *rankings);
/* When the oldest ranking that scores rest on was last known to be right, by clock_now(); or 0. */
nanos rankings_oldest(const struct rankings *rankings);
void rankings_measure(const struct rankings *rankings, struct gauges *gauges);

#endif
