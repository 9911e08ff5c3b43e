#include "simulator/scenario_file.h"

#include "base/field.h"
#include "base/text.h"
#include "capacity/capacity_file.h"
#include "simulator/pools.h"

#define DEMANDS_MAX 2000
#define MEMORY_PER_CORE (4096.0 * MIB) /* in a random fleet */

static bool read_positive_duration(const cJSON *map, const char *key, nanos *value,
                                   struct error *error)
{
    if (!field_duration(map, key, value, error)) {
        return false;
    }
    return *value > 0 || FIELD_FAIL(error, json_get(map, key), "\"%s\" must be above 0", key);
}

static bool read_start(const cJSON *map, const struct scenario *scenario, nanos *start,
                       struct error *error)
{
    if (!field_duration(map, "start", start, error)) {
        return false;
    }
    return *start < scenario->duration ||
           FIELD_FAIL(error, json_get(map, "start"), "\"start\" is past the scenario's duration");
}

/* Sets `*index` to the word's position in `words`, if the field is there. */
static bool read_word(const cJSON *root, const char *key, const char *const *words,
                      const char *choices, size_t *index, struct error *error)
{
    const char *word = words[*index];
    if (!field_text(root, key, &word, error)) {
        return false;
    }
    for (*index = 0; words[*index] != NULL; ++*index) {
        if (strcmp(word, words[*index]) == 0) {
            return true;
        }
    }
    return FIELD_FAIL(error, json_get(root, key), "\"%s\" must be %s", key, choices);
}

static bool read_rules(const cJSON *root, struct scenario *scenario, struct error *error)
{
    size_t refill = 0;
    size_t formula = FORMULA_LINEAR;
    const cJSON *compare = NULL;
    bool read =
        read_word(root, "refill",
                  FIELDS("random", "best", "sandbox", "two-choices", "place", "pool"),
                  "random or best, or else place, pool, sandbox or two-choices", &refill, error) &&
        read_word(root, "formula", FIELDS("linear", "stretched"), "linear or stretched", &formula,
                  error) &&
        field_list(root, "compare", &compare, error);
    if (!read) {
        return false;
    }
    scenario->refill = (enum refill)(REFILL_RANDOM + refill);
    scenario->formula = (enum formula)formula;
    JSON_EACH (name, compare) {
        struct error cause;
        if (!strategy_set_add(&scenario->compare, field_scalar(name), &cause)) {
            return FIELD_FAIL(error, name, "%s", cause.message);
        }
    }
    return true;
}

static bool read_settings(const cJSON *root, struct arena *arena, struct scenario *scenario,
                          struct error *error)
{
    double idle = 0;
    double overload = 100 * scenario->overload;
    bool read = field_text(root, "name", &scenario->name, error) &&
                field_text(root, "description", &scenario->description, error) &&
                field_duration(root, "warmUp", &scenario->warm_up, error) &&
                read_positive_duration(root, "duration", &scenario->duration, error) &&
                read_positive_duration(root, "staleness", &scenario->staleness, error) &&
                field_duration(root, "provisioning", &scenario->provisioning, error) &&
                field_duration(root, "unclaimed", &scenario->unclaimed, error) &&
                field_duration(root, "ramp", &scenario->ramp, error) &&
                field_number(root, "idlePercent", 0, 100, &idle, error) &&
                field_bool(root, "labState", &scenario->has_lab_state, error) &&
                read_rules(root, scenario, error) &&
                field_number(root, "overloadPercent", 1, 1000, &overload, error) &&
                field_count(root, "seeds", 1, SCENARIO_SEEDS_MAX, &scenario->seeds, error);
    if (!read) {
        return false;
    }
    scenario->name = arena_text(arena, scenario->name);
    scenario->description = arena_text(arena, scenario->description);
    scenario->overload = overload / 100;
    scenario->idle = idle / 100;
    if ((scenario->warm_up + scenario->duration) / scenario->staleness > SCENARIO_TICKS_MAX) {
        return FIELD_FAIL(error, json_get(root, "duration"),
                          "\"warmUp\" and \"duration\" come to more than %d times \"staleness\"",
                          SCENARIO_TICKS_MAX);
    }
    return true;
}

static bool read_filled_list(const cJSON *root, const char *key, size_t max, const cJSON **list,
                             struct error *error)
{
    if (!field_required(root, FIELDS(key), error) || !field_list(root, key, list, error)) {
        return false;
    }
    size_t count = json_count(*list);
    return (count > 0 && count <= max) ||
           FIELD_FAIL(error, *list, "\"%s\" must have from 1 to %zu entries", key, max);
}

static bool read_range(const cJSON *map, const char *key, double min, double max,
                       struct range *range, struct error *error)
{
    const cJSON *list = NULL;
    if (!field_list(map, key, &list, error)) {
        return false;
    }
    bool read = json_count(list) == 2 &&
                field_number(list->child, "", min, max, &range->low, error) &&
                field_number(list->child->next, "", range->low, max, &range->high, error);
    return (read && range->low >= min && range->high >= range->low) ||
           FIELD_FAIL(error, json_get(map, key), "\"%s\" must be [LOW, HIGH], from %.0f to %.0f",
                      key, min, max);
}

static bool read_random_fleet(const cJSON *map, struct arena *arena, struct scenario *scenario,
                              struct error *error)
{
    struct random_fleet *fleet = arena_alloc(arena, sizeof *fleet);
    bool read = field_known(map, FIELDS("clusters", "cpu", "usedPercent"), error) &&
                field_required(map, FIELDS("clusters", "cpu", "usedPercent"), error) &&
                read_range(map, "clusters", 1, SCENARIO_CLUSTERS_MAX, &fleet->clusters, error) &&
                read_range(map, "cpu", 1, 1e6, &fleet->cpu, error) &&
                read_range(map, "usedPercent", 0, 100, &fleet->used_percent, error);
    if (!read) {
        return false;
    }
    scenario->random_fleet = fleet;
    struct capacity *capacity = &scenario->capacity;
    capacity->count = (size_t)fleet->clusters.high;
    capacity->clusters = arena_array(arena, capacity->count, sizeof *capacity->clusters);
    struct capacity_resource *core = arena_array(arena, 2, sizeof *core);
    core[0] = (struct capacity_resource){
        .name = "cpu", .capacity = 1, .used = 0, .limit = CAPACITY_NO_LIMIT};
    core[1] = (struct capacity_resource){
        .name = "memory", .capacity = MEMORY_PER_CORE, .used = 0, .limit = CAPACITY_NO_LIMIT};
    for (size_t i = 0; i < capacity->count; i++) {
        capacity->clusters[i] = (struct capacity_cluster){
            .name = arena_format(arena, "c%03zu", i + 1), .resources = core, .resource_count = 2};
    }
    return true;
}

static bool read_fleet(const cJSON *root, struct arena *arena, struct scenario *scenario,
                       struct error *error)
{
    const cJSON *random = json_get(root, "randomFleet");
    if (random != NULL && json_get(root, "clusters") != NULL) {
        return FIELD_FAIL(error, random, "give either \"clusters\" or \"randomFleet\"");
    }
    if (random != NULL) {
        return read_random_fleet(random, arena, scenario, error);
    }
    const cJSON *clusters = NULL;
    return read_filled_list(root, "clusters", SCENARIO_CLUSTERS_MAX, &clusters, error) &&
           capacity_read_clusters(clusters, arena, &scenario->capacity, error);
}

static bool read_demand_pools(const cJSON *entry, const struct scenario *scenario,
                              struct arena *arena, struct indexes *pools, struct error *error)
{
    const char *name = NULL;
    if (!field_text(entry, "pool", &name, error)) {
        return false;
    }
    pools->items = arena_array(arena, scenario->pool_count, sizeof *pools->items);
    for (size_t i = 0; i < scenario->pool_count; i++) {
        if (name == NULL || text_equal(name, scenario->pools[i].group)) {
            pools->items[pools->count++] = i;
        }
    }
    return pools->count > 0 ||
           FIELD_FAIL(error, json_get(entry, "pool"), "there is no pool named \"%s\"%s", name,
                      scenario->pools_left_out > 0 ? " with a handle on these clusters" : "");
}

static bool read_demand(const cJSON *entry, const struct scenario *scenario, struct arena *arena,
                        struct demand *demand, struct error *error)
{
    struct work_amount *amounts = arena_array(arena, 2, sizeof *amounts);
    amounts[0].resource = "cpu";
    amounts[1].resource = "memory";
    demand->size = (struct work_size){amounts, 2};
    bool read = field_known(entry,
                            FIELDS("pool", "perHour", "count", "start", "within", "cpu", "memory",
                                   "lifetime", "stoppedUntil", "runtime", "pause", "onDemand"),
                            error) &&
                field_required(entry, FIELDS("cpu", "memory", "lifetime"), error) &&
                read_demand_pools(entry, scenario, arena, &demand->pools, error) &&
                field_number(entry, "perHour", 0, SCENARIO_CLAIMS_MAX, &demand->per_hour, error) &&
                field_count(entry, "count", 1, SCENARIO_CLAIMS_MAX, &demand->count, error) &&
                field_quantity(entry, "cpu", &amounts[0].amount, error) &&
                field_quantity(entry, "memory", &amounts[1].amount, error) &&
                read_positive_duration(entry, "lifetime", &demand->lifetime, error) &&
                field_duration(entry, "stoppedUntil", &demand->stopped_until, error) &&
                field_duration(entry, "runtime", &demand->runtime, error) &&
                field_duration(entry, "pause", &demand->pause, error) &&
                field_bool(entry, "onDemand", &demand->is_on_demand, error) &&
                read_start(entry, scenario, &demand->start, error);
    if (!read) {
        return false;
    }
    if ((demand->per_hour > 0) == (demand->count > 0)) {
        return FIELD_FAIL(error, entry, "give either \"perHour\", above 0, or \"count\"");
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
    return demand->within <= rest || FIELD_FAIL(error, json_get(entry, "within"),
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
            return FIELD_FAIL(error, entry, "a scenario holds at most %d claims",
                              SCENARIO_CLAIMS_MAX);
        }
    }
    scenario_link_demands(scenario);
    return true;
}

static bool read_closures(const cJSON *root, struct arena *arena, struct scenario *scenario,
                          struct error *error)
{
    const cJSON *list = NULL;
    if (!field_list(root, "maintenance", &list, error)) {
        return false;
    }
    scenario->closures = arena_array(arena, json_count(list), sizeof *scenario->closures);
    JSON_EACH (entry, list) {
        struct closure *closure = &scenario->closures[scenario->closure_count++];
        bool read =
            field_known(entry, FIELDS("cluster", "start", "duration"), error) &&
            field_required(entry, FIELDS("cluster", "start", "duration"), error) &&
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

static bool read_pools(const cJSON *root, const struct inventory *inventory, struct arena *arena,
                       struct scenario *scenario, struct error *error)
{
    if (inventory != NULL) {
        return pools_adopt(inventory, arena, scenario, error);
    }
    if (json_get(root, "pools") == NULL) {
        return FIELD_FAIL(error, root, "there are no \"pools\"; list them, or give --from DUMP");
    }
    const cJSON *list = NULL;
    return read_filled_list(root, "pools", SCENARIO_POOLS_MAX, &list, error) &&
           pools_read(list, arena, scenario, error);
}

bool scenario_parse(struct slice text, const struct inventory *inventory, struct arena *arena,
                    struct scenario *scenario, struct error *error)
{
    AUTO_JSON cJSON *root = yaml_parse(text, error);
    if (root == NULL) {
        return false;
    }
    if (json_get(root, "items") != NULL) {
        return FIELD_FAIL(error, root,
                          inventory != NULL ? "this is a dump, where a scenario was expected"
                                            : "this is a dump, but it has no pools");
    }
    *scenario = scenario_defaults();
    return field_known(root,
                       FIELDS("name", "description", "warmUp", "duration", "staleness",
                              "provisioning", "unclaimed", "refill", "overloadPercent", "seeds",
                              "ramp", "idlePercent", "labState", "formula", "compare", "clusters",
                              "randomFleet", "pools", "claims", "maintenance"),
                       error) &&
           field_required(root, FIELDS("duration"), error) &&
           read_settings(root, arena, scenario, error) &&
           read_fleet(root, arena, scenario, error) &&
           read_pools(root, inventory, arena, scenario, error) &&
           read_demands(root, arena, scenario, error) &&
           read_closures(root, arena, scenario, error);
}
