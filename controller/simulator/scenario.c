#include "simulator/scenario.h"

#include "base/config.h"
#include "base/text.h"
#include "capacity/capacity_file.h"
#include "simulator/pools.h"

#define DEMANDS_MAX 2000

static bool read_positive_duration(const cJSON *map, const char *key, nanos *value,
                                   struct error *error)
{
    if (!config_duration(map, key, value, error)) {
        return false;
    }
    return *value > 0 || CONFIG_FAIL(error, json_get(map, key), "\"%s\" must be above 0", key);
}

static bool read_start(const cJSON *map, const struct scenario *scenario, nanos *start,
                       struct error *error)
{
    if (!config_duration(map, "start", start, error)) {
        return false;
    }
    return *start < scenario->duration ||
           CONFIG_FAIL(error, json_get(map, "start"), "\"start\" is past the scenario's duration");
}

static bool read_settings(const cJSON *root, struct arena *arena, struct scenario *scenario,
                          struct error *error)
{
    const char *refill = "random";
    double overload = 100 * scenario->overload;
    bool read = config_text(root, "name", &scenario->name, error) &&
                config_text(root, "description", &scenario->description, error) &&
                config_duration(root, "warmUp", &scenario->warm_up, error) &&
                read_positive_duration(root, "duration", &scenario->duration, error) &&
                read_positive_duration(root, "staleness", &scenario->staleness, error) &&
                config_duration(root, "provisioning", &scenario->provisioning, error) &&
                config_duration(root, "unclaimed", &scenario->unclaimed, error) &&
                config_text(root, "refill", &refill, error) &&
                config_number(root, "overloadPercent", 1, 1000, &overload, error) &&
                config_count(root, "seeds", 1, SCENARIO_SEEDS_MAX, &scenario->seeds, error);
    if (!read) {
        return false;
    }
    scenario->name = arena_text(arena, scenario->name);
    scenario->description = arena_text(arena, scenario->description);
    scenario->overload = overload / 100;
    scenario->refill_best = text_equal(refill, "best");
    if (!scenario->refill_best && !text_equal(refill, "random")) {
        return CONFIG_FAIL(error, json_get(root, "refill"), "\"refill\" must be random or best");
    }
    if ((scenario->warm_up + scenario->duration) / scenario->staleness > SCENARIO_TICKS_MAX) {
        return CONFIG_FAIL(error, json_get(root, "duration"),
                           "\"warmUp\" and \"duration\" come to more than %d times \"staleness\"",
                           SCENARIO_TICKS_MAX);
    }
    return true;
}

static bool read_filled_list(const cJSON *root, const char *key, size_t max, const cJSON **list,
                             struct error *error)
{
    if (!config_required(root, FIELDS(key), error) || !config_list(root, key, list, error)) {
        return false;
    }
    size_t count = json_count(*list);
    return (count > 0 && count <= max) ||
           CONFIG_FAIL(error, *list, "\"%s\" must have from 1 to %zu entries", key, max);
}

static bool read_demand_pools(const cJSON *entry, const struct scenario *scenario,
                              struct arena *arena, struct indexes *pools, struct error *error)
{
    const char *name = NULL;
    if (!config_text(entry, "pool", &name, error)) {
        return false;
    }
    pools->items = arena_array(arena, scenario->pool_count, sizeof *pools->items);
    for (size_t i = 0; i < scenario->pool_count; i++) {
        if (name == NULL || text_equal(name, scenario->pools[i].group)) {
            pools->items[pools->count++] = i;
        }
    }
    return pools->count > 0 ||
           CONFIG_FAIL(error, json_get(entry, "pool"), "there is no pool named \"%s\"%s", name,
                       scenario->pools_left_out > 0 ? " with a handle on these clusters" : "");
}

static bool read_demand(const cJSON *entry, const struct scenario *scenario, struct arena *arena,
                        struct demand *demand, struct error *error)
{
    bool read = config_known(entry,
                             FIELDS("pool", "perHour", "count", "start", "within", "cpu", "memory",
                                    "lifetime"),
                             error) &&
                config_required(entry, FIELDS("cpu", "memory", "lifetime"), error) &&
                read_demand_pools(entry, scenario, arena, &demand->pools, error) &&
                config_number(entry, "perHour", 0, SCENARIO_CLAIMS_MAX, &demand->per_hour, error) &&
                config_count(entry, "count", 1, SCENARIO_CLAIMS_MAX, &demand->count, error) &&
                config_quantity(entry, "cpu", &demand->cpu, error) &&
                config_quantity(entry, "memory", &demand->memory, error) &&
                read_positive_duration(entry, "lifetime", &demand->lifetime, error) &&
                read_start(entry, scenario, &demand->start, error);
    if (!read) {
        return false;
    }
    if ((demand->per_hour > 0) == (demand->count > 0)) {
        return CONFIG_FAIL(error, entry, "give either \"perHour\", above 0, or \"count\"");
    }
    if (demand->count == 0 && json_get(entry, "start") == NULL &&
        json_get(entry, "within") == NULL) {
        demand->start = -scenario->warm_up;
    }
    nanos rest = scenario->duration - demand->start;
    demand->within = rest;
    if (!read_positive_duration(entry, "within", &demand->within, error)) {
        return false;
    }
    return demand->within <= rest || CONFIG_FAIL(error, json_get(entry, "within"),
                                                 "\"within\" runs past the scenario's duration");
}

static bool read_demands(const cJSON *root, struct arena *arena, struct scenario *scenario,
                         struct error *error)
{
    const cJSON *list = NULL;
    if (!read_filled_list(root, "claims", DEMANDS_MAX, &list, error)) {
        return false;
    }
    scenario->demands = arena_array(arena, json_count(list), sizeof *scenario->demands);
    double total = 0;
    JSON_EACH (entry, list) {
        struct demand *demand = &scenario->demands[scenario->demand_count++];
        if (!read_demand(entry, scenario, arena, demand, error)) {
            return false;
        }
        total += (double)demand->count + demand->per_hour * (double)demand->within / (double)HOUR;
        if (total > SCENARIO_CLAIMS_MAX) {
            return CONFIG_FAIL(error, entry, "a scenario holds at most %d claims",
                               SCENARIO_CLAIMS_MAX);
        }
    }
    return true;
}

static bool read_closures(const cJSON *root, struct arena *arena, struct scenario *scenario,
                          struct error *error)
{
    const cJSON *list = NULL;
    if (!config_list(root, "maintenance", &list, error)) {
        return false;
    }
    scenario->closures = arena_array(arena, json_count(list), sizeof *scenario->closures);
    JSON_EACH (entry, list) {
        struct closure *closure = &scenario->closures[scenario->closure_count++];
        bool read =
            config_known(entry, FIELDS("cluster", "start", "duration"), error) &&
            config_required(entry, FIELDS("cluster", "start", "duration"), error) &&
            pools_find_cluster(scenario, json_get(entry, "cluster"), &closure->cluster, error) &&
            read_start(entry, scenario, &closure->start, error) &&
            read_positive_duration(entry, "duration", &closure->end, error);
        if (!read) {
            return false;
        }
        closure->end += closure->start;
    }
    return true;
}

static bool read_pools(const cJSON *root, const struct fleet *fleet, struct arena *arena,
                       struct scenario *scenario, struct error *error)
{
    if (fleet != NULL) {
        return pools_adopt(fleet, arena, scenario, error);
    }
    if (json_get(root, "pools") == NULL) {
        return CONFIG_FAIL(error, root, "there are no \"pools\"; list them, or give --from DUMP");
    }
    const cJSON *list = NULL;
    return read_filled_list(root, "pools", SCENARIO_POOLS_MAX, &list, error) &&
           pools_read(list, arena, scenario, error);
}

struct scenario scenario_defaults(void)
{
    return (struct scenario){
        .name = "Scenario",
        .description = "",
        .staleness = 30 * SECOND,
        .provisioning = 20 * MINUTE,
        .unclaimed = 24 * HOUR,
        .overload = 0.85,
        .seeds = 1,
    };
}

bool scenario_parse(struct slice text, const struct fleet *fleet, struct arena *arena,
                    struct scenario *scenario, struct error *error)
{
    AUTO_JSON cJSON *root = yaml_parse(text, error);
    if (root == NULL) {
        return false;
    }
    if (json_get(root, "items") != NULL) {
        return CONFIG_FAIL(error, root,
                           fleet != NULL ? "this is a dump, where a scenario was expected"
                                         : "this is a dump, but it has no pools");
    }
    *scenario = scenario_defaults();
    const cJSON *clusters = NULL;
    return config_known(root,
                        FIELDS("name", "description", "warmUp", "duration", "staleness",
                               "provisioning", "unclaimed", "refill", "overloadPercent", "seeds",
                               "clusters", "pools", "claims", "maintenance"),
                        error) &&
           config_required(root, FIELDS("duration"), error) &&
           read_settings(root, arena, scenario, error) &&
           read_filled_list(root, "clusters", SCENARIO_CLUSTERS_MAX, &clusters, error) &&
           capacity_read_clusters(clusters, arena, &scenario->capacity, error) &&
           read_pools(root, fleet, arena, scenario, error) &&
           read_demands(root, arena, scenario, error) &&
           read_closures(root, arena, scenario, error);
}
