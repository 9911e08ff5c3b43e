/*
 * Private: looks after what a pool holds. Pure.
 *
 * Refills land on any cluster, so a pool that always gives out its best handle fills up with its
 * worst, and the next class gets those. So once a pool is seen to be in use, its next claim goes to
 * the cluster that would be fullest if the whole pool were claimed, among those that can take it:
 *
 * - one that stays below the fullest cluster, or
 * - one that runs fewer labs than it would with no scores.
 *
 * A cluster that is past a limit takes it only while the pool holds more than an even share there:
 * those handles are bound in the end, and better one at a time than by a class.
 *
 * Only that one handle is promoted. A class soon uses up both allowances, and gets the rest in
 * order of load.
 */
#ifndef POLICY_UPKEEP_H
#define POLICY_UPKEEP_H

#include "policy/load_model.h"

/* A handle in line. */
struct member {
    struct decision *decision;
    const struct handle *handle;
    const struct pass_pool *pool;
    uint64_t provider;
    struct score held; /* a score of ours that it may keep */
    bool is_ready;
    size_t were_within; /* of its pool's handles on its cluster, those not marked past a limit */
    struct load_forecast *forecast; /* its cluster is the fullest of the handle's */
};

/* Whether its cluster would be past a limit after so many claims. */
static inline bool member_is_past_limit(const struct member *member, size_t claims,
                                        double tolerance)
{
    /* One that is past stays so until it is well within, or jitter would keep moving it. */
    double margin = claims > member->were_within ? tolerance : 0;
    const struct load_forecast *forecast = member->forecast;
    return strain_overshoot(load_strain(forecast->cluster, forecast->claim, claims)) > -margin;
}

struct upkeep;

NEVER_NULL struct upkeep *upkeep_new(const struct pass *pass, const struct load_model *model,
                                     struct arena *arena);

/*
 * Gives each of one pool's members its serial number, and may promote one. They are sorted by
 * cluster, and then in the order that Poolboy takes them.
 */
void upkeep_pool(struct upkeep *upkeep, struct member *members, size_t count);

#endif
