#include "capacity/prometheus_settings.h"

#include "base/field.h"
#include "base/units.h"
#include "capacity/presets.h"

#define INTERVAL_MIN (100 * MILLISECOND)
#define LABEL_PLACEHOLDER "$clusterLabel"
#define LABEL_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_"
#define LABEL_MAX 63

const char *const query_kind_names[QUERY_KIND_COUNT] = {
    [QUERY_CAPACITY] = "capacity", [QUERY_USED] = "used", [QUERY_UTILIZATION] = "utilization"};

/* Copies a text into the arena, if the field is there. An empty one gives NULL. */
static bool read_text(const cJSON *map, const char *key, struct arena *arena, const char **value,
                      struct error *error)
{
    const char *text = NULL;
    if (!field_text(map, key, &text, error)) {
        return false;
    }
    if (text == NULL) {
        return true;
    }
    struct slice trimmed = slice_trim(slice_of(text));
    if (trimmed.len > QUERY_TEXT_MAX) {
        return FIELD_FAIL(error, json_get(map, key), "%s: must be at most %d bytes", key,
                          QUERY_TEXT_MAX);
    }
    *value = trimmed.len > 0 ? arena_copy(arena, trimmed) : NULL;
    return true;
}

const struct resource_queries *prometheus_queries_for(const struct prometheus_settings *settings,
                                                      const char *resource)
{
    for (size_t i = 0; settings != NULL && i < settings->resource_count; i++) {
        if (strcmp(settings->resources[i].resource, resource) == 0) {
            return &settings->resources[i];
        }
    }
    return NULL;
}

static bool read_resource(const cJSON *item, struct arena *arena,
                          struct prometheus_settings *settings, struct error *error)
{
    if (!capacity_check_resource_name(item->string, error)) {
        return FIELD_FAIL(error, item, "queries: %s", error->message);
    }
    if (!field_known(item, FIELDS("capacity", "used", "utilization"), error)) {
        return false;
    }
    const struct resource_queries *earlier = prometheus_queries_for(settings, item->string);
    size_t index =
        earlier != NULL ? (size_t)(earlier - settings->resources) : settings->resource_count;
    if (index == CAPACITY_RESOURCES_MAX) {
        return FIELD_FAIL(error, item, "queries: there are over %d resources",
                          CAPACITY_RESOURCES_MAX);
    }
    settings->resource_count = MAX(settings->resource_count, index + 1);
    struct resource_queries *queries = &settings->resources[index];
    queries->resource = arena_text(arena, item->string);
    /* Whoever replaces `used` expects the figure to be theirs, not raised by the preset's. */
    if (json_get(item, "used") != NULL) {
        queries->texts[QUERY_UTILIZATION] = NULL;
    }
    bool has_query = false;
    for (size_t kind = 0; kind < QUERY_KIND_COUNT; kind++) {
        if (!read_text(item, query_kind_names[kind], arena, &queries->texts[kind], error)) {
            return false;
        }
        has_query = has_query || queries->texts[kind] != NULL;
    }
    return has_query ||
           FIELD_FAIL(error, item, "%s: needs a query for used, capacity or both", item->string);
}

/* The fields that a preset has too. */
static bool read_queries(const cJSON *section, struct arena *arena,
                         struct prometheus_settings *settings, struct error *error)
{
    const cJSON *queries = NULL;
    if (!read_text(section, "timestampQuery", arena, &settings->timestamp_query, error) ||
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

static bool read_preset(const cJSON *section, struct arena *arena,
                        struct prometheus_settings *settings, struct error *error)
{
    const char *name = NULL;
    struct slice text = {0};
    if (!field_text(section, "preset", &name, error)) {
        return false;
    }
    if (name == NULL) {
        return true;
    }
    if (!preset_find(name, &text, error)) {
        return FIELD_FAIL(error, json_get(section, "preset"), "preset: %s", error->message);
    }
    AUTO_JSON cJSON *preset = yaml_parse(text, error);
    return preset != NULL &&
           (read_queries(preset, arena, settings, error) ||
            FIELD_FAIL(error, section, "with the preset, there are over %d resources",
                       CAPACITY_RESOURCES_MAX));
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
    if (settings->url == NULL) {
        return settings->cluster == NULL || FIELD_FAIL(error, section, "\"url\" is missing");
    }
    return settings->resource_count > 0 ||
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
    if (settings->url != NULL) {
        settings->url = settings->token_file = settings->ca_file = NULL;
    }
    bool good = field_known(section,
                            FIELDS("url", "tokenFile", "caFile", "preset", "clusterLabel",
                                   "interval", "maxAge", "queries", "timestampQuery"),
                            error) &&
                read_text(section, "url", arena, &settings->url, error) &&
                read_text(section, "tokenFile", arena, &settings->token_file, error) &&
                read_text(section, "caFile", arena, &settings->ca_file, error) &&
                read_text(section, "clusterLabel", arena, &settings->cluster_label, error) &&
                field_duration(section, "interval", &settings->interval, error) &&
                field_duration(section, "maxAge", &settings->max_age, error) &&
                read_preset(section, arena, settings, error) &&
                read_queries(section, arena, settings, error) && check(section, settings, error);
    return good ? settings : NULL;
}

void prometheus_expand_query(struct buf *out, const struct prometheus_settings *settings,
                             const char *text)
{
    struct slice rest = slice_of(text);
    while (rest.len > 0) {
        if (slice_skip(&rest, LABEL_PLACEHOLDER)) {
            buf_add_text(out, settings->cluster_label);
        } else {
            buf_add_slice(out, slice_take(&rest, 1));
        }
    }
}
