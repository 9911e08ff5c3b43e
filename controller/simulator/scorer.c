/* Runs the policy on the simulated pools, and applies its writes. */
#include "simulator/scorer.h"

#include "policy/policy.h"

/* Our controller's time from an event to its first write, and for each at the default rate. */
#define REACTION SECOND
#define WRITE_TIME (SECOND / 50)

/* The policy takes a time of 0 for none, and the warm-up comes before the scenario's time 0. */
static nanos wall_time(const struct world *world, nanos now)
{
    return now + world->scenario->warm_up + SECOND;
}

/* What the proxy would say of the fleet. */
static struct fleet_view view_of(const struct world *world, struct arena *arena)
{
    const struct capacity *seen = &world->clusters.seen;
    struct fleet_view view = {arena_array(arena, seen->count, sizeof *view.clusters), seen->count};
    const char **names = arena_array(arena, seen->count, sizeof *names);
    for (size_t i = 0; i < seen->count; i++) {
        view.clusters[i].name = names[i] = seen->clusters[i].name;
        view.clusters[i].is_closed = seen->clusters[i].exclusion != CAPACITY_ELIGIBLE;
        if (world->strategy->knowledge != KNOWS_ONLY_SCORES) {
            view.clusters[i].figures = seen->clusters[i];
            view.clusters[i].figures.observed = wall_time(world, world->clusters.seen_at);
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
    for (size_t i = 0; i < world->refiller.holds.count; i++) {
        const struct hold *hold = &world->refiller.holds.items[i];
        const struct capacity_cluster *cluster = &seen->clusters[hold->cluster];
        for (size_t j = 0; hold->end > world->clusters.seen_at && j < cluster->resource_count;
             j++) {
            view.clusters[hold->cluster].reserved[j] +=
                work_size_amount(hold->demand->size, cluster->resources[j].name);
        }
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

static void add_bound_handles(const struct world *world, struct pass *pass)
{
    for (size_t i = 0; i < world->binds.count; i++) {
        const struct bound_claim *bind = &world->binds.items[i];
        struct handle *handle = arena_alloc(&pass->arena, sizeof *handle);
        handle->bound = true;
        handle->bound_at = wall_time(world, bind->claim.start);
        handle->cached = (struct placements){&world->placements[bind->claim.cluster], 1};
        pass_add_pool(pass, &bind->pool->pool, (const struct handle *[]){handle}, 1,
                      &(struct map){0});
    }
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
    bool goes_by_fleet = policy_of(&world->strategy->policy)->goes_by_fleet;
    /* New figures show more of the recent binds. Scores alone come only when they change. */
    bool has_binds = world->binds.count > 0 && world->strategy->knowledge != KNOWS_ONLY_SCORES;
    if (!world->has_changed && !resync && !(goes_by_fleet && has_binds)) {
        return 0;
    }
    world->has_changed = false;
    AUTO_PASS struct pass pass = {.settings = world->strategy->policy,
                                  .resync = resync,
                                  .wall = wall_time(world, now),
                                  .rank = rank};
    pass.context = &(struct scheduler){&world->clusters, &pass.arena};
    for (size_t i = 0; i < world->scenario->pool_count; i++) {
        struct world_pool *pool = &world->pools[i];
        pass_add_pool(&pass, &pool->pool, pool->handles, pool->pool.min_available,
                      &(struct map){0});
    }
    if (world->strategy->kind == STRATEGY_WATCHING) {
        pass.fleet = view_of(world, &pass.arena);
    }
    if (goes_by_fleet) {
        add_bound_handles(world, &pass);
    }
    pass_decide(&pass);

    size_t changes = 0;
    for (size_t i = 0; i < world->scenario->pool_count; i++) {
        const struct pass_pool *pool = &pass.pools.items[i];
        for (size_t j = 0; j < pool->count; j++) {
            changes += apply(world, &pool->decisions[j], &world->pools[i].slots[j], now) ? 1 : 0;
        }
    }
    return changes;
}
