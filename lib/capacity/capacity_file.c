#include "capacity/capacity_file.h"

#include <math.h>

#include "base/field.h"
#include "base/map.h"
#include "base/mem.h"
#include "base/text.h"

#define REASON_MAX 1024
#define LABEL_TEXT_MAX 253
#define LIMIT_MAX 1000

/* Clusters, entries, resources and labels all begin with their name, and so sort as text. */

struct reader {
    struct arena *arena;
    struct error *error;
    const struct prometheus_settings *top; /* the top-level section, or NULL */
    const cJSON *limits;                   /* the top-level ones, or NULL */
    struct name_list ignored;              /* by the file itself; an entry beats a preset's list */
    struct map seen;                       /* the clusters' names so far */
    struct capacity_file file;
};

static void reader_free(struct reader *reader)
{
    map_free(&reader->seen, NULL);
}

struct capacity_resource capacity_unmeasured(const char *name)
{
    return (struct capacity_resource){
        .name = name, .capacity = NAN, .used = NAN, .limit = CAPACITY_NO_LIMIT};
}

/* Finds the resource, or adds it. `draft` has room for the most. */
static struct capacity_resource *add_resource(struct reader *reader, const cJSON *at,
                                              const char *name, struct capacity_cluster *draft)
{
    struct capacity_resource *resource = capacity_find_resource(draft, name);
    if (resource == NULL && draft->resource_count == CAPACITY_RESOURCES_MAX) {
        field_error(reader->error, at, "the cluster has over %d resources", CAPACITY_RESOURCES_MAX);
    } else if (resource == NULL) {
        resource = &draft->resources[draft->resource_count++];
        *resource = capacity_unmeasured(arena_text(reader->arena, name));
    }
    return resource;
}

/* What the file leaves out, a query must give. */
static bool check_complete(const cJSON *map, const struct prometheus_settings *prometheus,
                           struct error *error)
{
    if (prometheus_facts_cover(prometheus, map->string)) {
        return true;
    }
    const struct resource_queries *queries = prometheus_queries_for(prometheus, map->string);
    const char *const *texts = queries != NULL ? queries->texts : NULL;
    bool asks_capacity = texts != NULL && texts[QUERY_CAPACITY] != NULL;
    bool asks_used =
        texts != NULL && (texts[QUERY_USED] != NULL || texts[QUERY_UTILIZATION] != NULL);
    return (asks_capacity || field_required(map, FIELDS("capacity"), error)) &&
           (asks_used || field_required(map, FIELDS("used"), error));
}

static bool read_resource(struct reader *reader, const cJSON *map,
                          const struct prometheus_settings *prometheus,
                          struct capacity_cluster *draft)
{
    struct error *error = reader->error;
    const char *name = map->string;
    if (!capacity_check_resource_name(name, error)) {
        return FIELD_FAIL(error, map, "resources: %s", error->message);
    }
    if (capacity_find_resource(draft, name) != NULL) {
        return FIELD_FAIL(error, map, "%s is given both beside the name and in resources", name);
    }
    struct capacity_resource *resource = add_resource(reader, map, name, draft);
    if (resource == NULL || !field_known(map, FIELDS("capacity", "used"), error) ||
        !check_complete(map, prometheus, error) ||
        !field_quantity(map, "capacity", &resource->capacity, error) ||
        !field_quantity(map, "used", &resource->used, error)) {
        return false;
    }
    if (resource->capacity > 0 && resource->used / resource->capacity > CAPACITY_OVERCOMMIT_MAX) {
        return FIELD_FAIL(error, map, "%s: used is over %d times the capacity; check the units",
                          name, CAPACITY_OVERCOMMIT_MAX);
    }
    return true;
}

static bool read_written_resources(struct reader *reader, const cJSON *map,
                                   const struct prometheus_settings *prometheus,
                                   struct capacity_cluster *draft)
{
    const cJSON *resources = NULL;
    if (!field_object(map, "resources", &resources, reader->error)) {
        return false;
    }
    if (prometheus == NULL && json_count(resources) == 0 &&
        !field_required(map, FIELDS("cpu", "memory"), reader->error)) {
        return false;
    }
    const cJSON *beside_name[] = {json_get(map, "cpu"), json_get(map, "memory")};
    for (size_t i = 0; i < ARRAY_LEN(beside_name); i++) {
        if (beside_name[i] != NULL && !read_resource(reader, beside_name[i], prometheus, draft)) {
            return false;
        }
    }
    JSON_EACH (item, resources) {
        if (!read_resource(reader, item, prometheus, draft)) {
            return false;
        }
    }
    return true;
}

static bool read_limit(const cJSON *limit, struct capacity_resource *resource, struct error *error)
{
    if (resource == NULL || !field_number(limit, "", 0, LIMIT_MAX, &resource->limit, error)) {
        return false;
    }
    return resource->limit == 0 || resource->limit >= 1 ||
           FIELD_FAIL(error, limit, "%s: a limit is a percentage; did you mean %g?", resource->name,
                      resource->limit * 100);
}

/* A limit may name a device that only the facts find. One on what the cluster lacks is skipped. */
static bool apply_limits(struct reader *reader, const cJSON *limits,
                         const struct prometheus_settings *prometheus,
                         struct capacity_cluster *draft)
{
    JSON_EACH (limit, limits) {
        const char *name = limit->string;
        struct error bad_name;
        bool applies = capacity_find_resource(draft, name) != NULL ||
                       (prometheus_facts_cover(prometheus, name) &&
                        capacity_check_resource_name(name, &bad_name));
        if (applies &&
            !read_limit(limit, add_resource(reader, limit, name, draft), reader->error)) {
            return false;
        }
    }
    return true;
}

/* A misspelt limit would silently limit nothing. */
static bool check_limits_apply(const cJSON *limits, const struct capacity_entry *entry,
                               const struct capacity_entry *others, size_t count,
                               struct error *error)
{
    JSON_EACH (limit, limits) {
        bool applies = capacity_find_resource(&entry->cluster, limit->string) != NULL;
        for (size_t i = 0; i < count && !applies; i++) {
            applies = capacity_find_resource(&others[i].cluster, limit->string) != NULL;
        }
        if (!applies) {
            return FIELD_FAIL(error, limit, "limits: there is no resource named \"%.60s\"",
                              limit->string);
        }
    }
    return true;
}

/* With their limits. `map` is NULL for the clusters that the file does not list. */
static bool read_resources(struct reader *reader, const cJSON *map, struct capacity_entry *entry)
{
    const struct prometheus_settings *prometheus = entry->prometheus;
    struct capacity_resource room[CAPACITY_RESOURCES_MAX];
    struct capacity_cluster draft = {.resources = room};
    const cJSON *limits = NULL;
    bool good = read_written_resources(reader, map, prometheus, &draft);
    for (size_t i = 0; good && prometheus != NULL && i < prometheus->resource_count; i++) {
        good = add_resource(reader, map, prometheus->resources[i].resource, &draft) != NULL;
    }
    if (!good || !field_object(map, "limits", &limits, reader->error) ||
        !apply_limits(reader, reader->limits, prometheus, &draft) ||
        !apply_limits(reader, limits, prometheus, &draft)) {
        return false;
    }
    mem_sort(room, draft.resource_count, sizeof *room, text_compare_pointers);
    size_t size = draft.resource_count * sizeof *room;
    entry->cluster.resources = memcpy(arena_alloc(reader->arena, size), room, size);
    entry->cluster.resource_count = draft.resource_count;
    return check_limits_apply(limits, entry, NULL, 0, reader->error);
}

static bool read_labels(struct reader *reader, const cJSON *map, struct capacity_cluster *cluster)
{
    const cJSON *labels = NULL;
    if (!field_object(map, "labels", &labels, reader->error)) {
        return false;
    }
    if (json_count(labels) > CAPACITY_LABELS_MAX) {
        return FIELD_FAIL(reader->error, labels, "labels: there are over %d", CAPACITY_LABELS_MAX);
    }
    cluster->labels = arena_array(reader->arena, json_count(labels), sizeof *cluster->labels);
    JSON_EACH (item, labels) {
        const char *value = "";
        if (!field_text(item, "", &value, reader->error)) {
            return false;
        }
        if (item->string[0] == '\0' || MAX(strlen(item->string), strlen(value)) > LABEL_TEXT_MAX) {
            return FIELD_FAIL(reader->error, item,
                              "labels: each needs a name, and a name or value is at most %d bytes",
                              LABEL_TEXT_MAX);
        }
        cluster->labels[cluster->label_count++] = (struct capacity_label){
            arena_text(reader->arena, item->string), arena_text(reader->arena, value)};
    }
    mem_sort(cluster->labels, cluster->label_count, sizeof *cluster->labels, text_compare_pointers);
    return true;
}

static bool read_name_and_maintenance(struct reader *reader, const cJSON *map,
                                      struct capacity_cluster *cluster)
{
    struct error *error = reader->error;
    const char *name = "";
    const char *reason = "";
    bool maintenance = false;
    if (!field_required(map, FIELDS("name"), error) || !field_text(map, "name", &name, error) ||
        !field_text(map, "reason", &reason, error) ||
        !field_bool(map, "maintenance", &maintenance, error)) {
        return false;
    }
    if (name[0] == '\0' || strlen(name) > CANDIDATE_NAME_MAX) {
        return FIELD_FAIL(error, map, "name: must be from 1 to %d bytes", CANDIDATE_NAME_MAX);
    }
    if (strlen(reason) > REASON_MAX) {
        return FIELD_FAIL(error, map, "reason: must be at most %d bytes", REASON_MAX);
    }
    cluster->name = arena_text(reader->arena, name);
    if (maintenance) {
        cluster->exclusion = CAPACITY_MAINTENANCE;
        cluster->reason = arena_format(reader->arena, "in maintenance%s%s",
                                       reason[0] != '\0' ? ": " : "", reason);
    }
    return true;
}

static bool read_server(struct reader *reader, const cJSON *map, struct capacity_entry *entry)
{
    const cJSON *section = json_get(map, "prometheus");
    if (section == NULL) {
        entry->prometheus = reader->file.unlisted.prometheus;
        return !name_list_has(reader->ignored, entry->cluster.name) ||
               FIELD_FAIL(reader->error, map, "cluster \"%s\" is in ignoreClusters too",
                          entry->cluster.name);
    }
    struct capacity_file *file = &reader->file;
    if (file->servers == NULL) {
        return FIELD_FAIL(reader->error, section, "prometheus: only a capacity file can have it");
    }
    if (file->server_count == CAPACITY_SERVERS_MAX + (file->unlisted.prometheus != NULL ? 1 : 0)) {
        return FIELD_FAIL(reader->error, section, "over %d clusters have their own Prometheus",
                          CAPACITY_SERVERS_MAX);
    }
    entry->prometheus = prometheus_settings_read(section, entry->cluster.name, reader->top,
                                                 reader->arena, reader->error);
    file->servers[file->server_count++] = entry->prometheus;
    return entry->prometheus != NULL;
}

/* The file has room for it. */
static bool add_entry(struct reader *reader, const cJSON *map)
{
    struct capacity_entry *entry = &reader->file.entries[reader->file.count++];
    return field_known(map,
                       FIELDS("name", "cpu", "memory", "resources", "labels", "limits",
                              "maintenance", "reason", "prometheus"),
                       reader->error) &&
           read_name_and_maintenance(reader, map, &entry->cluster) &&
           read_server(reader, map, entry) && read_resources(reader, map, entry) &&
           read_labels(reader, map, &entry->cluster) &&
           (map_put(&reader->seen, slice_of(entry->cluster.name), entry) == NULL ||
            FIELD_FAIL(reader->error, map, "cluster \"%s\" is listed twice", entry->cluster.name));
}

/* Finds a top-level mapping, which only one of the documents may have. */
static bool find_section(const cJSON *documents, const char *key, const cJSON **section,
                         struct error *error)
{
    JSON_EACH (document, documents) {
        if (*section != NULL && json_get(document, key) != NULL) {
            return FIELD_FAIL(error, json_get(document, key), "%s: an earlier document has it too",
                              key);
        }
        if (!field_object(document, key, section, error)) {
            return false;
        }
    }
    return true;
}

static bool read_top_level(struct reader *reader, const cJSON *documents)
{
    const cJSON *section = NULL;
    if (!find_section(documents, "limits", &reader->limits, reader->error) ||
        !find_section(documents, "prometheus", &section, reader->error)) {
        return false;
    }
    if (section == NULL) {
        return true;
    }
    reader->top = prometheus_settings_read(section, NULL, NULL, reader->arena, reader->error);
    if (reader->top == NULL || reader->top->access.url == NULL) {
        return reader->top != NULL;
    }
    reader->file.unlisted.prometheus = reader->top;
    reader->file.servers[reader->file.server_count++] = reader->top;
    if (json_get(section, "ignoreClusters") != NULL) {
        reader->ignored = reader->top->ignored;
    }
    return read_resources(reader, NULL, &reader->file.unlisted);
}

static bool check_whole(const struct reader *reader)
{
    const struct capacity_file *file = &reader->file;
    if (reader->top != NULL && file->server_count == 0) {
        return FAIL(reader->error, "prometheus: \"url\" is missing");
    }
    /* An empty file is more likely a failed write than a wish to exclude every cluster. */
    if (file->count == 0 && reader->top == NULL) {
        return FAIL(reader->error, "line 1: no cluster is listed under \"clusters\", and there is "
                                   "no \"prometheus\" section to find some");
    }
    return check_limits_apply(reader->limits, &file->unlisted, file->entries, file->count,
                              reader->error);
}

bool capacity_parse(struct slice text, struct arena *arena, struct capacity_file *file,
                    struct error *error)
{
    /* Nearly all JSON reads as YAML, and only that way do errors get their line. */
    AUTO_JSON cJSON *documents = yaml_parse_all(text, error);
    if (documents == NULL) {
        documents = yaml_parse_dump(text, error);
    }
    CLEANUP(reader_free) struct reader reader = {.arena = arena, .error = error};
    reader.file.servers = arena_array(arena, CAPACITY_SERVERS_MAX + 1, sizeof(void *));
    size_t count = 0;
    JSON_EACH (document, documents) {
        const cJSON *clusters = NULL;
        if (!field_known(document, FIELDS("clusters", "prometheus", "limits"), error) ||
            !field_list(document, "clusters", &clusters, error)) {
            return false;
        }
        count += json_count(clusters);
    }
    if (documents == NULL || !read_top_level(&reader, documents)) {
        return false;
    }
    reader.file.entries = arena_array(arena, count, sizeof *reader.file.entries);
    JSON_EACH (document, documents) {
        JSON_EACH (item, json_get(document, "clusters")) {
            if (!add_entry(&reader, item)) {
                return false;
            }
        }
    }
    if (!check_whole(&reader)) {
        return false;
    }
    *file = reader.file;
    mem_sort(file->entries, file->count, sizeof *file->entries, text_compare_pointers);
    return true;
}

const struct capacity_entry *capacity_file_find(const struct capacity_file *file, const char *name)
{
    return bsearch(&name, file->entries, file->count, sizeof *file->entries, text_compare_pointers);
}

const struct capacity_entry *capacity_file_entry(const struct capacity_file *file, const char *name)
{
    const struct capacity_entry *entry = capacity_file_find(file, name);
    const struct prometheus_settings *hub = file->unlisted.prometheus;
    bool is_unlisted = entry == NULL && hub != NULL && !name_list_has(hub->ignored, name);
    return is_unlisted ? &file->unlisted : entry;
}

static bool check_simulated(const cJSON *item, const struct capacity_entry *entry,
                            struct error *error)
{
    for (const char *const *name = FIELDS("cpu", "memory"); *name != NULL; name++) {
        const struct capacity_resource *resource = capacity_find_resource(&entry->cluster, *name);
        if (resource == NULL) {
            return FIELD_FAIL(error, item, "\"%s\" is missing", *name);
        }
        if (resource->capacity <= 0) {
            return FIELD_FAIL(error, item, "%s: the capacity must be above 0", *name);
        }
    }
    return true;
}

bool capacity_read_clusters(const cJSON *list, struct arena *arena, struct capacity *capacity,
                            struct error *error)
{
    CLEANUP(reader_free) struct reader reader = {.arena = arena, .error = error};
    reader.file.entries = arena_array(arena, json_count(list), sizeof *reader.file.entries);
    *capacity =
        (struct capacity){arena_array(arena, json_count(list), sizeof *capacity->clusters), 0};
    JSON_EACH (item, list) {
        const struct capacity_entry *entry = &reader.file.entries[capacity->count];
        if (!add_entry(&reader, item) || !check_simulated(item, entry, error)) {
            return false;
        }
        capacity->clusters[capacity->count++] = entry->cluster;
    }
    mem_sort(capacity->clusters, capacity->count, sizeof *capacity->clusters,
             text_compare_pointers);
    return true;
}
