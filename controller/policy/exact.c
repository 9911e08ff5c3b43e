/* --policy exact: a handle gets its cluster's score, from one ranking of its pool's clusters. */
#include <math.h>

#include "policy/decide.h"
#include "policy/policy.h"

/* Drops the noise of binary arithmetic, so that 73.69 less 5 is written as 68.69. */
static double tidy(double value)
{
    return fabs(value) < 1e9 ? round(value * 1e6) / 1e6 : value;
}

static void score_handle(struct decision *decision, double bias, double min_change)
{
    struct score held = decision->handle->score;
    double score = bias != 0 ? tidy(decision->row->score + bias) : decision->row->score;
    bool is_ours = held.present && score_equal(held, decision->handle->record.score);
    if (is_ours && score != held.value && fabs(tidy(score - held.value)) < min_change) {
        decision->reason = REASON_SMALL_CHANGE;
    } else {
        decision->score = score_of(score);
    }
}

static bool fleet_reaches_zero(const struct fleet_view *fleet)
{
    bool reaches = false;
    for (size_t i = 0; i < fleet->count; i++) {
        reaches |= fleet->clusters[i].has_score && fleet->clusters[i].score <= 0;
    }
    return reaches;
}

static void score_pool(struct pass *pass, struct pass_pool *pool, bool reaches_zero)
{
    const struct policy_settings *settings = &pass->settings;
    double bias = settings->pool_bias ? pool->pool->score.value : 0;
    double min_change = pool->resync && !pool->ranking.is_pending ? 0 : settings->min_change;
    decide_standings(pass, pool);
    for (size_t i = 0; i < pool->count; i++) {
        struct decision *decision = &pool->decisions[i];
        if (decision_is_ranked(decision)) {
            score_handle(decision, bias, min_change);
        }
        bool is_kept = decide_needs_ranking(decision) && decision->record.clusters.count > 0;
        reaches_zero |= (is_kept || decision_is_ranked(decision)) && decision->score.present &&
                        decision->score.value <= 0;
    }
    decide_finish(pass, pool, reaches_zero);
    pool->failure = pool->clusters.count > 0 ? pool->ranking.failure : NULL;
}

static void decide(struct pass *pass)
{
    bool is_shared = pass->settings.scope == SCOPE_FLEET;
    struct set_ranking shared =
        pass_rank(pass, is_shared ? pass_clusters(pass) : (struct clusters){0});
    bool reaches_zero = fleet_reaches_zero(&pass->fleet);
    for (size_t i = 0; i < pass->pools.count; i++) {
        struct pass_pool *pool = &pass->pools.items[i];
        pool->ranking = is_shared ? shared : pass_rank(pass, pool->clusters);
        if (pool->pool != NULL) {
            score_pool(pass, pool, reaches_zero);
        }
    }
}

static bool outdates(const struct policy_settings *settings, const struct cluster_view *was,
                     const struct cluster_view *is)
{
    return was == NULL || was->is_closed != is->is_closed || was->has_score != is->has_score ||
           (was->score != is->score && fabs(tidy(was->score - is->score)) >= settings->min_change);
}

const struct policy exact_policy = {
    .name = "exact",
    .decide = decide,
    .outdates = outdates,
};
