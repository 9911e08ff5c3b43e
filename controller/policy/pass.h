/*
 * One pass over some pools, from objects to decisions. The caller does the I/O in between:
 *
 *     struct pass pass = {.settings = settings, .resync = true, .fleet = view, .wall = now};
 *     pass_add_pool(&pass, pool, handles, count, &subjects);     for each pool
 *     while (pass_ask(&pass)) {
 *         for each of pass.questions: rank its clusters, and set its `ranking` or leave it NULL
 *     }
 *     pass_decide(&pass);
 *     for each of pass.pools, for each of its decisions: write it (patch.h)
 *     pass_free(&pass);
 *
 * A pass borrows the objects, subjects, view and rankings, which must outlive it. It is cheap, so a
 * caller whose objects change while it waits can start anew and answer from the rankings it has.
 * If policy_needs_every_pool, add every pool, and the handles that have none: the balanced policy
 * counts recent binds from the bound handles.
 */
#ifndef POLICY_PASS_H
#define POLICY_PASS_H

#include "policy/decide.h"

/* A set to rank, of 1 to CANDIDATES_MAX clusters. Pools with equal sets share one. */
struct question {
    struct clusters clusters;
    const struct ranking *ranking; /* the caller's to set; it may live in the pass's arena */
};

struct pass_pool {
    const struct pool *pool;    /* NULL for handles that have none */
    struct decision *decisions; /* one for each handle, in the order given */
    size_t count;
    struct clusters clusters; /* of the handles that need a ranking */
    /* After pass_decide: why it needed a ranking and has none; or NULL. */
    const char *failure;
    struct set_ranking *set; /* private */
};

struct pass {
    struct policy_settings settings;
    bool resync;             /* true for --once and plan as well */
    bool is_pending;         /* a question that has no ranking may still get one */
    struct fleet_view fleet; /* zeroed if the proxy gave none */
    nanos wall;              /* the time, by clock_wall() */
    struct arena arena;
    struct {
        struct pass_pool *items;
        size_t count, capacity;
    } pools;
    struct {
        struct question *items;
        size_t count, capacity;
    } questions; /* of the current round */
    struct {
        struct set_ranking **items;
        size_t count, capacity;
    } sets; /* private */
    unsigned round;
};

/* `handles` are all those whose spec.resourcePool names the pool; the array is not kept. */
void pass_add_pool(struct pass *pass, const struct pool *pool, const struct handle *const *handles,
                   size_t count, const struct map *subjects);

/*
 * Takes in the last round's rankings and fills `questions` with the next; false when there are no
 * more. There is a second round only for a set past CANDIDATES_MAX: its parts are asked about to
 * learn which clusters are excluded, and then the rest are ranked together.
 */
bool pass_ask(struct pass *pass);
void pass_decide(struct pass *pass);
void pass_free(struct pass *pass);

#define AUTO_PASS CLEANUP(pass_free)

#endif
