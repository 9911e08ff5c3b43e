/*
 * Runs the policy on the simulated pools, and applies its writes. For speed, it skips a pass that
 * could change nothing: under the linear formula, an exact score moves by no more than the gap
 * between two clusters' loads does.
 */
#include "simulator/scorer.h"

#include <math.h>

/* Scores have two decimals, at each end of a move. */
#define ROUNDING 0.02
/* Our controller's time from an event to its first write, and for each at the default rate. */
#define REACTION SECOND
#define WRITE_TIME (SECOND / 50)

/* The policy takes a time of 0 for none, and the warm-up comes before the scenario's time 0. */
static nanos wall_time(const struct world *world, nanos now)
{
    return now + world->scenario->warm_up + SECOND;
}

/* Every cluster, or only those that have a handle. */
static struct clusters fleet_clusters(const struct world *world, bool all, struct arena *arena)
{
    const struct capacity *seen = &world->clusters.seen;
    const char **names = arena_array(arena, seen->count, sizeof *names);
    size_t count = 0;
    for (size_t i = 0; i < seen->count; i++) {
        if (all || world->handle_counts[i] > 0) {
            names[count++] = seen->clusters[i].name;
        }
    }
    return (struct clusters){names, count};
}

/* What the proxy would say of the fleet. */
static struct fleet_view view_of(const struct world *world, struct arena *arena)
{
    const struct capacity *seen = &world->clusters.seen;
    struct fleet_view view = {arena_array(arena, seen->count, sizeof *view.clusters), seen->count};
    for (size_t i = 0; i < seen->count; i++) {
        view.clusters[i].name = seen->clusters[i].name;
        view.clusters[i].is_closed = seen->clusters[i].exclusion != CAPACITY_ELIGIBLE;
        if (world->strategy->knowledge != KNOWS_ONLY_SCORES) {
            view.clusters[i].figures = seen->clusters[i];
            view.clusters[i].figures.observed = wall_time(world, world->clusters.seen_at);
        }
    }
    struct ranking_rows rows =
        clusters_rank(&world->clusters, fleet_clusters(world, true, arena), arena).ranked;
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

static bool may_change(const struct world *world, const struct world_pool *pool,
                       const double *loads)
{
    double rise = 0;
    double fall = 0;
    for (size_t i = 0; i < world->clusters.seen.count; i++) {
        rise = MAX(rise, loads[i] - pool->scored_loads[i]);
        fall = MAX(fall, pool->scored_loads[i] - loads[i]);
    }
    bool is_bounded =
        world->scenario->formula == FORMULA_LINEAR && world->strategy->policy.kind == POLICY_EXACT;
    return pool->has_newcomer ||
           (rise + fall > 0 && (!is_bounded || rise + fall + ROUNDING >= pool->slack));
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

static size_t apply_pool(struct world *world, const struct pass_pool *decided, nanos now)
{
    struct world_pool *pool = CONTAINER_OF(decided->pool, struct world_pool, pool);
    size_t changes = 0;
    double waiting = 0;
    for (size_t i = 0; i < decided->count; i++) {
        const struct decision *decision = &decided->decisions[i];
        struct slot *slot = &pool->slots[i];
        if (decision->reason == REASON_RANKED) {
            slot->cluster_score = decision->row->score;
        } else if (decision->reason == REASON_SMALL_CHANGE) {
            waiting = fmax(waiting, fabs(decision->row->score - slot->cluster_score));
        }
        changes += apply(world, decision, slot, now) ? 1 : 0;
    }
    pool->slack = world->strategy->policy.min_change - waiting;
    return changes;
}

static bool all_are_due(const struct world *world, const struct pass *pass, const double *loads)
{
    if (pass->settings.kind == POLICY_EXACT) {
        return pass->resync || world->closures_changed ||
               (pass->settings.scope == SCOPE_FLEET && world->fleet_set_changed);
    }
    bool is_due = pass->resync || world->closures_changed || world->readiness_changed;
    for (size_t i = 0; !is_due && i < world->scenario->pool_count; i++) {
        is_due = may_change(world, &world->pools[i], loads);
    }
    /* New figures show more of the recent binds. Scores alone come only when they change. */
    return is_due || (world->binds.count > 0 && world->strategy->knowledge != KNOWS_ONLY_SCORES);
}

static void add_due_pools(struct world *world, struct pass *pass)
{
    const struct capacity *seen = &world->clusters.seen;
    double loads[SCENARIO_CLUSTERS_MAX];
    for (size_t i = 0; i < seen->count; i++) {
        loads[i] = 100 * capacity_load(&seen->clusters[i]);
    }
    bool all = all_are_due(world, pass, loads);
    world->closures_changed = world->fleet_set_changed = world->readiness_changed = false;
    for (size_t i = 0; i < world->scenario->pool_count; i++) {
        struct world_pool *pool = &world->pools[i];
        if (all || may_change(world, pool, loads)) {
            pass_add_pool(pass, &pool->pool, pool->handles, pool->pool.min_available,
                          &(struct map){0});
            memcpy(pool->scored_loads, loads, seen->count * sizeof *loads);
            pool->has_newcomer = false;
        }
    }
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

size_t world_score(struct world *world, bool resync, nanos now)
{
    AUTO_PASS struct pass pass = {
        .settings = world->strategy->policy, .resync = resync, .wall = wall_time(world, now)};
    add_due_pools(world, &pass);
    size_t due = pass.pools.count;
    if (due == 0) {
        return 0;
    }
    if (world->strategy->kind == STRATEGY_WATCHING) {
        pass.fleet = view_of(world, &pass.arena);
    }
    if (pass.settings.kind == POLICY_BALANCED) {
        add_bound_handles(world, &pass);
    }
    while (pass_ask(&pass)) {
        for (size_t i = 0; i < pass.questions.count; i++) {
            struct question *question = &pass.questions.items[i];
            struct clusters set = pass.settings.scope == SCOPE_FLEET
                                      ? fleet_clusters(world, false, &pass.arena)
                                      : question->clusters;
            struct ranking *ranking = arena_alloc(&pass.arena, sizeof *ranking);
            *ranking = clusters_rank(&world->clusters, set, &pass.arena);
            question->ranking = ranking;
        }
    }
    pass_decide(&pass);

    size_t changes = 0;
    for (size_t i = 0; i < due; i++) {
        changes += apply_pool(world, &pass.pools.items[i], now);
    }
    return changes;
}
