/*
 * The simulated controller: the real policy and the built-in scheduler, with no I/O between.
 *
 * Between resyncs, most passes would find that every move waits. They are left out, which changes
 * no result: a score moves by no more than two clusters' loads move apart.
 */
#include <math.h>

#include "simulator/world.h"

/* Scores have two decimals, at each end of a move. */
#define ROUNDING 0.02
/* Our controller's time from an event to its first write, and for each at the default rate. */
#define REACTION SECOND
#define WRITE_TIME (SECOND / 50)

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

/* The set of a pass over all pools. */
static struct clusters fleet_clusters(const struct world *world, struct arena *arena)
{
    const char **names = arena_array(arena, world->seen.count, sizeof *names);
    size_t count = 0;
    for (size_t i = 0; i < world->seen.count; i++) {
        if (world->handle_counts[i] > 0) {
            names[count++] = world->seen.clusters[i].name;
        }
    }
    return (struct clusters){names, count};
}

static bool may_change(const struct world *world, const struct world_pool *pool,
                       const double *loads)
{
    double rise = 0;
    double fall = 0;
    for (size_t i = 0; i < world->seen.count; i++) {
        rise = MAX(rise, loads[i] - pool->scored_loads[i]);
        fall = MAX(fall, pool->scored_loads[i] - loads[i]);
    }
    return pool->has_newcomer || (rise + fall > 0 && rise + fall + ROUNDING >= pool->slack);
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
    const struct scenario_pool *plan = CONTAINER_OF(decided->pool, struct scenario_pool, pool);
    struct world_pool *pool = &world->pools[plan - world->scenario->pools];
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

static void add_due_pools(struct world *world, struct pass *pass)
{
    double loads[SCENARIO_CLUSTERS_MAX];
    for (size_t i = 0; i < world->seen.count; i++) {
        loads[i] = 100 * capacity_load(&world->seen.clusters[i]);
    }
    bool all = pass->resync || world->closures_changed ||
               (pass->settings.scope == SCOPE_FLEET && world->fleet_set_changed);
    world->closures_changed = world->fleet_set_changed = false;
    for (size_t i = 0; i < world->scenario->pool_count; i++) {
        struct world_pool *pool = &world->pools[i];
        if (all || may_change(world, pool, loads)) {
            pass_add_pool(pass, &pool->plan->pool, pool->handles, pool->plan->pool.min_available,
                          &(struct map){0});
            memcpy(pool->scored_loads, loads, world->seen.count * sizeof *loads);
            pool->has_newcomer = false;
        }
    }
}

size_t world_score(struct world *world, bool resync, nanos now)
{
    AUTO_PASS struct pass pass = {.settings = world->strategy->policy, .resync = resync};
    add_due_pools(world, &pass);
    while (pass_ask(&pass)) {
        for (size_t i = 0; i < pass.questions.count; i++) {
            struct question *question = &pass.questions.items[i];
            struct clusters set = pass.settings.scope == SCOPE_FLEET
                                      ? fleet_clusters(world, &pass.arena)
                                      : question->clusters;
            question->ranking = rank(world, set, &pass.arena);
        }
    }
    pass_decide(&pass);

    size_t changes = 0;
    for (size_t i = 0; i < pass.pools.count; i++) {
        changes += apply_pool(world, &pass.pools.items[i], now);
    }
    return changes;
}
