#include "figures/measurements.h"

#include <math.h>

#include "base/mem.h"
#include "base/text.h"

/* NULL if the file has no place for the cluster. */
static const struct capacity_entry *entry_of(const struct capacity_file *file, const char *name,
                                             const struct measurement *measurement)
{
    return measurement->is_from_hub ? capacity_file_entry(file, name)
                                    : capacity_file_find(file, name);
}

static void free_measurement(void *measurement)
{
    trust_free(&((struct measurement *)measurement)->evidence);
    free(measurement);
}

static struct measurement *measurement_of(struct measurements *measurements, const char *cluster)
{
    return map_get_or_add(&measurements->clusters, slice_of(cluster), sizeof(struct measurement));
}

/* Forgets the unlisted clusters that have left the hub, and adds those that have joined it. */
static void follow_hub(struct measurements *measurements, const struct capacity_file *file,
                       const struct poll *poll)
{
    bool is_full = map_count(&measurements->clusters) >= POLL_CLUSTERS_MAX;
    nanos patience = poll->settings->max_age + (is_full ? 0 : MEASUREMENTS_FORGET_AFTER);
    MAP_EACH (cursor, &measurements->clusters) {
        const struct measurement *measurement = cursor.value;
        if (poll->started - measurement->seen > patience &&
            map_get(&poll->clusters, slice_of(cursor.key)) == NULL &&
            capacity_file_find(file, cursor.key) == NULL) {
            free_measurement(map_remove(&measurements->clusters, slice_of(cursor.key)));
        }
    }
    MAP_EACH (cursor, &poll->clusters) {
        if (map_count(&measurements->clusters) < POLL_CLUSTERS_MAX &&
            capacity_file_entry(file, cursor.key) == &file->unlisted) {
            measurement_of(measurements, cursor.key)->is_from_hub = true;
        }
    }
}

void measurements_update(struct measurements *measurements, const struct capacity_file *file,
                         const struct poll *poll)
{
    bool is_hub = poll->settings->cluster == NULL;
    for (size_t i = 0; i < file->count; i++) {
        if (file->entries[i].prometheus == poll->settings) {
            measurement_of(measurements, file->entries[i].cluster.name);
        }
    }
    if (is_hub) {
        follow_hub(measurements, file, poll);
    }
    MAP_EACH (cursor, &measurements->clusters) {
        struct measurement *measurement = cursor.value;
        const struct capacity_entry *entry = entry_of(file, cursor.key, measurement);
        if (entry == NULL || entry->prometheus != poll->settings) {
            continue;
        }
        if (map_get(&poll->clusters, slice_of(cursor.key)) != NULL) {
            measurement->seen = poll->started;
            measurement->is_from_hub = is_hub;
        }
        trust_add_poll(&measurement->evidence, poll, cursor.key, &entry->cluster);
    }
}

void measurements_miss(struct measurements *measurements, const char *cluster)
{
    measurement_of(measurements, cluster)->evidence.is_unanswered = true;
}

void measurements_prune(struct measurements *measurements, const struct capacity_file *file)
{
    MAP_EACH (cursor, &measurements->clusters) {
        const struct capacity_entry *entry = entry_of(file, cursor.key, cursor.value);
        if (entry == NULL || entry->prometheus == NULL) {
            free_measurement(map_remove(&measurements->clusters, slice_of(cursor.key)));
        }
    }
}

void measurements_free(struct measurements *measurements)
{
    map_free(&measurements->clusters, free_measurement);
}

cJSON *measurements_export(const struct measurements *measurements,
                           const struct capacity_file *file, nanos wall)
{
    cJSON *clusters = cJSON_CreateObject();
    MAP_EACH (cursor, &measurements->clusters) {
        const struct evidence *evidence = &((const struct measurement *)cursor.value)->evidence;
        const struct prometheus_settings *server =
            capacity_file_entry(file, cursor.key)->prometheus;
        const struct capacity_cluster *figures =
            trust_judge(evidence, server->max_age, wall).figures;
        cJSON *cluster = cJSON_AddObjectToObject(clusters, cursor.key);
        cJSON_AddStringToObject(cluster, "url", server->access.url);
        cJSON_AddStringToObject(cluster, "observed", clock_format(figures->observed, 3).text);
        cJSON_AddStringToObject(cluster, "gap", evidence->gap != NULL ? evidence->gap : "");
        cJSON *resources = cJSON_AddObjectToObject(cluster, "resources");
        for (size_t i = 0; i < figures->resource_count; i++) {
            cJSON *amounts = cJSON_AddObjectToObject(resources, figures->resources[i].name);
            cJSON_AddNumberToObject(amounts, "capacity", figures->resources[i].capacity);
            cJSON_AddNumberToObject(amounts, "used", figures->resources[i].used);
        }
    }
    return clusters;
}

static double stored_amount(const cJSON *amounts, const char *key)
{
    double amount = NAN;
    return json_number(amounts, key, &amount) && amount >= 0 ? amount : NAN;
}

static struct reading *stored_reading(const cJSON *resources, nanos observed)
{
    struct reading *reading = reading_new();
    struct capacity_cluster *figures = &reading->figures;
    reading->is_stored = true;
    figures->observed = observed;
    JSON_EACH (item, cJSON_IsObject(resources) ? resources : NULL) {
        struct error bad_name;
        if (figures->resource_count < CAPACITY_RESOURCES_MAX &&
            capacity_check_resource_name(item->string, &bad_name)) {
            figures->resources[figures->resource_count++] =
                (struct capacity_resource){.name = arena_text(&reading->arena, item->string),
                                           .capacity = stored_amount(item, "capacity"),
                                           .used = stored_amount(item, "used")};
        }
    }
    return reading;
}

void measurements_import(struct measurements *measurements, const struct capacity_file *file,
                         const cJSON *clusters, nanos wall)
{
    JSON_EACH (cluster, cJSON_IsObject(clusters) ? clusters : NULL) {
        struct slice name = slice_of(cluster->string);
        const struct capacity_entry *entry = capacity_file_entry(file, name.data);
        const char *time = json_text(cluster, "observed");
        const char *gap = json_text(cluster, "gap");
        nanos observed = 0;
        if (entry == NULL || entry->prometheus == NULL || name.len == 0 ||
            name.len > CANDIDATE_NAME_MAX || time == NULL || !clock_parse(time, &observed) ||
            observed <= 0 || map_count(&measurements->clusters) >= POLL_CLUSTERS_MAX ||
            !text_equal(json_text(cluster, "url"), entry->prometheus->access.url)) {
            continue;
        }
        struct measurement *measurement = measurement_of(measurements, name.data);
        struct evidence *evidence = &measurement->evidence;
        if (evidence->whole == NULL) {
            evidence->whole = stored_reading(json_get(cluster, "resources"), MIN(observed, wall));
            measurement->seen = MAX(measurement->seen, evidence->whole->figures.observed);
            measurement->is_from_hub = entry->prometheus->cluster == NULL;
            bool is_polled = evidence->gap != NULL || evidence->partial != NULL;
            evidence->gap = is_polled || text_equal(gap, "") ? evidence->gap : mem_text(gap);
        }
    }
}
