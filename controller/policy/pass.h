/*
 * One pass over the pools, from objects to decisions. It never waits:
 *
 *     struct pass pass = {.settings = settings, .fleet = view, .wall = now, .rank = look_up};
 *     pass_add_pool(&pass, pool, handles, count, &subjects);     for each pool
 *     pass_decide(&pass);
 *     for each of pass.pools, for each of its decisions: write it (patch.h)
 *     pass_free(&pass);
 *
 * A pass borrows the objects, subjects, view and rankings, which must outlive it. It is cheap, so a
 * caller that lacks a ranking fetches it and makes a new pass. Add the handles that have no pool
 * too, as a bound one adds load.
 */
#ifndef POLICY_PASS_H
#define POLICY_PASS_H

#include "policy/decision.h"
#include "policy/fleet_view.h"
#include "policy/settings.h"

/* What the caller has for a set of clusters. */
struct set_answer {
    const struct ranking *ranking; /* or NULL. It may live in the pass's arena. */
    bool is_pending;               /* an answer is on its way, and another pass will follow it */
    bool overrides_fleet;          /* see ranking_index */
};

struct set_ranking {
    struct clusters clusters;
    const struct ranking_index *index; /* NULL after a failure */
    const char *failure;
    bool is_pending;
};

struct pass_pool {
    const struct pool *pool;    /* NULL for handles that have none */
    struct decision *decisions; /* one for each handle, in the order given */
    size_t count;
    struct clusters clusters; /* of the handles that need a ranking */
    bool resync;              /* --min-change holds nothing back. It starts as the pass's. */
    /* After pass_decide: what it was scored by, and why it needed a ranking and has none. */
    struct set_ranking ranking;
    const char *failure;
};

struct pass {
    struct policy_settings settings;
    bool resync;             /* true for --once and plan as well */
    struct fleet_view fleet; /* zeroed if the proxy gave none */
    nanos wall;              /* the time, by clock_wall() */
    /* Gets sets of 1 to CANDIDATES_MAX clusters, and may get the same one again. */
    struct set_answer (*rank)(void *context, struct clusters set);
    void *context;
    struct arena arena;
    struct {
        struct pass_pool *items;
        size_t count, capacity;
    } pools;
};

/* `handles` are all those whose spec.resourcePool names the pool; the array is not kept. */
void pass_add_pool(struct pass *pass, const struct pool *pool, const struct handle *const *handles,
                   size_t count, const struct map *subjects);
size_t pass_handle_count(const struct pass *pass);
void pass_decide(struct pass *pass);
void pass_free(struct pass *pass);

#define AUTO_PASS CLEANUP(pass_free)

/* For the policies. */

/*
 * The parts of a set past CANDIDATES_MAX are asked about to learn which clusters are excluded, and
 * then the rest are ranked together.
 */
struct set_ranking pass_rank(struct pass *pass, struct clusters set);
/* Those of all its pools. */
struct clusters pass_clusters(struct pass *pass);

#endif
