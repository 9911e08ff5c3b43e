/* --policy exact: a handle gets its cluster's score, from one ranking of its pool's clusters. */
#include <math.h>

#include "base/mem.h"
#include "policy/policy.h"

/* Drops the noise of binary arithmetic, so that 73.69 less 5 is written as 68.69. */
static double tidy(double value)
{
    return fabs(value) < 1e9 ? round(value * 1e6) / 1e6 : value;
}

static void rank(struct pass *pass)
{
    if (pass->settings.scope == SCOPE_FLEET) {
        pass_rank_together(pass);
        return;
    }
    for (size_t i = 0; i < pass->pools.count; i++) {
        pass->pools.items[i].ranking = pass_rank(pass, pass->pools.items[i].clusters);
    }
}

static void score_target(struct target *target, double bias, double min_change)
{
    const struct handle *handle = target->decision->handle;
    double score = target->decision->row->score;
    target->score = bias != 0 ? tidy(score + bias) : score;
    bool is_ours = handle->score.present && score_equal(handle->score, handle->record.score);
    if (is_ours && target->score != handle->score.value &&
        fabs(tidy(target->score - handle->score.value)) < min_change) {
        target->score = handle->score.value;
        target->reason = REASON_SMALL_CHANGE;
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
    struct pool_decisions decisions = pass_decisions(pass, pool, pool->ranking.index);
    AUTO_FREE struct target *targets = mem_array(pool->count, sizeof *targets);
    size_t count = decide_targets(&decisions, targets);
    double bias = settings->pool_bias ? pool->pool->score.value : 0;
    double min_change = pool->resync && !pool->ranking.is_pending ? 0 : settings->min_change;
    for (size_t i = 0; i < count; i++) {
        score_target(&targets[i], bias, min_change);
        reaches_zero |= targets[i].score <= 0;
        /* It is decided now, so it no longer counts below as one that waits for a ranking. */
        targets[i].decision->reason = targets[i].reason;
    }
    for (size_t i = 0; i < pool->count; i++) {
        const struct decision *kept = &pool->decisions[i];
        reaches_zero |= decide_needs_ranking(kept) && kept->record.clusters.count > 0 &&
                        kept->score.present && kept->score.value <= 0;
    }
    decide_finish(&decisions, targets, count, reaches_zero);
    pool->failure = pool->clusters.count > 0 ? pool->ranking.failure : NULL;
}

static void score(struct pass *pass)
{
    bool reaches_zero = fleet_reaches_zero(&pass->fleet);
    for (size_t i = 0; i < pass->pools.count; i++) {
        if (pass->pools.items[i].pool != NULL) {
            score_pool(pass, &pass->pools.items[i], reaches_zero);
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
    .rank = rank,
    .score = score,
    .outdates = outdates,
};
