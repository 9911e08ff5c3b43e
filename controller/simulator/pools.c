#include "simulator/pools.h"

#include "base/field.h"
#include "base/hash.h"
#include "base/text.h"

#define TOO_MANY "a scenario holds at most %d pools and %d handles"

bool pools_find_cluster(const struct scenario *scenario, const cJSON *name, size_t *index,
                        struct error *error)
{
    const char *text = field_scalar(name);
    if (text == NULL) {
        return FIELD_FAIL(error, name, "expected the name of a cluster");
    }
    const struct capacity_cluster *cluster = capacity_find(&scenario->capacity, text);
    if (cluster == NULL) {
        return FIELD_FAIL(error, name, "there is no cluster named \"%s\"", text);
    }
    *index = (size_t)(cluster - scenario->capacity.clusters);
    return true;
}

/* A pool whose resources are unknown serves only its own claims. `catalog` may be NULL. */
static void find_rivals(struct scenario *scenario, const struct catalog *catalog,
                        struct arena *arena)
{
    AUTO_FREE size_t *found = mem_array(scenario->pool_count, sizeof *found);
    AUTO_FREE struct match *matches = mem_array(scenario->pool_count, sizeof *matches);
    for (size_t i = 0; i < scenario->pool_count; i++) {
        struct scenario_pool *pool = &scenario->pools[i];
        struct resources wanted = pool->pool.resources;
        size_t count = 0;
        for (size_t j = 0; j < scenario->pool_count; j++) {
            struct resources held = scenario->pools[j].pool.resources;
            matches[count] = match_resources(held, wanted, catalog);
            if (i == j || (held.count > 0 && wanted.count > 0 && !matches[count].refused)) {
                found[count++] = j;
            }
        }
        pool->rivals = (struct indexes){arena_array(arena, count, sizeof *found), count};
        pool->matches = arena_array(arena, count, sizeof *matches);
        memcpy(pool->rivals.items, found, count * sizeof *found);
        memcpy(pool->matches, matches, count * sizeof *matches);
    }
}

static bool read_clusters(const cJSON *entry, const struct scenario *scenario, struct arena *arena,
                          struct indexes *clusters, struct error *error)
{
    const cJSON *list = NULL;
    if (!field_list(entry, "clusters", &list, error)) {
        return false;
    }
    size_t count = list != NULL ? json_count(list) : scenario->capacity.count;
    if (count == 0 || count > SCENARIO_CLUSTERS_MAX) {
        return FIELD_FAIL(error, list, "\"clusters\" must have from 1 to %d names, or be left out",
                          SCENARIO_CLUSTERS_MAX);
    }
    *clusters = (struct indexes){arena_array(arena, count, sizeof *clusters->items), count};
    for (size_t i = 0; i < count; i++) {
        clusters->items[i] = i;
    }
    size_t *next = clusters->items;
    JSON_EACH (name, list) {
        if (!pools_find_cluster(scenario, name, next++, error)) {
            return false;
        }
    }
    return true;
}

/* One entry of the file, which stands for `count` pools. */
struct pool_entry {
    struct scenario_pool model;
    size_t count;
    bool pinned;
    const char *provider, *template;
};

static bool read_entry(const cJSON *entry, const struct scenario *scenario, struct arena *arena,
                       struct pool_entry *result, struct error *error)
{
    *result = (struct pool_entry){
        .model = {.provisioning = scenario->provisioning, .unclaimed = scenario->unclaimed},
        .count = 1,
        .template = "",
    };
    struct scenario_pool *model = &result->model;
    bool read =
        field_known(entry,
                    FIELDS("name", "count", "size", "clusters", "pinned", "provider", "template",
                           "score", "provisioning", "unclaimed"),
                    error) &&
        field_required(entry, FIELDS("name", "size"), error) &&
        field_text(entry, "name", &model->group, error) &&
        field_count(entry, "count", 1, SCENARIO_POOLS_MAX, &result->count, error) &&
        field_count(entry, "size", 1, SCENARIO_HANDLES_MAX, &model->pool.min_available, error) &&
        field_bool(entry, "pinned", &result->pinned, error) &&
        field_text(entry, "provider", &result->provider, error) &&
        field_text(entry, "template", &result->template, error) &&
        field_number(entry, "score", -1e6, 1e6, &model->pool.score.value, error) &&
        field_duration(entry, "provisioning", &model->provisioning, error) &&
        field_duration(entry, "unclaimed", &model->unclaimed, error) &&
        read_clusters(entry, scenario, arena, &model->clusters, error);
    if (!read) {
        return false;
    }
    model->pool.score.present = json_get(entry, "score") != NULL;
    model->group = arena_text(arena, model->group);
    for (size_t i = 0; i < scenario->pool_count; i++) {
        if (text_equal(scenario->pools[i].group, model->group)) {
            return FIELD_FAIL(error, entry, "there are two pools named \"%s\"", model->group);
        }
    }
    return true;
}

static struct scenario_pool make_copy(const struct pool_entry *entry, size_t index,
                                      struct arena *arena)
{
    struct scenario_pool pool = entry->model;
    /* The policy tells pools apart by name. */
    pool.pool.name = arena_format(arena, "%s %04zu", pool.group, index);
    if (entry->pinned) {
        pool.clusters = (struct indexes){&pool.clusters.items[index % pool.clusters.count], 1};
    }
    if (entry->provider != NULL) {
        struct resource *resource = arena_alloc(arena, sizeof *resource);
        resource->provider = hash_bytes(entry->provider, strlen(entry->provider));
        resource->template = hash_bytes(entry->template, strlen(entry->template));
        pool.pool.resources = (struct resources){resource, 1};
    }
    return pool;
}

bool pools_read(const cJSON *list, struct arena *arena, struct scenario *scenario,
                struct error *error)
{
    scenario->pools = arena_array(arena, SCENARIO_POOLS_MAX, sizeof *scenario->pools);
    size_t handles = 0;
    JSON_EACH (item, list) {
        struct pool_entry entry;
        if (!read_entry(item, scenario, arena, &entry, error)) {
            return false;
        }
        handles += entry.count * entry.model.pool.min_available;
        if (scenario->pool_count + entry.count > SCENARIO_POOLS_MAX ||
            handles > SCENARIO_HANDLES_MAX) {
            return FIELD_FAIL(error, item, TOO_MANY, SCENARIO_POOLS_MAX, SCENARIO_HANDLES_MAX);
        }
        for (size_t i = 0; i < entry.count; i++) {
            scenario->pools[scenario->pool_count++] = make_copy(&entry, i, arena);
        }
    }
    find_rivals(scenario, NULL, arena);
    return true;
}

static struct resources copy_resources(struct resources resources, struct arena *arena)
{
    struct resource *items = arena_array(arena, resources.count, sizeof *items);
    for (size_t i = 0; i < resources.count; i++) {
        items[i] = resources.items[i];
    }
    return (struct resources){items, resources.count};
}

/* The pool refills wherever any of its handles is, bound ones included. */
static struct scenario_pool adopt_pool(const struct pass_pool *source,
                                       const struct inventory *inventory,
                                       const struct scenario *scenario, struct arena *arena)
{
    struct scenario_pool pool = {
        .group = arena_text(arena, source->pool->name),
        .provisioning = scenario->provisioning,
        .unclaimed = scenario->unclaimed,
        .clusters.items = arena_array(arena, scenario->capacity.count, sizeof(size_t)),
        .stock.items = arena_array(arena, source->count, sizeof(size_t)),
    };
    bool seen[SCENARIO_CLUSTERS_MAX] = {0};
    for (size_t i = 0; i < source->count; i++) {
        const struct decision *decision = &source->decisions[i];
        struct clusters names =
            location_find(decision->handle, &inventory->subjects, arena).clusters;
        const struct capacity_cluster *known = NULL;
        for (size_t j = 0; known == NULL && j < names.count; j++) {
            known = capacity_find(&scenario->capacity, names.items[j]);
        }
        if (known == NULL) {
            continue;
        }
        size_t cluster = (size_t)(known - scenario->capacity.clusters);
        if (!seen[cluster]) {
            seen[cluster] = true;
            pool.clusters.items[pool.clusters.count++] = cluster;
        }
        if (decide_needs_ranking(decision)) {
            pool.stock.items[pool.stock.count++] = cluster;
        }
    }
    pool.pool = (struct pool){
        .name = arena_text(arena, source->pool->key),
        .score = source->pool->score,
        .min_available = MAX(source->pool->min_available, pool.stock.count),
        .resources = copy_resources(inventory_pool_resources(inventory, source->pool), arena),
    };
    return pool;
}

bool pools_adopt(const struct inventory *inventory, struct arena *arena, struct scenario *scenario,
                 struct error *error)
{
    AUTO_PASS struct pass pass = {0};
    inventory_fill_pass(inventory, &pass);
    scenario->pools = arena_array(arena, pass.pools.count, sizeof *scenario->pools);
    size_t handles = 0;
    for (size_t i = 0; i < pass.pools.count && pass.pools.items[i].pool != NULL; i++) {
        struct scenario_pool pool = adopt_pool(&pass.pools.items[i], inventory, scenario, arena);
        if (pool.clusters.count == 0 || pool.pool.min_available == 0) {
            scenario->pools_left_out++;
        } else {
            scenario->pools[scenario->pool_count++] = pool;
            handles += pool.pool.min_available;
        }
    }
    if (scenario->pool_count == 0) {
        return FAIL(error, "no pool of the dump has a handle on any of these clusters");
    }
    if (scenario->pool_count > SCENARIO_POOLS_MAX || handles > SCENARIO_HANDLES_MAX) {
        return FAIL(error, "the dump is too large: " TOO_MANY, SCENARIO_POOLS_MAX,
                    SCENARIO_HANDLES_MAX);
    }
    find_rivals(scenario, &inventory->catalog, arena);
    return true;
}
