#include "simulator/world.h"

#include "base/mem.h"
#include "model/line.h"
#include "policy/load_model.h"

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
    clusters_add_load(&world->refiller.promised.clusters[cluster], demand, sign);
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
        .created = created,
        .healthy = CONDITION_TRUE,
        .ready = CONDITION_FALSE,
        .score = model->score,
        .resources = model->resources,
        .cached = {&world->placements[cluster], 1},
    };
    world->has_changed = true;
}

static enum refill refill_rule(const struct world *world)
{
    enum refill rule = world->scenario->refill;
    if (world->strategy->refill != REFILL_AS_SCENARIO) {
        return world->strategy->refill;
    }
    return world->strategy->kind == STRATEGY_ORACLE && rule >= REFILL_SANDBOX ? REFILL_ORACLE
                                                                              : rule;
}

static void refill(struct world *world, struct world_pool *pool, struct slot *slot, nanos now)
{
    load_idle(world, pool, slot->cluster, -1);
    fill(world, pool, slot,
         refill_choose(&world->refiller, refill_rule(world), pool->plan, &pool->random, now), now);
}

/* What a bind adds to the load that its handle already carried, as an annotation. */
static const char *claim_size_text(struct world *world, struct work_size size)
{
    double share = 1 - world->scenario->idle;
    return arena_format(&world->arena, "cpu=%.9g,memory=%.0f",
                        share * work_size_amount(size, "cpu"),
                        share * work_size_amount(size, "memory"));
}

static struct pool pool_for_policy(struct world *world, size_t index)
{
    const struct scenario_pool *plan = &world->scenario->pools[index];
    struct pool pool = plan->pool;
    if (world->strategy->knowledge == KNOWS_CLAIM_SIZES) {
        pool.claim_size = claim_size_text(world, plan->demand->size);
    }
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
    pool->handles = arena_array(&world->arena, size, sizeof *pool->handles);
    double span = (double)MAX(plan->unclaimed - plan->provisioning, SECOND);
    for (size_t i = 0; i < size; i++) {
        nanos age = plan->provisioning + (nanos)(random_unit(&pool->random) * span);
        size_t cluster = i < plan->stock.count ? plan->stock.items[i] % world->clusters.truth.count
                                               : refill_choose(&world->refiller, REFILL_RANDOM,
                                                               plan, &pool->random, now);
        fill(world, pool, &pool->slots[i], cluster, now - age);
        pool->handles[i] = &pool->slots[i].handle;
    }
}

void world_start(struct world *world, const struct scenario *scenario,
                 const struct strategy *strategy, struct random *random)
{
    *world = (struct world){.scenario = scenario, .strategy = strategy, .writer_free = INT64_MIN};
    struct arena *arena = &world->arena;
    world->clusters = clusters_start(scenario, random, arena);
    const struct capacity *clusters = &world->clusters.settled;
    world->refiller =
        (struct refiller){.clusters = &world->clusters, .promised = capacity_copy(clusters, arena)};
    world->placements = arena_array(arena, clusters->count, sizeof *world->placements);
    for (size_t i = 0; i < clusters->count; i++) {
        world->placements[i].cluster = clusters->clusters[i].name;
    }
    world->pools = arena_array(arena, scenario->pool_count, sizeof *world->pools);
    for (size_t i = 0; i < scenario->pool_count; i++) {
        world->pools[i].plan = &scenario->pools[i];
        world->pools[i].pool = pool_for_policy(world, i);
        world->pools[i].random = (struct random){random_next(random)};
        stock(world, &world->pools[i], -scenario->warm_up);
    }
}

void world_free(struct world *world)
{
    free(world->binds.items);
    free(world->refiller.holds.items);
    arena_free(&world->arena);
}

void world_advance(struct world *world, nanos now)
{
    const struct scenario *scenario = world->scenario;
    clusters_settle(&world->clusters, now);
    /* With no sizes, the policy counts every bound handle; otherwise only the recent ones. */
    nanos memory = world->strategy->knowledge == KNOWS_ONLY_SCORES
                       ? INT64_MAX
                       : MAX(scenario->ramp, scenario->staleness + LOAD_LAG_MAX);
    size_t kept = 0;
    for (size_t i = 0; i < world->binds.count; i++) {
        const struct claim *claim = &world->binds.items[i].claim;
        nanos age = now - claim->start;
        /* A claim that ends just now still has its load. */
        if (claim->end < now || age > memory) {
            continue;
        }
        if (age < scenario->ramp) {
            double to_come = (1 - scenario->idle) * (1 - (double)age / (double)scenario->ramp);
            clusters_add_load(&world->clusters.truth.clusters[claim->cluster], claim->demand,
                              -to_come);
        }
        world->binds.items[kept++] = world->binds.items[i];
    }
    world->binds.count = kept;
}

static void check_ready(struct world *world, const struct world_pool *pool, struct slot *slot,
                        nanos now)
{
    if (slot->handle.ready != CONDITION_TRUE &&
        now - slot->handle.created >= pool->plan->provisioning) {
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
            if (pool->plan->unclaimed > 0 && now - slot->handle.created >= pool->plan->unclaimed) {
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

void world_bind(struct world *world, struct claim *claim)
{
    const struct scenario_pool *wanted = &world->scenario->pools[claim->pool];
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
    *ARRAY_PUSH(&world->binds) = (struct bound_claim){*claim, first_pool};
    world_load(world, claim, 1);
    refill(world, first_pool, first_slot, claim->start);
}

void world_load(struct world *world, const struct claim *claim, double sign)
{
    clusters_add_load(&world->clusters.settled.clusters[claim->cluster], claim->demand, sign);
    clusters_add_load(&world->refiller.promised.clusters[claim->cluster], claim->demand, sign);
}
