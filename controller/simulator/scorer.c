/* The simulated controller: the real policy and the built-in scheduler, with no I/O between. */
#include "simulator/world.h"

static const struct ranking *rank(const struct world *world, struct clusters clusters,
                                  struct arena *arena)
{
    struct candidate *candidates = arena_array(arena, clusters.count, sizeof *candidates);
    for (size_t i = 0; i < clusters.count; i++) {
        candidates[i].name = clusters.items[i];
    }
    struct ranking *ranking = arena_alloc(arena, sizeof *ranking);
    *ranking = capacity_rank(&world->seen, candidates, clusters.count, 0, arena);
    return ranking;
}

/* Does what the API server would with the decision's patches. Returns whether the score changed. */
static bool apply(const struct world *world, const struct decision *decision, struct slot *slot)
{
    struct handle *handle = &slot->handle;
    if (decision->write_status) {
        handle->record = decision->record;
        /* The decision's list dies with its pass, and can only name the handle's one cluster. */
        handle->record.clusters.items = &world->placements[slot->cluster].cluster;
    }
    if (decision->action != ACTION_PATCH) {
        return false;
    }
    handle->score = decision->score;
    handle->generation++;
    return true;
}

size_t world_score(struct world *world, bool resync)
{
    AUTO_PASS struct pass pass = {.settings = world->strategy->policy, .resync = resync};
    bool all = resync || world->ranking_changed;
    for (size_t i = 0; pass.settings.scope == SCOPE_FLEET && i < world->scenario->pool_count; i++) {
        all = all || world->pools[i].has_newcomer;
    }
    for (size_t i = 0; i < world->scenario->pool_count; i++) {
        struct world_pool *pool = &world->pools[i];
        if (all || pool->has_newcomer) {
            pass_add_pool(&pass, &pool->plan->pool, pool->handles, pool->plan->pool.min_available,
                          &(struct map){0});
        }
        pool->has_newcomer = false;
    }
    world->ranking_changed = false;

    while (pass_ask(&pass)) {
        for (size_t i = 0; i < pass.questions.count; i++) {
            struct question *question = &pass.questions.items[i];
            question->ranking = rank(world, question->clusters, &pass.arena);
        }
    }
    pass_decide(&pass);

    size_t changes = 0;
    for (size_t i = 0; i < pass.pools.count; i++) {
        const struct pass_pool *decided = &pass.pools.items[i];
        const struct scenario_pool *plan = CONTAINER_OF(decided->pool, struct scenario_pool, pool);
        struct slot *slots = world->pools[plan - world->scenario->pools].slots;
        for (size_t j = 0; j < decided->count; j++) {
            changes += apply(world, &decided->decisions[j], &slots[j]) ? 1 : 0;
        }
    }
    return changes;
}
