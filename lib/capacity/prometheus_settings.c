#include "capacity/prometheus_settings.h"

#include "base/field.h"
#include "base/units.h"
#include "capacity/presets.h"

#define INTERVAL_MIN (100 * MILLISECOND)
#define LABEL_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_"
#define LABEL_MAX 63

const char *const query_kind_names[QUERY_KIND_COUNT] = {
    [QUERY_CAPACITY] = "capacity", [QUERY_USED] = "used", [QUERY_UTILIZATION] = "utilization"};

const char *const fact_names[FACT_COUNT + 1] = {
    [FACT_ALLOCATABLE] = "allocatable",
    [FACT_TAINTS] = "taints",
    [FACT_REQUESTED] = "requested",
    [FACT_PODS] = "pods",
    [FACT_CPU_USE] = "cpuUse",
    [FACT_MEMORY_USE] = "memoryUse",
    [FACT_CORDONED] = "cordoned",
    [FACT_READY] = "ready",
    [FACT_EXPORTER_DOWN] = "exporterDown",
};

/* A device's name has a domain, as in nvidia.com/gpu or nvidia_com_gpu. */
static bool is_node_resource(const char *name)
{
    const char *separator = strpbrk(name, "._");
    struct slice rest = slice_of(name);
    return capacity_is_essential(name) || slice_skip(&rest, "hugepages") ||
           work_same_resource(name, "ephemeral-storage") ||
           (separator != NULL && strpbrk(separator + 1, "/_") != NULL);
}

bool prometheus_facts_cover(const struct prometheus_settings *settings, const char *resource)
{
    return settings != NULL && settings->facts[FACT_ALLOCATABLE].count > 0 &&
           is_node_resource(resource);
}

const struct resource_queries *prometheus_queries_for(const struct prometheus_settings *settings,
                                                      const char *resource)
{
    for (size_t i = 0; settings != NULL && i < settings->resource_count; i++) {
        if (work_same_resource(settings->resources[i].resource, resource)) {
            return &settings->resources[i];
        }
    }
    return NULL;
}

static struct resource_queries *find_or_add(struct prometheus_settings *settings, const char *name,
                                            struct arena *arena, struct error *error)
{
    const struct resource_queries *earlier = prometheus_queries_for(settings, name);
    if (earlier != NULL) {
        return &settings->resources[earlier - settings->resources];
    }
    if (settings->resource_count == CAPACITY_RESOURCES_MAX) {
        error_set(error, "there are over %d resources", CAPACITY_RESOURCES_MAX);
        return NULL;
    }
    settings->resources[settings->resource_count].resource = arena_text(arena, name);
    return &settings->resources[settings->resource_count++];
}

static bool read_resource(const cJSON *item, struct arena *arena,
                          struct prometheus_settings *settings, struct error *error)
{
    struct resource_queries *queries = capacity_check_resource_name(item->string, error)
                                           ? find_or_add(settings, item->string, arena, error)
                                           : NULL;
    if (queries == NULL) {
        return FIELD_FAIL(error, item, "queries: %s", error->message);
    }
    if (!field_known(item, FIELDS("capacity", "used", "utilization"), error)) {
        return false;
    }
    /* Whoever replaces `used` expects the figure to be theirs, not raised by the preset's. */
    if (json_get(item, "used") != NULL || json_get(item, "utilization") != NULL) {
        queries->texts[QUERY_UTILIZATION] = NULL;
        if (capacity_is_essential(item->string)) {
            settings->facts[strcmp(item->string, "cpu") == 0 ? FACT_CPU_USE : FACT_MEMORY_USE]
                .count = 0;
        }
    }
    bool has_query = prometheus_facts_cover(settings, item->string);
    for (size_t kind = 0; kind < QUERY_KIND_COUNT; kind++) {
        if (!prometheus_read_text(item, query_kind_names[kind], arena, &queries->texts[kind],
                                  error)) {
            return false;
        }
        has_query = has_query || queries->texts[kind] != NULL;
    }
    return has_query ||
           FIELD_FAIL(error, item, "%s: needs a query for used, capacity or both", item->string);
}

static bool read_fact(const cJSON *nodes, enum fact fact, struct arena *arena,
                      struct fact_sources *sources, struct error *error)
{
    const cJSON *map = NULL;
    if (!field_object(nodes, fact_names[fact], &map, error)) {
        return false;
    }
    if (json_count(map) > FACT_SOURCES_MAX) {
        return FIELD_FAIL(error, map, "%s: has over %d sources", map->string, FACT_SOURCES_MAX);
    }
    sources->count = map != NULL ? 0 : sources->count;
    JSON_EACH (item, map) {
        struct fact_source *source = &sources->items[sources->count++];
        *source = (struct fact_source){.series = arena_text(arena, item->string)};
        if (!prometheus_read_text(item, "", arena, &source->text, error)) {
            return false;
        }
        if (source->text == NULL) {
            return FIELD_FAIL(error, item, "%.60s: needs a query", item->string);
        }
    }
    return true;
}

static bool read_facts(const cJSON *nodes, struct arena *arena,
                       struct prometheus_settings *settings, struct error *error)
{
    if (nodes != NULL && !field_known(nodes, fact_names, error)) {
        return false;
    }
    for (enum fact fact = 0; fact < FACT_COUNT; fact++) {
        if (!read_fact(nodes, fact, arena, &settings->facts[fact], error)) {
            return false;
        }
    }
    if (json_get(nodes, fact_names[FACT_ALLOCATABLE]) == NULL) {
        return true;
    }
    for (const char *const *name = FIELDS("cpu", "memory"); *name != NULL; name++) {
        struct resource_queries *queries = find_or_add(settings, *name, arena, error);
        if (queries == NULL) {
            return false;
        }
        *queries = (struct resource_queries){.resource = *name};
    }
    return true;
}

static bool read_ignored(const cJSON *section, struct arena *arena, struct name_list *ignored,
                         struct error *error)
{
    const cJSON *list = NULL;
    if (!field_list(section, "ignoreClusters", &list, error)) {
        return false;
    }
    if (json_count(list) > IGNORED_CLUSTERS_MAX) {
        return FIELD_FAIL(error, list, "ignoreClusters: there are over %d", IGNORED_CLUSTERS_MAX);
    }
    const char **names = arena_array(arena, json_count(list), sizeof *names);
    *ignored = list != NULL ? (struct name_list){names, 0} : *ignored;
    JSON_EACH (item, list) {
        if (!prometheus_read_text(item, "", arena, &names[ignored->count], error)) {
            return false;
        }
        ignored->count += names[ignored->count] != NULL ? 1 : 0;
    }
    return true;
}

/* The fields that a preset has too. One preset may start from another. */
/* NOLINTNEXTLINE(misc-no-recursion): only as deep as the built-in presets go. */
static bool read_queries(const cJSON *section, struct arena *arena,
                         struct prometheus_settings *settings, struct error *error)
{
    const char *preset = NULL;
    const cJSON *queries = NULL;
    if (!field_text(section, "preset", &preset, error)) {
        return false;
    }
    if (preset != NULL && !prometheus_use_preset(settings, preset, arena, error)) {
        return FIELD_FAIL(error, json_get(section, "preset"), "preset: %s", error->message);
    }
    if (!prometheus_read_text(section, "timestampQuery", arena, &settings->timestamp_query,
                              error) ||
        !read_ignored(section, arena, &settings->ignored, error) ||
        !read_facts(json_get(section, "nodes"), arena, settings, error) ||
        !field_object(section, "queries", &queries, error)) {
        return false;
    }
    JSON_EACH (item, queries) {
        if (!read_resource(item, arena, settings, error)) {
            return false;
        }
    }
    return true;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
bool prometheus_use_preset(struct prometheus_settings *settings, const char *name,
                           struct arena *arena, struct error *error)
{
    struct slice text = {0};
    AUTO_JSON cJSON *preset = preset_find(name, &text, error) ? yaml_parse(text, error) : NULL;
    return preset != NULL && read_queries(preset, arena, settings, error);
}

static bool is_label_name(const char *name)
{
    return name != NULL && strspn(name, LABEL_LETTERS) > 0 && strlen(name) <= LABEL_MAX &&
           strspn(name, LABEL_LETTERS "0123456789") == strlen(name);
}

static bool check(const cJSON *section, const struct prometheus_settings *settings,
                  struct error *error)
{
    if (!is_label_name(settings->cluster_label)) {
        return FIELD_FAIL(error, section,
                          "clusterLabel: must be a label's name: letters, digits and _");
    }
    if (settings->interval < INTERVAL_MIN) {
        return FIELD_FAIL(error, section, "interval: must be at least 100ms");
    }
    if (settings->max_age <= settings->interval) {
        return FIELD_FAIL(error, section, "maxAge (%s) must be longer than the interval (%s)",
                          units_format_duration(settings->max_age).text,
                          units_format_duration(settings->interval).text);
    }
    if (settings->access.url == NULL) {
        return settings->cluster == NULL || FIELD_FAIL(error, section, "\"url\" is missing");
    }
    bool has_query = settings->facts[FACT_ALLOCATABLE].count > 0;
    for (size_t i = 0; i < settings->resource_count * QUERY_KIND_COUNT; i++) {
        has_query |= settings->resources[i / QUERY_KIND_COUNT].texts[i % QUERY_KIND_COUNT] != NULL;
    }
    return has_query ||
           FIELD_FAIL(error, section,
                      "prometheus: needs a preset (acm, kube-prometheus or openshift) or queries");
}

const struct prometheus_settings *prometheus_settings_read(const cJSON *section,
                                                           const char *cluster,
                                                           const struct prometheus_settings *top,
                                                           struct arena *arena, struct error *error)
{
    static const struct prometheus_settings defaults = {
        .cluster_label = "cluster", .interval = 30 * SECOND, .max_age = 15 * MINUTE};
    struct prometheus_settings *settings = arena_alloc(arena, sizeof *settings);
    *settings = top != NULL ? *top : defaults;
    settings->cluster = cluster;
    settings->name =
        cluster != NULL ? arena_format(arena, "Prometheus of %s", cluster) : "Prometheus";
    if (settings->access.url != NULL) {
        settings->access = (struct prometheus_access){0};
    }
    bool good =
        field_known(section,
                    FIELDS("url", "tokenFile", "basicAuth", "caFile", "certFile", "keyFile",
                           "headers", "params", "preset", "clusterLabel", "ignoreClusters",
                           "interval", "maxAge", "queries", "nodes", "timestampQuery"),
                    error) &&
        prometheus_access_read(section, arena, &settings->access, error) &&
        prometheus_read_text(section, "clusterLabel", arena, &settings->cluster_label, error) &&
        field_duration(section, "interval", &settings->interval, error) &&
        field_duration(section, "maxAge", &settings->max_age, error) &&
        read_queries(section, arena, settings, error) && check(section, settings, error);
    return good ? settings : NULL;
}
