/* Runs the policy on the simulated pools, and applies its writes. */
#include "simulator/scorer.h"

#include "base/mem.h"
#include "policy/policy.h"
#include "simulator/refill.h"

/* Our controller's time from an event to its first write, and for each at the default rate. */
#define REACTION SECOND
#define WRITE_TIME (SECOND / 50)

/* What the proxy would say of the fleet. */
static struct fleet_view view_of(const struct world *world, struct arena *arena)
{
    const struct capacity *seen = &world->clusters.seen;
    struct fleet_view view = {.clusters = arena_array(arena, seen->count, sizeof *view.clusters),
                              .count = seen->count};
    view.scored_at = scenario_wall_time(world->scenario, world->clusters.moved_at);
    const char **names = arena_array(arena, seen->count, sizeof *names);
    AUTO_FREE struct projection *held =
        refill_rule(world) == REFILL_PLACE ? refill_loads(world, REFILL_PLACE, 0) : NULL;
    for (size_t i = 0; i < seen->count; i++) {
        view.clusters[i].name = names[i] = seen->clusters[i].name;
        view.clusters[i].is_closed = seen->clusters[i].exclusion != CAPACITY_ELIGIBLE;
        if (held != NULL) {
            memcpy(view.clusters[i].reserved, held[i].pending, sizeof held[i].pending);
        }
        if (world->strategy->knowledge != KNOWS_ONLY_SCORES) {
            view.clusters[i].figures = seen->clusters[i];
            view.clusters[i].figures.observed =
                scenario_wall_time(world->scenario, world->clusters.seen_at);
        }
    }
    struct ranking_rows rows =
        clusters_rank(&world->clusters, (struct clusters){names, seen->count}, arena).ranked;
    for (size_t i = 0; i < rows.count; i++) {
        struct cluster_view *cluster =
            &view.clusters[capacity_find(seen, rows.items[i].name) - seen->clusters];
        cluster->has_score = true;
        cluster->score = rows.items[i].score;
    }
    return view;
}

/* Returns when it lands. poolboy-scoring's pace is not known, so its writes take no time. */
static nanos queue_write(struct world *world, nanos now)
{
    if (world->strategy->kind != STRATEGY_WATCHING) {
        return now;
    }
    world->writer_free = MAX(world->writer_free, now + REACTION) + WRITE_TIME;
    return world->writer_free;
}

/* Does what the API server would with the decision's patches. Returns whether the score changed. */
static bool apply(struct world *world, const struct decision *decision, struct slot *slot,
                  nanos now)
{
    struct handle *handle = &slot->handle;
    if (decision->write_status) {
        queue_write(world, now);
        handle->record = decision->record;
        /* The decision's list dies with its pass, and can only name the handle's one cluster. */
        handle->record.clusters.items = &world->placements[slot->cluster].cluster;
    }
    if (decision->action != ACTION_PATCH) {
        return false;
    }
    slot->former_score = world_visible_score(slot, now);
    slot->write_lands = queue_write(world, now);
    handle->score = decision->score;
    handle->generation++;
    return true;
}

/* Its waiting handles come first, in the order of its slots. */
static void add_pool(struct pass *pass, const struct world_pool *pool)
{
    size_t waiting = pool->pool.min_available;
    size_t labs = policy_of(&pass->settings)->goes_by_fleet ? pool->labs.count : 0;
    const struct handle **handles = arena_array(&pass->arena, waiting + labs, sizeof *handles);
    for (size_t i = 0; i < waiting + labs; i++) {
        handles[i] = i < waiting ? &pool->slots[i].handle : &pool->labs.items[i - waiting].handle;
    }
    pass_add_pool(pass, pool->plan != NULL ? &pool->pool : NULL, handles, waiting + labs,
                  &(struct map){0});
}

struct scheduler {
    const struct world_clusters *clusters;
    struct arena *arena;
};

static struct set_answer rank(void *context, struct clusters set)
{
    const struct scheduler *scheduler = context;
    struct ranking *ranking = arena_alloc(scheduler->arena, sizeof *ranking);
    *ranking = clusters_rank(scheduler->clusters, set, scheduler->arena);
    return (struct set_answer){.ranking = ranking};
}

size_t world_score(struct world *world, bool resync, nanos now)
{
    if (!world->has_changed && !resync) {
        return 0;
    }
    world->has_changed = false;
    AUTO_PASS struct pass pass = {.settings = world->strategy->policy,
                                  .resync = resync,
                                  .wall = scenario_wall_time(world->scenario, now),
                                  .rank = rank};
    pass.context = &(struct scheduler){&world->clusters, &pass.arena};
    const struct world_pool *on_demand = &world->pools[world->scenario->pool_count];
    if (on_demand->pool.claim_size != NULL) {
        pass.settings.claim_size = on_demand->pool.claim_size;
    }
    for (const struct world_pool *pool = world->pools; pool <= on_demand; pool++) {
        add_pool(&pass, pool);
    }
    if (world->strategy->kind == STRATEGY_WATCHING) {
        pass.fleet = view_of(world, &pass.arena);
    }
    pass_decide(&pass);

    size_t changes = 0;
    for (size_t i = 0; i < world->scenario->pool_count; i++) {
        const struct pass_pool *pool = &pass.pools.items[i];
        for (size_t j = 0; j < pool->pool->min_available; j++) {
            changes += apply(world, &pool->decisions[j], &world->pools[i].slots[j], now) ? 1 : 0;
        }
    }
    return changes;
}
