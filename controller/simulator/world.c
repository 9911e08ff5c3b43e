#include "simulator/world.h"

#include "base/mem.h"
#include "model/lab.h"
#include "model/line.h"
#include "simulator/refill.h"

/* Larger than any load, and so last in the oracle's line. */
#define CLOSED_PENALTY 1e6

/* Adds (1) or removes (-1) the load of a waiting handle. */
static void load_idle(struct world *world, const struct world_pool *pool, size_t cluster,
                      double sign)
{
    const struct demand *demand = pool->plan->demand;
    if (world->scenario->idle > 0) {
        clusters_add_load(&world->clusters.settled.clusters[cluster], demand,
                          sign * world->scenario->idle);
    }
    clusters_add_load(&world->promised.clusters[cluster], demand, sign);
}

static void fill(struct world *world, struct world_pool *pool, struct slot *slot, size_t cluster,
                 nanos created)
{
    const struct pool *model = &pool->pool;
    load_idle(world, pool, cluster, 1);
    slot->cluster = cluster;
    slot->write_lands = INT64_MIN;
    slot->handle = (struct handle){
        .name = model->name,
        .created = scenario_wall_time(world->scenario, created),
        .healthy = CONDITION_TRUE,
        .ready = CONDITION_FALSE,
        .score = model->score,
        .resources = model->resources,
        .cached = {&world->placements[cluster], 1},
    };
    slot->handle.expires =
        pool->plan->unclaimed > 0 ? slot->handle.created + pool->plan->unclaimed : 0;
    world->has_changed = true;
}

static void refill(struct world *world, struct world_pool *pool, struct slot *slot, nanos now)
{
    load_idle(world, pool, slot->cluster, -1);
    slot->handle.deleting = true;
    fill(world, pool, slot, refill_choose(world, refill_rule(world), pool, pool->plan, now), now);
}

/* Gives the pool the size of its claims, and tells the policy if it is to know. */
static void set_size(struct world *world, struct world_pool *pool, const struct demand *demand)
{
    struct work_amount *amounts = arena_array(&world->arena, demand->size.count, sizeof *amounts);
    for (size_t i = 0; i < demand->size.count; i++) {
        amounts[i] = demand->size.items[i];
        amounts[i].amount *= 1 - world->scenario->idle;
    }
    pool->size = (struct work_size){amounts, demand->size.count};
    if (world->strategy->knowledge == KNOWS_CLAIM_SIZES) {
        pool->pool.claim_size =
            arena_format(&world->arena, "cpu=%.9g,memory=%.0f", work_size_amount(pool->size, "cpu"),
                         work_size_amount(pool->size, "memory"));
    }
}

static struct pool pool_for_policy(struct world *world, size_t index)
{
    struct pool pool = world->scenario->pools[index].pool;
    if (pool.resources.count == 0) {
        /* It serves only its own claims, which a provider of its own tells the policy. */
        struct resource *resource = arena_alloc(&world->arena, sizeof *resource);
        resource->provider = index;
        pool.resources = (struct resources){resource, 1};
    }
    return pool;
}

/* The first handles are ready, and of all ages, so that they do not expire together. */
static void stock(struct world *world, struct world_pool *pool, nanos now)
{
    const struct scenario_pool *plan = pool->plan;
    size_t size = plan->pool.min_available;
    pool->slots = arena_array(&world->arena, size, sizeof *pool->slots);
    double span = (double)MAX(plan->unclaimed - plan->provisioning, SECOND);
    for (size_t i = 0; i < size; i++) {
        nanos age = plan->provisioning + (nanos)(random_unit(&pool->random) * span);
        size_t cluster = i < plan->stock.count
                             ? plan->stock.items[i] % world->clusters.truth.count
                             : refill_choose(world, REFILL_RANDOM, pool, plan, now);
        fill(world, pool, &pool->slots[i], cluster, now - age);
    }
}

void world_start(struct world *world, const struct scenario *scenario,
                 const struct strategy *strategy, struct random *random)
{
    *world = (struct world){.scenario = scenario, .strategy = strategy, .writer_free = INT64_MIN};
    struct arena *arena = &world->arena;
    world->clusters = clusters_start(scenario, random, arena);
    const struct capacity *clusters = &world->clusters.settled;
    world->promised = capacity_copy(clusters, arena);
    world->placements = arena_array(arena, clusters->count, sizeof *world->placements);
    for (size_t i = 0; i < clusters->count; i++) {
        world->placements[i].cluster = clusters->clusters[i].name;
    }
    world->pools = arena_array(arena, scenario->pool_count + 1, sizeof *world->pools);
    for (size_t i = 0; i < scenario->pool_count; i++) {
        world->pools[i].plan = &scenario->pools[i];
        world->pools[i].pool = pool_for_policy(world, i);
        world->pools[i].random = (struct random){random_next(random)};
        set_size(world, &world->pools[i], scenario->pools[i].demand);
        stock(world, &world->pools[i], -scenario->warm_up);
    }
    struct world_pool *on_demand = &world->pools[scenario->pool_count];
    for (size_t i = 0; on_demand->size.count == 0 && i < scenario->demand_count; i++) {
        if (scenario->demands[i].is_on_demand) {
            set_size(world, on_demand, &scenario->demands[i]);
            on_demand->random = (struct random){random_next(random)};
        }
    }
}

void world_free(struct world *world)
{
    for (size_t i = 0; i <= world->scenario->pool_count; i++) {
        free(world->pools[i].labs.items);
    }
    arena_free(&world->arena);
}

static void advance_labs(struct world *world, struct world_pool *pool, nanos now)
{
    const struct scenario *scenario = world->scenario;
    for (size_t i = pool->labs.count; i-- > 0;) {
        struct lab *lab = &pool->labs.items[i];
        /* A claim that ends just now still has its load. */
        if (lab->claim.end < now) {
            *lab = pool->labs.items[--pool->labs.count];
            world->has_changed = true;
            continue;
        }
        enum lab_state before = lab->handle.state;
        double to_come = 1 - claim_follow(scenario, &lab->claim, now, &lab->handle);
        if (to_come > 0) {
            clusters_add_load(&world->clusters.truth.clusters[lab->claim.cluster],
                              lab->claim.demand, -(1 - scenario->idle) * to_come);
        }
        /* New figures show more of a recent start. Scores alone come only when they change. */
        nanos age = scenario_wall_time(scenario, world->clusters.seen_at) - lab->handle.started_at;
        world->has_changed |=
            lab->handle.state != before ||
            (age < LAB_SHOW_TIME && world->strategy->knowledge != KNOWS_ONLY_SCORES);
    }
}

void world_advance(struct world *world, nanos now)
{
    clusters_settle(&world->clusters, now);
    for (size_t i = 0; i <= world->scenario->pool_count; i++) {
        advance_labs(world, &world->pools[i], now);
    }
}

static void check_ready(struct world *world, const struct world_pool *pool, struct slot *slot,
                        nanos now)
{
    if (slot->handle.ready != CONDITION_TRUE &&
        scenario_wall_time(world->scenario, now) - slot->handle.created >=
            pool->plan->provisioning) {
        slot->handle.ready = CONDITION_TRUE;
        world->has_changed = true;
    }
}

void world_refresh(struct world *world, nanos now)
{
    world_advance(world, now);
    world->has_changed |= clusters_refresh(&world->clusters, now);
    for (size_t i = 0; i < world->scenario->pool_count; i++) {
        struct world_pool *pool = &world->pools[i];
        for (size_t j = 0; j < pool->plan->pool.min_available; j++) {
            struct slot *slot = &pool->slots[j];
            if (pool->plan->unclaimed > 0 &&
                scenario_wall_time(world->scenario, now) >= slot->handle.expires) {
                refill(world, pool, slot, now);
            }
            check_ready(world, pool, slot, now);
        }
    }
}

struct score world_visible_score(const struct slot *slot, nanos now)
{
    return now < slot->write_lands ? slot->former_score : slot->handle.score;
}

static double score_in_line(const struct world *world, const struct slot *slot,
                            const struct claim *claim)
{
    if (world->strategy->kind != STRATEGY_ORACLE) {
        return world_visible_score(slot, claim->start).value;
    }
    struct projection settled = {.cluster = &world->clusters.settled.clusters[slot->cluster]};
    bool is_closed = world->clusters.truth.clusters[slot->cluster].exclusion != CAPACITY_ELIGIBLE;
    return -projection_load(&settled, claim->demand->size, 1 - world->scenario->idle) -
           (is_closed ? CLOSED_PENALTY : 0);
}

static void add_lab(struct world *world, struct world_pool *pool, const struct claim *claim,
                    struct handle handle)
{
    handle.bound = true;
    handle.cached = (struct placements){&world->placements[claim->cluster], 1};
    handle.started_at = scenario_wall_time(world->scenario, claim->start);
    handle.was_seen_starting = world->scenario->has_lab_state;
    claim_follow(world->scenario, claim, claim->start, &handle);
    *ARRAY_PUSH(&pool->labs) = (struct lab){*claim, handle};
    world_load(world, claim, 1);
    world->has_changed = true;
}

void world_bind(struct world *world, struct claim *claim)
{
    const struct scenario_pool *wanted = &world->scenario->pools[claim->pool];
    if (claim->demand->is_on_demand) {
        struct world_pool *pool = &world->pools[world->scenario->pool_count];
        claim->cluster = refill_choose(world, refill_rule(world), pool, wanted, claim->start);
        add_lab(world, pool, claim,
                (struct handle){.created = scenario_wall_time(world->scenario, claim->start)});
        return;
    }
    struct world_pool *first_pool = &world->pools[claim->pool];
    struct slot *first_slot = &first_pool->slots[0];
    struct line_entry first = {0};
    for (size_t i = 0; i < wanted->rivals.count; i++) {
        struct world_pool *pool = &world->pools[wanted->rivals.items[i]];
        for (size_t j = 0; j < pool->plan->pool.min_available; j++) {
            struct slot *slot = &pool->slots[j];
            check_ready(world, pool, slot, claim->start);
            struct line_entry entry = {&slot->handle, wanted->matches[i],
                                       score_in_line(world, slot, claim)};
            if (first.handle == NULL || line_compare(&entry, &first) < 0) {
                first = entry;
                first_pool = pool;
                first_slot = slot;
            }
        }
    }
    claim->cluster = first_slot->cluster;
    add_lab(world, first_pool, claim, first_slot->handle);
    refill(world, first_pool, first_slot, claim->start);
}

void world_load(struct world *world, const struct claim *claim, double sign)
{
    clusters_add_load(&world->clusters.settled.clusters[claim->cluster], claim->demand, sign);
    clusters_add_load(&world->promised.clusters[claim->cluster], claim->demand, sign);
}
