#include "figures/measurements.h"

#include <math.h>
#include <stdio.h>

#include "base/mem.h"
#include "base/text.h"
#include "base/units.h"

struct amounts {
    char resource[CAPACITY_RESOURCE_NAME_MAX + 1];
    double capacity, used; /* NAN if not known */
};

/* Resources go by name, so that figures outlast a change of the file. */
struct amounts_list {
    struct amounts items[CAPACITY_RESOURCES_MAX];
    size_t count;
};

struct measurement {
    struct amounts_list latest;
    struct amounts_list trusted; /* the last that came with no warning, or else the first */
    nanos observed;              /* 0 if no poll has been complete */
    nanos seen;                  /* when a poll last had any series for it */
    bool is_from_hub;
    char *gap; /* why the last poll was of no use for it; or NULL */
};

static const struct amounts *find_amounts(const struct amounts_list *list, const char *resource)
{
    for (size_t i = 0; i < list->count; i++) {
        if (strcmp(list->items[i].resource, resource) == 0) {
            return &list->items[i];
        }
    }
    return NULL;
}

/* Every cluster has these. Of any other resource, a cluster may simply have none. */
static bool is_essential(const char *resource)
{
    return text_equal(resource, "cpu") || text_equal(resource, "memory");
}

static const char *fault_of(const struct sample *sample)
{
    static const char *const faults[] = {
        [SAMPLE_ABSENT] = "has no series for it",
        [SAMPLE_NOT_AN_AMOUNT] = "gives NaN, an infinity or a negative number",
        [SAMPLE_REPEATED] = "gives several series for it, where one is needed",
    };
    return faults[sample->state];
}

/* One resource of one cluster, in one poll. */
struct resource_poll {
    const struct capacity_resource *written;
    const struct resource_queries *queries;
    const struct sample *samples; /* by kind */
};

static double value_of(const struct resource_poll *poll, enum query_kind kind)
{
    return poll->samples[kind].state == SAMPLE_GOOD ? poll->samples[kind].value : NAN;
}

static bool check_query(const struct resource_poll *poll, enum query_kind kind, struct error *gap)
{
    return poll->queries->texts[kind] == NULL || poll->samples[kind].state == SAMPLE_GOOD ||
           FAIL(gap, "query %s.%s %s", poll->written->name, query_kind_names[kind],
                fault_of(&poll->samples[kind]));
}

/* Whether the cluster would look emptier without this resource. */
static bool is_needed(const struct resource_poll *poll, const struct amounts *now,
                      const struct amounts *before)
{
    if (is_essential(now->resource) || now->capacity > 0) {
        return true;
    }
    bool had_some = before != NULL && before->capacity > 0;
    return poll->queries->texts[QUERY_CAPACITY] != NULL &&
           (had_some || now->used > 0 || poll->samples[QUERY_CAPACITY].state != SAMPLE_ABSENT);
}

/* The file's figures come before Prometheus's. Fails if one that is needed is missing. */
static bool read_amounts(const struct resource_poll *poll, const struct amounts *before,
                         struct amounts *now, struct error *gap)
{
    const struct capacity_resource *written = poll->written;
    (void)snprintf(now->resource, sizeof now->resource, "%s", written->name);
    now->capacity = isnan(written->capacity) ? value_of(poll, QUERY_CAPACITY) : written->capacity;
    /* fmax passes over a NAN. */
    now->used = isnan(written->used) ? fmax(value_of(poll, QUERY_USED),
                                            value_of(poll, QUERY_UTILIZATION) * now->capacity)
                                     : written->used;
    if (now->capacity == 0 || !is_needed(poll, now, before)) {
        return true;
    }
    if (isnan(written->capacity) && !check_query(poll, QUERY_CAPACITY, gap)) {
        return false;
    }
    if (isnan(written->used) &&
        (!check_query(poll, QUERY_USED, gap) || !check_query(poll, QUERY_UTILIZATION, gap))) {
        return false;
    }
    if (isnan(now->capacity) || isnan(now->used)) {
        return FAIL(gap, "neither the file nor a query gives %s.%s", written->name,
                    isnan(now->capacity) ? "capacity" : "used");
    }
    return true;
}

static bool read_cluster(const struct capacity_entry *entry, const struct cluster_samples *samples,
                         const struct amounts_list *before, struct amounts_list *now,
                         struct error *gap)
{
    const struct prometheus_settings *settings = entry->prometheus;
    for (now->count = 0; now->count < settings->resource_count; now->count++) {
        const struct resource_queries *queries = &settings->resources[now->count];
        struct resource_poll poll = {capacity_find_resource(&entry->cluster, queries->resource),
                                     queries, samples->resources[now->count]};
        if (!read_amounts(&poll, find_amounts(before, queries->resource), &now->items[now->count],
                          gap)) {
            return false;
        }
    }
    return true;
}

static bool read_time(const struct poll *poll, const struct sample *timestamp, nanos *observed,
                      struct error *gap)
{
    *observed = poll->started;
    if (poll->settings->timestamp_query == NULL) {
        return true;
    }
    if (timestamp->state != SAMPLE_GOOD) {
        return FAIL(gap, "query timestampQuery %s", fault_of(timestamp));
    }
    if (timestamp->value < clock_seconds(poll->started)) {
        *observed = MAX(llround(timestamp->value * 1000) * MILLISECOND, 1);
    }
    return true;
}

/* An answer with a warning may lack part of a sum, so it can only make a cluster look fuller. */
static void keep_fuller(struct amounts_list *now, const struct amounts_list *trusted)
{
    for (size_t i = 0; i < now->count; i++) {
        struct amounts *amounts = &now->items[i];
        const struct amounts *before = find_amounts(trusted, amounts->resource);
        if (before != NULL && before->capacity > 0 && amounts->capacity > 0) {
            amounts->capacity = fmin(amounts->capacity, before->capacity);
            amounts->used = fmax(amounts->used, before->used);
        }
    }
}

static bool measure(struct measurement *measurement, const struct capacity_entry *entry,
                    const struct poll *poll, const struct cluster_samples *samples,
                    struct error *gap)
{
    struct amounts_list now = {0};
    nanos observed = 0;
    if (!read_cluster(entry, samples, &measurement->latest, &now, gap) ||
        !read_time(poll, &samples->timestamp, &observed, gap)) {
        return false;
    }
    if (observed < measurement->observed && measurement->observed <= poll->started) {
        return FAIL(gap, "Prometheus now has only older samples");
    }
    if (poll->warning != NULL && measurement->observed != 0) {
        keep_fuller(&now, &measurement->trusted);
    } else {
        measurement->trusted = now;
    }
    measurement->latest = now;
    measurement->observed = observed;
    return poll->started - observed < poll->settings->max_age ||
           FAIL(gap, "Prometheus has no newer samples");
}

/* NULL if the file has no place for the cluster. */
static const struct capacity_entry *entry_of(const struct capacity_file *file, const char *name,
                                             bool is_from_hub)
{
    const struct capacity_entry *entry = capacity_file_find(file, name);
    return entry == NULL && is_from_hub ? &file->unlisted : entry;
}

static void free_measurement(void *measurement)
{
    free(((struct measurement *)measurement)->gap);
    free(measurement);
}

static void forget(struct measurements *measurements, const char *name)
{
    free_measurement(map_remove(&measurements->clusters, slice_of(name)));
}

static void add(struct measurements *measurements, const char *name, bool is_from_hub)
{
    if (map_get(&measurements->clusters, slice_of(name)) == NULL) {
        struct measurement *measurement = mem_alloc(sizeof *measurement);
        measurement->is_from_hub = is_from_hub;
        map_put(&measurements->clusters, slice_of(name), measurement);
    }
}

/* Forgets the unlisted clusters that have left the hub, and adds those that have joined it. */
static void follow_hub(struct measurements *measurements, const struct capacity_file *file,
                       const struct poll *poll)
{
    bool is_full = map_count(&measurements->clusters) >= MEASUREMENTS_CLUSTERS_MAX;
    nanos patience = poll->settings->max_age + (is_full ? 0 : MEASUREMENTS_FORGET_AFTER);
    MAP_EACH (cursor, &measurements->clusters) {
        const struct measurement *measurement = cursor.value;
        if (poll->started - measurement->seen > patience &&
            map_get(&poll->clusters, slice_of(cursor.key)) == NULL &&
            capacity_file_find(file, cursor.key) == NULL) {
            forget(measurements, cursor.key);
        }
    }
    MAP_EACH (cursor, &poll->clusters) {
        if (map_count(&measurements->clusters) < MEASUREMENTS_CLUSTERS_MAX &&
            capacity_file_find(file, cursor.key) == NULL) {
            add(measurements, cursor.key, true);
        }
    }
}

void measurements_update(struct measurements *measurements, const struct capacity_file *file,
                         const struct poll *poll)
{
    static const struct cluster_samples no_samples;
    bool is_hub = poll->settings->cluster == NULL;
    for (size_t i = 0; i < file->count; i++) {
        if (file->entries[i].prometheus == poll->settings) {
            add(measurements, file->entries[i].cluster.name, false);
        }
    }
    if (is_hub) {
        follow_hub(measurements, file, poll);
    }
    MAP_EACH (cursor, &measurements->clusters) {
        struct measurement *measurement = cursor.value;
        const struct capacity_entry *entry = entry_of(file, cursor.key, measurement->is_from_hub);
        if (entry == NULL || entry->prometheus != poll->settings) {
            continue;
        }
        const struct cluster_samples *samples = map_get(&poll->clusters, slice_of(cursor.key));
        if (samples != NULL) {
            measurement->seen = poll->started;
            measurement->is_from_hub = is_hub;
        }
        struct error gap;
        bool is_good =
            measure(measurement, entry, poll, samples != NULL ? samples : &no_samples, &gap);
        free(measurement->gap);
        measurement->gap = is_good ? NULL : mem_text(gap.message);
    }
}

void measurements_prune(struct measurements *measurements, const struct capacity_file *file)
{
    MAP_EACH (cursor, &measurements->clusters) {
        const struct measurement *measurement = cursor.value;
        const struct capacity_entry *entry = entry_of(file, cursor.key, measurement->is_from_hub);
        if (entry == NULL || entry->prometheus == NULL) {
            forget(measurements, cursor.key);
        }
    }
}

void measurements_free(struct measurements *measurements)
{
    map_free(&measurements->clusters, free_measurement);
}

struct join {
    struct joined_figures figures;
    nanos modified, wall;
    struct arena *arena;
};

/* The first cause stands. */
static void exclude(struct capacity_cluster *cluster, enum capacity_exclusion cause,
                    const char *reason)
{
    if (cluster->exclusion == CAPACITY_ELIGIBLE) {
        cluster->exclusion = cause;
        cluster->reason = reason;
    }
}

/* Fills what the file leaves out. Says whether the cluster's load depends on Prometheus. */
static bool fill_resources(struct capacity_cluster *cluster, const struct amounts_list *measured,
                           struct arena *arena)
{
    const struct capacity_cluster written = *cluster;
    cluster->resources = arena_array(arena, written.resource_count, sizeof *cluster->resources);
    cluster->resource_count = 0;
    bool is_live = false;
    bool has_written_load = false;
    for (size_t i = 0; i < written.resource_count; i++) {
        struct capacity_resource resource = written.resources[i];
        const struct amounts *amounts = find_amounts(measured, resource.name);
        bool is_written = !isnan(resource.capacity) && !isnan(resource.used);
        if (amounts != NULL) {
            resource.capacity = isnan(resource.capacity) ? amounts->capacity : resource.capacity;
            resource.used = isnan(resource.used) ? amounts->used : resource.used;
        }
        has_written_load = has_written_load || is_written;
        is_live =
            is_live || (!is_written && (is_essential(resource.name) || resource.capacity > 0));
        if (!isnan(resource.capacity) || !isnan(resource.used)) {
            cluster->resources[cluster->resource_count++] = resource;
        }
    }
    return is_live || !has_written_load;
}

static void check_age(struct join *join, struct capacity_cluster *cluster,
                      const struct measurement *measurement,
                      const struct prometheus_settings *settings)
{
    nanos max_age = settings->max_age;
    nanos expiry = measurement->observed + max_age;
    if (measurement->observed != 0 && join->wall < expiry) {
        nanos *next = &join->figures.next_expiry;
        *next = *next == 0 ? expiry : MIN(*next, expiry);
        return;
    }
    const char *cause = measurement->gap != NULL ? measurement->gap : "Prometheus is not answering";
    if (measurement->gap == NULL) {
        join->figures.overdue++;
        join->figures.overdue_on_hub += settings->cluster == NULL ? 1 : 0;
    }
    exclude(cluster, CAPACITY_NO_FIGURES,
            measurement->observed == 0 ? arena_format(join->arena, "no figures: %s", cause)
                                       : arena_format(join->arena, "figures are older than %s: %s",
                                                      units_format_duration(max_age).text, cause));
}

static void check_room(struct capacity_cluster *cluster, struct arena *arena)
{
    bool has_load = false;
    for (size_t i = 0; i < cluster->resource_count; i++) {
        const struct capacity_resource *resource = &cluster->resources[i];
        has_load = has_load || capacity_resource_counts(resource);
        if (resource->capacity == 0 && (is_essential(resource->name) || resource->used > 0)) {
            exclude(cluster, CAPACITY_NONE_LEFT,
                    arena_format(arena, "no capacity left: %s is 0", resource->name));
        } else if (resource->used > resource->capacity * CAPACITY_OVERCOMMIT_MAX) {
            exclude(cluster, CAPACITY_NONE_LEFT,
                    arena_format(arena, "%s.used is over %d times the capacity; check the units",
                                 resource->name, CAPACITY_OVERCOMMIT_MAX));
        }
    }
    if (!has_load) {
        exclude(cluster, CAPACITY_NO_FIGURES,
                "no figures: no resource has both a use and a capacity above 0");
    }
}

/* `measurement` may be NULL. */
static void join_cluster(struct join *join, const char *name, const struct capacity_entry *entry,
                         const struct measurement *measurement)
{
    static const struct measurement unmeasured;
    measurement = measurement != NULL ? measurement : &unmeasured;
    struct capacity *capacity = &join->figures.capacity;
    struct capacity_cluster *cluster = &capacity->clusters[capacity->count++];
    *cluster = entry->cluster;
    cluster->name = name;
    cluster->is_live =
        entry->prometheus != NULL && fill_resources(cluster, &measurement->latest, join->arena);
    cluster->observed = cluster->is_live ? measurement->observed : join->modified;
    if (cluster->is_live) {
        check_age(join, cluster, measurement, entry->prometheus);
    }
    check_room(cluster, join->arena);
}

struct joined_figures measurements_join(const struct measurements *measurements,
                                        const struct capacity_file *file, nanos modified,
                                        nanos wall, struct arena *arena)
{
    struct join join = {.modified = modified, .wall = wall, .arena = arena};
    struct capacity *capacity = &join.figures.capacity;
    capacity->clusters = arena_array(arena, file->count + map_count(&measurements->clusters),
                                     sizeof *capacity->clusters);
    for (size_t i = 0; i < file->count; i++) {
        const char *name = file->entries[i].cluster.name;
        join_cluster(&join, name, &file->entries[i],
                     map_get(&measurements->clusters, slice_of(name)));
    }
    MAP_EACH (cursor, &measurements->clusters) {
        if (capacity_file_find(file, cursor.key) == NULL) {
            join_cluster(&join, arena_text(arena, cursor.key), &file->unlisted, cursor.value);
        }
    }
    /* A cluster begins with its name. */
    mem_sort(capacity->clusters, capacity->count, sizeof *capacity->clusters,
             text_compare_pointers);
    return join.figures;
}
