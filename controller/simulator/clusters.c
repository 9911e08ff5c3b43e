#include "simulator/clusters.h"

#include <math.h>

static double draw(struct range range, struct random *random)
{
    return range.low + random_unit(random) * (range.high - range.low);
}

/* The scenario holds the most clusters that there can be, each with a capacity of one core. */
static void draw_fleet(const struct random_fleet *fleet, struct random *random,
                       struct capacity *capacity)
{
    size_t fewest = (size_t)fleet->clusters.low;
    capacity->count = fewest + random_below(random, capacity->count - fewest + 1);
    for (size_t i = 0; i < capacity->count; i++) {
        double cores = draw(fleet->cpu, random);
        double share = draw(fleet->used_percent, random) / 100;
        for (size_t j = 0; j < capacity->clusters[i].resource_count; j++) {
            struct capacity_resource *resource = &capacity->clusters[i].resources[j];
            resource->capacity *= cores;
            resource->used = share * resource->capacity;
        }
    }
}

struct world_clusters clusters_start(const struct scenario *scenario, struct random *random,
                                     struct arena *arena)
{
    struct capacity settled = capacity_copy(&scenario->capacity, arena);
    if (scenario->random_fleet != NULL) {
        draw_fleet(scenario->random_fleet, random, &settled);
    }
    return (struct world_clusters){
        .scenario = scenario,
        .settled = settled,
        .truth = capacity_copy(&settled, arena),
        .seen = capacity_copy(&settled, arena),
        .moved_at = -scenario->warm_up,
        .seen_at = -scenario->warm_up,
    };
}

void clusters_add_load(struct capacity_cluster *cluster, const struct demand *demand, double times)
{
    for (size_t i = 0; i < cluster->resource_count; i++) {
        struct capacity_resource *resource = &cluster->resources[i];
        resource->used += times * work_size_amount(demand->size, resource->name);
    }
}

void clusters_settle(struct world_clusters *clusters, nanos now)
{
    const struct scenario *scenario = clusters->scenario;
    for (size_t i = 0; i < clusters->truth.count; i++) {
        struct capacity_cluster *truth = &clusters->truth.clusters[i];
        memcpy(truth->resources, clusters->settled.clusters[i].resources,
               truth->resource_count * sizeof *truth->resources);
        truth->exclusion = scenario->capacity.clusters[i].exclusion;
    }
    for (size_t i = 0; i < scenario->closure_count; i++) {
        const struct closure *closure = &scenario->closures[i];
        if (closure->start <= now && now < closure->end &&
            closure->cluster < clusters->truth.count) {
            clusters->truth.clusters[closure->cluster].exclusion = CAPACITY_MAINTENANCE;
        }
    }
}

bool clusters_refresh(struct world_clusters *clusters, nanos now)
{
    bool has_changed = false;
    for (size_t i = 0; i < clusters->truth.count; i++) {
        const struct capacity_cluster *truth = &clusters->truth.clusters[i];
        struct capacity_cluster *seen = &clusters->seen.clusters[i];
        has_changed |= seen->exclusion != truth->exclusion;
        seen->exclusion = truth->exclusion;
        for (size_t j = 0; j < seen->resource_count; j++) {
            has_changed |= seen->resources[j].used != truth->resources[j].used;
            seen->resources[j].used = truth->resources[j].used;
        }
    }
    clusters->seen_at = now;
    clusters->moved_at = has_changed ? now : clusters->moved_at;
    return has_changed;
}

/* The best keeps its 100, and the worst gets 0. */
static void stretch(const struct capacity *seen, struct ranking_rows rows)
{
    double least = INFINITY;
    double most = -INFINITY;
    for (size_t i = 0; i < rows.count; i++) {
        rows.items[i].score = capacity_load(capacity_find(seen, rows.items[i].name));
        least = fmin(least, rows.items[i].score);
        most = fmax(most, rows.items[i].score);
    }
    for (size_t i = 0; i < rows.count; i++) {
        double share = most > least ? (most - rows.items[i].score) / (most - least) : 1;
        rows.items[i].score = round(share * 10000) / 100;
    }
}

struct ranking clusters_rank(const struct world_clusters *clusters, struct clusters set,
                             struct arena *arena)
{
    struct candidate *candidates = arena_array(arena, set.count, sizeof *candidates);
    for (size_t i = 0; i < set.count; i++) {
        candidates[i].name = set.items[i];
    }
    struct ranking ranking = capacity_rank(&clusters->seen, candidates, set.count, 0, arena);
    if (clusters->scenario->formula == FORMULA_STRETCHED) {
        stretch(&clusters->seen, ranking.ranked);
    }
    return ranking;
}
