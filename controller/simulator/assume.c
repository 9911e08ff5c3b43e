#include "simulator/assume.h"

#include <math.h>

#include "simulator/pools.h"

/* Loads are in percent of a cluster. */
#define OTHER_LOAD 30.0
#define CLAIMED_LOAD 30.0
#define CLAIM_MAX 2.0
#define LIFETIME_HOURS 4
/* Seeds times handles, so that a large inventory takes no longer than a small one. */
#define WORK 4000
#define SEEDS_MAX 30

/* Such as "cluster-nm66z". No scheduler knows it, and no other handle will go there. */
static bool is_tenant(const char *name)
{
    struct slice rest = slice_of(name);
    return slice_skip(&rest, "cluster-") && rest.len == 5;
}

/* The clusters of the pools' handles, bound ones included. */
static struct clusters shared_clusters(const struct inventory *inventory, struct arena *arena)
{
    struct map seen = {0};
    MAP_EACH (entry, &inventory->handles) {
        const struct handle *handle = entry.value;
        struct clusters names = location_find(handle, &inventory->subjects, arena).clusters;
        for (size_t i = 0; handle->pool.name != NULL && i < names.count; i++) {
            if (!is_tenant(names.items[i])) {
                map_put(&seen, slice_of(names.items[i]), (void *)names.items[i]);
            }
        }
    }
    return clusters_take(&seen, arena);
}

static bool assume_clusters(const struct inventory *inventory, struct arena *arena,
                            struct capacity *capacity, struct error *error)
{
    AUTO_ARENA struct arena scratch = {0};
    struct clusters names = shared_clusters(inventory, &scratch);
    capacity->clusters = arena_array(arena, names.count, sizeof *capacity->clusters);
    for (; capacity->count < names.count; capacity->count++) {
        struct capacity_resource *resources = arena_array(arena, 2, sizeof *resources);
        resources[0] = (struct capacity_resource){
            .name = "cpu", .capacity = 100, .used = OTHER_LOAD, .limit = CAPACITY_NO_LIMIT};
        resources[1] = (struct capacity_resource){
            .name = "memory", .capacity = 100, .used = 0, .limit = CAPACITY_NO_LIMIT};
        capacity->clusters[capacity->count] = (struct capacity_cluster){
            .name = arena_text(arena, names.items[capacity->count]),
            .resources = resources,
            .resource_count = 2,
        };
    }
    if (names.count == 0) {
        return FAIL(error, "no pool of the dump has a handle on a shared cluster");
    }
    return names.count <= SCENARIO_CLUSTERS_MAX ||
           FAIL(error, "the dump has over %d clusters; list yours in a scenario, and use --from",
                SCENARIO_CLUSTERS_MAX);
}

static void assume_demand(struct arena *arena, struct scenario *scenario)
{
    struct indexes pools = {arena_array(arena, scenario->pool_count, sizeof *pools.items), 0};
    size_t handles = 0;
    for (; pools.count < scenario->pool_count; pools.count++) {
        pools.items[pools.count] = pools.count;
        handles += scenario->pools[pools.count].pool.min_available;
    }
    scenario->seeds = MAX(MIN(WORK / MAX(handles, 1), SEEDS_MAX), 1);
    struct work_amount *cpu = arena_alloc(arena, sizeof *cpu);
    *cpu = (struct work_amount){
        "cpu", fmin(CLAIMED_LOAD * (double)scenario->capacity.count / (double)handles, CLAIM_MAX)};
    scenario->demand_count = 1;
    scenario->demands = arena_alloc(arena, sizeof *scenario->demands);
    *scenario->demands = (struct demand){
        .pools = pools,
        .per_hour = (double)handles / LIFETIME_HOURS,
        .start = -scenario->warm_up,
        .within = scenario->warm_up + scenario->duration,
        .size = {cpu, 1},
        .lifetime = LIFETIME_HOURS * HOUR,
    };
    scenario_link_demands(scenario);
}

bool assume_scenario(const struct inventory *inventory, struct arena *arena,
                     struct scenario *scenario, struct error *error)
{
    *scenario = scenario_defaults();
    scenario->name = "Your fleet, with assumed capacities and demand";
    scenario->unclaimed = 7 * (24 * HOUR);
    scenario->warm_up = 8 * HOUR;
    scenario->duration = 24 * HOUR;
    if (!strategy_set_add(&scenario->compare, "go,exact,fleet,unsized,estimated,balanced", error) ||
        !assume_clusters(inventory, arena, &scenario->capacity, error) ||
        !pools_adopt(inventory, arena, scenario, error)) {
        return false;
    }
    assume_demand(arena, scenario);
    scenario->description = arena_format(
        arena,
        "The pools and their clusters are the dump's, less tenant clusters (cluster-xxxxx).\n"
        "Assumed: the clusters are of one size, and %g%% full of other work. %g claims arrive an\n"
        "hour; each takes %.2g%% of a cluster for about %d hours. Compare the rows with each "
        "other,\n"
        "not with your real loads. For those, give a scenario file and the dump as --from.",
        OTHER_LOAD, scenario->demands->per_hour, scenario->demands->size.items->amount,
        LIFETIME_HOURS);
    return true;
}
