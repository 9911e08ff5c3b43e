#include "simulator/world.h"

#include "policy/line.h"

/* Larger than any load, and so last in the oracle's line. */
#define CLOSED_PENALTY 1e6

/* An open cluster, unless the pool has none. */
static size_t draw_cluster(const struct world *world, struct world_pool *pool, bool best)
{
    struct indexes allowed = pool->plan->clusters;
    double ticket = random_unit(&pool->random);
    size_t open[SCENARIO_CLUSTERS_MAX];
    size_t count = 0;
    size_t emptiest = 0;
    for (size_t i = 0; i < allowed.count; i++) {
        const struct capacity_cluster *cluster = &world->seen.clusters[allowed.items[i]];
        if (cluster->exclusion != CAPACITY_ELIGIBLE) {
            continue;
        }
        if (count == 0 || capacity_load(cluster) < capacity_load(&world->seen.clusters[emptiest])) {
            emptiest = allowed.items[i];
        }
        open[count++] = allowed.items[i];
    }
    if (count == 0) {
        return allowed.items[(size_t)(ticket * (double)allowed.count)];
    }
    return best ? emptiest : open[(size_t)(ticket * (double)count)];
}

static void fill(struct world *world, struct world_pool *pool, struct slot *slot, size_t cluster,
                 nanos created)
{
    const struct pool *model = &pool->plan->pool;
    slot->cluster = cluster;
    slot->write_lands = INT64_MIN;
    if (world->handle_counts[cluster]++ == 0) {
        world->fleet_set_changed = true;
    }
    slot->handle = (struct handle){
        .name = model->name,
        .created = created,
        .healthy = CONDITION_TRUE,
        .ready = CONDITION_FALSE,
        .score = model->score,
        .resources = model->resources,
        .cached = {&world->placements[cluster], 1},
    };
    pool->has_newcomer = true;
}

static void refill(struct world *world, struct world_pool *pool, struct slot *slot, nanos now)
{
    size_t former = slot->cluster;
    fill(world, pool, slot, draw_cluster(world, pool, world->scenario->refill_best), now);
    if (--world->handle_counts[former] == 0) {
        world->fleet_set_changed = true;
    }
}

/* The first handles are ready, and of all ages, so that they do not expire together. */
static void stock(struct world *world, struct world_pool *pool, nanos now)
{
    const struct scenario_pool *plan = pool->plan;
    size_t size = plan->pool.min_available;
    pool->slots = arena_array(&world->arena, size, sizeof *pool->slots);
    pool->handles = arena_array(&world->arena, size, sizeof *pool->handles);
    pool->scored_loads = arena_array(&world->arena, world->truth.count, sizeof(double));
    double span = (double)MAX(plan->unclaimed - plan->provisioning, SECOND);
    for (size_t i = 0; i < size; i++) {
        nanos age = plan->provisioning + (nanos)(random_unit(&pool->random) * span);
        size_t cluster =
            i < plan->stock.count ? plan->stock.items[i] : draw_cluster(world, pool, false);
        fill(world, pool, &pool->slots[i], cluster, now - age);
        pool->handles[i] = &pool->slots[i].handle;
    }
}

void world_start(struct world *world, const struct scenario *scenario,
                 const struct strategy *strategy, struct random *random)
{
    *world = (struct world){.scenario = scenario, .strategy = strategy, .writer_free = INT64_MIN};
    struct arena *arena = &world->arena;
    world->truth = capacity_copy(&scenario->capacity, arena);
    world->seen = capacity_copy(&scenario->capacity, arena);
    world->placements = arena_array(arena, world->truth.count, sizeof *world->placements);
    for (size_t i = 0; i < world->truth.count; i++) {
        world->placements[i].cluster = world->truth.clusters[i].name;
    }
    world->handle_counts = arena_array(arena, world->truth.count, sizeof *world->handle_counts);
    world->pools = arena_array(arena, scenario->pool_count, sizeof *world->pools);
    for (size_t i = 0; i < scenario->pool_count; i++) {
        world->pools[i].plan = &scenario->pools[i];
        world->pools[i].random = (struct random){random_next(random)};
        stock(world, &world->pools[i], -scenario->warm_up);
    }
}

void world_free(struct world *world)
{
    arena_free(&world->arena);
}

/* A closure begins and ends on time, whenever the scheduler comes to see it. */
static void open_and_close(struct world *world, nanos now)
{
    const struct scenario *scenario = world->scenario;
    for (size_t i = 0; i < world->truth.count; i++) {
        world->truth.clusters[i].exclusion = scenario->capacity.clusters[i].exclusion;
    }
    for (size_t i = 0; i < scenario->closure_count; i++) {
        const struct closure *closure = &scenario->closures[i];
        if (closure->start <= now && now < closure->end) {
            world->truth.clusters[closure->cluster].exclusion = CAPACITY_MAINTENANCE;
        }
    }
}

static void show_truth(struct world *world)
{
    for (size_t i = 0; i < world->truth.count; i++) {
        const struct capacity_cluster *truth = &world->truth.clusters[i];
        struct capacity_cluster *seen = &world->seen.clusters[i];
        if (seen->exclusion != truth->exclusion) {
            world->closures_changed = true;
        }
        seen->exclusion = truth->exclusion;
        memcpy(seen->resources, truth->resources, truth->resource_count * sizeof *seen->resources);
    }
}

static void check_ready(const struct world_pool *pool, struct slot *slot, nanos now)
{
    if (now - slot->handle.created >= pool->plan->provisioning) {
        slot->handle.ready = CONDITION_TRUE;
    }
}

void world_refresh(struct world *world, nanos now)
{
    open_and_close(world, now);
    show_truth(world);
    for (size_t i = 0; i < world->scenario->pool_count; i++) {
        struct world_pool *pool = &world->pools[i];
        for (size_t j = 0; j < pool->plan->pool.min_available; j++) {
            struct slot *slot = &pool->slots[j];
            if (pool->plan->unclaimed > 0 && now - slot->handle.created >= pool->plan->unclaimed) {
                refill(world, pool, slot, now);
            }
            check_ready(pool, slot, now);
        }
    }
}

struct score world_visible_score(const struct slot *slot, nanos now)
{
    return now < slot->write_lands ? slot->former_score : slot->handle.score;
}

static struct score score_in_line(const struct world *world, const struct slot *slot, nanos now)
{
    if (world->strategy->kind != STRATEGY_ORACLE) {
        return world_visible_score(slot, now);
    }
    const struct capacity_cluster *cluster = &world->truth.clusters[slot->cluster];
    return score_of(-capacity_load(cluster) -
                    (cluster->exclusion != CAPACITY_ELIGIBLE ? CLOSED_PENALTY : 0));
}

void world_bind(struct world *world, struct claim *claim)
{
    open_and_close(world, claim->start);
    const struct scenario_pool *wanted = &world->scenario->pools[claim->pool];
    struct world_pool *first_pool = &world->pools[claim->pool];
    struct slot *first_slot = &first_pool->slots[0];
    struct line_entry first = {0};
    for (size_t i = 0; i < wanted->rivals.count; i++) {
        struct world_pool *pool = &world->pools[wanted->rivals.items[i]];
        for (size_t j = 0; j < pool->plan->pool.min_available; j++) {
            struct slot *slot = &pool->slots[j];
            check_ready(pool, slot, claim->start);
            struct line_entry entry = {&slot->handle, wanted->matches[i],
                                       score_in_line(world, slot, claim->start).value};
            if (first.handle == NULL || line_compare(&entry, &first) < 0) {
                first = entry;
                first_pool = pool;
                first_slot = slot;
            }
        }
    }
    claim->cluster = first_slot->cluster;
    refill(world, first_pool, first_slot, claim->start);
}

void world_load(struct world *world, const struct claim *claim, double sign)
{
    struct capacity_cluster *cluster = &world->truth.clusters[claim->cluster];
    capacity_find_resource(cluster, "cpu")->used += sign * claim->demand->cpu;
    capacity_find_resource(cluster, "memory")->used += sign * claim->demand->memory;
}
