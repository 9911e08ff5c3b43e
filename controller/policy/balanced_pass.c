/* --policy balanced: what it asks the proxy, and how it takes a pass through balanced.h. */
#include "base/mem.h"
#include "policy/balanced.h"
#include "policy/policy.h"

/* It needs a ranking of its own only where the fleet's falls short. */
static void rank(struct pass *pass)
{
    for (size_t i = 0; i < pass->pools.count; i++) {
        if (!fleet_view_covers(&pass->fleet, pass->pools.items[i].clusters)) {
            pass_rank_together(pass);
            return;
        }
    }
    for (size_t i = 0; i < pass->pools.count; i++) {
        pass->pools.items[i].ranking = pass_rank(pass, (struct clusters){0});
    }
}

static void score(struct pass *pass)
{
    const struct pass_pool *first = pass->pools.items;
    const struct ranking_index *own = first->ranking.index;
    struct ranking_index index = fleet_view_ranking(&pass->fleet, own, &pass->arena);
    const struct ranking_index *ranking = index.count > 0 ? &index : own;
    AUTO_FREE struct target *targets = mem_array(pass_handle_count(pass), sizeof *targets);
    AUTO_FREE size_t *starts = mem_array(pass->pools.count + 1, sizeof *starts);
    for (size_t i = 0; i < pass->pools.count; i++) {
        struct pool_decisions decisions = pass_decisions(pass, &first[i], ranking);
        starts[i + 1] = starts[i] + decide_targets(&decisions, targets + starts[i]);
    }
    balanced_targets(pass, &index, targets, starts);
    for (size_t i = 0; i < pass->pools.count; i++) {
        struct pass_pool *pool = &pass->pools.items[i];
        struct pool_decisions decisions = pass_decisions(pass, pool, ranking);
        decide_finish(&decisions, targets + starts[i], starts[i + 1] - starts[i], false);
        pool->failure =
            fleet_view_covers(&pass->fleet, pool->clusters) ? NULL : pool->ranking.failure;
    }
}

/* The fleet's own ranking already shows the move. */
static bool outdates(const struct policy_settings *settings, const struct cluster_view *was,
                     const struct cluster_view *is)
{
    (void)settings, (void)was, (void)is;
    return false;
}

const struct policy balanced_policy = {
    .name = "balanced",
    .goes_by_fleet = true,
    .rank = rank,
    .score = score,
    .outdates = outdates,
};
