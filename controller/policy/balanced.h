/*
 * Private: --policy balanced. It orders handles by the load that each one's cluster would reach if
 * that handle and those ahead of it were bound. A score is rewritten only to correct that order.
 * Pure.
 */
#ifndef POLICY_BALANCED_H
#define POLICY_BALANCED_H

#include "policy/load_model.h"

/* A handle in line. */
struct member {
    struct target *target;
    const struct handle *handle;
    const struct pass_pool *pool;
    uint64_t provider;
    struct score held; /* a score of ours that it may keep */
    bool is_ready;
    size_t were_within; /* of its pool's handles on its cluster, those not marked past a limit */
    struct load_forecast *forecast; /* its cluster is the fullest of the handle's */
};

/*
 * Fills in `score` and `reason` for the ranked handles of all pools, and their forecasts. Those of
 * pool `i` run from `starts[i]` to `starts[i + 1]`.
 */
void balanced_targets(struct pass *pass, const struct ranking_index *ranking,
                      struct target *targets, const size_t *starts);

/* Whether its cluster would be past a limit after so many claims. */
static inline bool member_is_past_limit(const struct member *member, size_t claims,
                                        double tolerance)
{
    /* One that is past stays so until it is well within, or jitter would keep moving it. */
    double margin = claims > member->were_within ? tolerance : 0;
    const struct load_forecast *forecast = member->forecast;
    return strain_overshoot(load_strain(forecast->cluster, forecast->claim, claims)) > -margin;
}

#endif
