#include "figures/stored.h"

#include <math.h>

#include "base/text.h"

static void write_amount(cJSON *object, const char *key, double amount)
{
    if (!isnan(amount)) {
        cJSON_AddNumberToObject(object, key, amount);
    }
}

cJSON *stored_write(const struct measurements *measurements, const struct capacity_file *file,
                    nanos wall)
{
    cJSON *clusters = cJSON_CreateObject();
    MAP_EACH (cursor, &measurements->clusters) {
        const struct measurement *measurement = cursor.value;
        const struct prometheus_settings *server =
            capacity_file_entry(file, cursor.key)->prometheus;
        const struct reading *reading =
            trust_judge(&measurement->evidence, server->max_age, wall).figures;
        if (reading == NULL) {
            continue;
        }
        cJSON *cluster = cJSON_AddObjectToObject(clusters, cursor.key);
        cJSON_AddStringToObject(cluster, "url", server->access.url);
        cJSON_AddStringToObject(cluster, "observed",
                                clock_format(reading->figures.observed, 3).text);
        cJSON *resources = cJSON_AddObjectToObject(cluster, "resources");
        for (size_t i = 0; i < reading->figures.resource_count; i++) {
            const struct capacity_resource *resource = &reading->figures.resources[i];
            cJSON *amounts = cJSON_AddObjectToObject(resources, resource->name);
            write_amount(amounts, "capacity", resource->capacity);
            write_amount(amounts, "used", resource->used);
        }
    }
    return clusters;
}

static bool read_amount(const cJSON *object, const char *key, double *amount)
{
    *amount = NAN;
    return json_get(object, key) == NULL || (json_number(object, key, amount) && *amount >= 0);
}

static bool read_figures(const cJSON *cluster, nanos wall, struct reading *reading)
{
    struct capacity_cluster *figures = &reading->figures;
    const cJSON *resources = json_get(cluster, "resources");
    const char *observed = json_text(cluster, "observed");
    if (observed == NULL || !clock_parse(observed, &figures->observed) || figures->observed <= 0 ||
        !cJSON_IsObject(resources) || json_count(resources) > CAPACITY_RESOURCES_MAX) {
        return false;
    }
    figures->observed = MIN(figures->observed, wall);
    JSON_EACH (item, resources) {
        struct capacity_resource *resource = &figures->resources[figures->resource_count++];
        struct error bad_name;
        resource->name = arena_text(&reading->arena, item->string);
        if (!capacity_check_resource_name(item->string, &bad_name) ||
            !read_amount(item, "capacity", &resource->capacity) ||
            !read_amount(item, "used", &resource->used)) {
            return false;
        }
    }
    return true;
}

void stored_read(struct measurements *measurements, const struct capacity_file *file,
                 const cJSON *clusters, nanos wall)
{
    JSON_EACH (cluster, cJSON_IsObject(clusters) ? clusters : NULL) {
        const char *name = cluster->string;
        const struct capacity_entry *entry = capacity_file_entry(file, name);
        if (entry == NULL || entry->prometheus == NULL || name[0] == '\0' ||
            strlen(name) > CANDIDATE_NAME_MAX ||
            map_count(&measurements->clusters) >= MEASUREMENTS_CLUSTERS_MAX ||
            !text_equal(json_text(cluster, "url"), entry->prometheus->access.url)) {
            continue;
        }
        struct reading *reading = reading_new();
        reading->is_stored = true;
        struct measurement *measurement =
            read_figures(cluster, wall, reading) ? measurements_of(measurements, name) : NULL;
        if (measurement == NULL || measurement->evidence.whole != NULL) {
            reading_free(reading);
            continue;
        }
        measurement->evidence.whole = reading;
        measurement->seen = MAX(measurement->seen, reading->figures.observed);
        measurement->is_from_hub = entry->prometheus->cluster == NULL;
    }
}
