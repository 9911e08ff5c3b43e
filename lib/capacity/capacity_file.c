#include "capacity/capacity_file.h"

#include "base/config.h"
#include "base/map.h"
#include "base/mem.h"

#define REASON_MAX 1024
/* Use this far past the capacity is a slip of units, such as 600Gi of 2048. */
#define OVERCOMMIT_MAX 1000

static bool read_resource(const cJSON *cluster, const char *key, struct capacity_resource *resource,
                          struct error *error)
{
    const cJSON *map = json_get(cluster, key);
    *resource = (struct capacity_resource){.name = key, .limit = CAPACITY_NO_LIMIT};
    const char *const *fields = FIELDS("capacity", "used");
    if (!config_known(map, fields, error) || !config_required(map, fields, error) ||
        !config_quantity(map, "capacity", &resource->capacity, error) ||
        !config_quantity(map, "used", &resource->used, error)) {
        return false;
    }
    if (resource->capacity <= 0) {
        return CONFIG_FAIL(error, map, "%s: the capacity must be above 0", key);
    }
    if (resource->used / resource->capacity > OVERCOMMIT_MAX) {
        return CONFIG_FAIL(error, map, "%s: used is over %d times the capacity; check the units",
                           key, OVERCOMMIT_MAX);
    }
    return true;
}

static bool read_cluster(const cJSON *map, struct arena *arena, struct capacity_cluster *cluster,
                         struct error *error)
{
    const char *name = "";
    const char *reason = "";
    bool maintenance = false;
    cluster->resource_count = 2;
    cluster->resources = arena_array(arena, 2, sizeof *cluster->resources);
    if (!config_known(map, FIELDS("name", "cpu", "memory", "maintenance", "reason"), error) ||
        !config_required(map, FIELDS("name", "cpu", "memory"), error) ||
        !config_text(map, "name", &name, error) || !config_text(map, "reason", &reason, error) ||
        !config_bool(map, "maintenance", &maintenance, error) ||
        !read_resource(map, "cpu", &cluster->resources[0], error) ||
        !read_resource(map, "memory", &cluster->resources[1], error)) {
        return false;
    }
    if (name[0] == '\0' || strlen(name) > CANDIDATE_NAME_MAX) {
        return CONFIG_FAIL(error, map, "name: must be from 1 to %d bytes", CANDIDATE_NAME_MAX);
    }
    if (strlen(reason) > REASON_MAX) {
        return CONFIG_FAIL(error, map, "reason: must be at most %d bytes", REASON_MAX);
    }
    cluster->name = arena_text(arena, name);
    if (maintenance) {
        cluster->exclusion = CAPACITY_MAINTENANCE;
        cluster->reason =
            arena_format(arena, "in maintenance%s%s", reason[0] != '\0' ? ": " : "", reason);
    }
    return true;
}

static bool count_clusters(const cJSON *documents, size_t *count, struct error *error)
{
    JSON_EACH (document, documents) {
        const cJSON *clusters = NULL;
        if (!config_known(document, FIELDS("clusters"), error) ||
            !config_list(document, "clusters", &clusters, error)) {
            return false;
        }
        *count += json_count(clusters);
    }
    /* An empty file is more likely a failed write than a wish to exclude every cluster. */
    return *count > 0 || FAIL(error, "line 1: no cluster is listed under \"clusters\"");
}

/* `capacity` has room for them. */
static bool add_clusters(const cJSON *list, struct arena *arena, struct map *seen,
                         struct capacity *capacity, struct error *error)
{
    JSON_EACH (item, list) {
        struct capacity_cluster *cluster = &capacity->clusters[capacity->count++];
        if (!read_cluster(item, arena, cluster, error)) {
            return false;
        }
        if (map_put(seen, slice_of(cluster->name), cluster) != NULL) {
            return CONFIG_FAIL(error, item, "cluster \"%s\" is listed twice", cluster->name);
        }
    }
    return true;
}

static int by_name(const void *a, const void *b)
{
    return strcmp(((const struct capacity_cluster *)a)->name,
                  ((const struct capacity_cluster *)b)->name);
}

bool capacity_parse(struct slice text, struct arena *arena, struct capacity *capacity,
                    struct error *error)
{
    /* Nearly all JSON reads as YAML, and only that way do errors get their line. */
    AUTO_JSON cJSON *documents = yaml_parse_all(text, error);
    if (documents == NULL) {
        documents = yaml_parse_dump(text, error);
    }
    size_t count = 0;
    if (documents == NULL || !count_clusters(documents, &count, error)) {
        return false;
    }
    struct capacity parsed = {.clusters = arena_array(arena, count, sizeof *parsed.clusters)};
    struct map seen = {0};
    bool good = true;
    JSON_EACH (document, documents) {
        good = good && add_clusters(json_get(document, "clusters"), arena, &seen, &parsed, error);
    }
    map_free(&seen, NULL);
    if (good) {
        mem_sort(parsed.clusters, parsed.count, sizeof *parsed.clusters, by_name);
        *capacity = parsed;
    }
    return good;
}

bool capacity_read_clusters(const cJSON *list, struct arena *arena, struct capacity *capacity,
                            struct error *error)
{
    *capacity =
        (struct capacity){arena_array(arena, json_count(list), sizeof *capacity->clusters), 0};
    struct map seen = {0};
    bool good = add_clusters(list, arena, &seen, capacity, error);
    map_free(&seen, NULL);
    if (good) {
        mem_sort(capacity->clusters, capacity->count, sizeof *capacity->clusters, by_name);
    }
    return good;
}
