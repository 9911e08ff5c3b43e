#include "figures/measurements.h"

#include <math.h>

#include "base/mem.h"
#include "base/text.h"
#include "base/units.h"
#include "load/nodes.h"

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

static void forget(struct measurements *measurements, const char *name)
{
    free_measurement(map_remove(&measurements->clusters, slice_of(name)));
}

struct measurement *measurements_of(struct measurements *measurements, const char *cluster)
{
    return map_get_or_add(&measurements->clusters, slice_of(cluster), sizeof(struct measurement));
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
            capacity_file_entry(file, cursor.key) == &file->unlisted) {
            measurements_of(measurements, cursor.key)->is_from_hub = true;
        }
    }
}

void measurements_update(struct measurements *measurements, const struct capacity_file *file,
                         const struct poll *poll)
{
    bool is_hub = poll->settings->cluster == NULL;
    for (size_t i = 0; i < file->count; i++) {
        if (file->entries[i].prometheus == poll->settings) {
            measurements_of(measurements, file->entries[i].cluster.name);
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
    measurements_of(measurements, cluster)->evidence.is_unanswered = true;
}

void measurements_prune(struct measurements *measurements, const struct capacity_file *file)
{
    MAP_EACH (cursor, &measurements->clusters) {
        const struct capacity_entry *entry = entry_of(file, cursor.key, cursor.value);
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

/* Lost series take some of the capacity with them, so the share counts as well as the amount. */
static void raise_use(struct capacity_resource *resource, const struct reading *partial)
{
    const struct capacity_resource *other =
        partial != NULL ? capacity_find_resource(&partial->figures, resource->name) : NULL;
    if (other != NULL) {
        double scale = other->capacity > 0 ? fmax(resource->capacity / other->capacity, 1) : 1;
        resource->used = fmax(resource->used, other->used * scale);
    }
}

/* The file's figures come before Prometheus's. */
static struct capacity_resource fill(struct capacity_resource resource,
                                     const struct capacity_cluster *figures,
                                     const struct reading *partial)
{
    const struct capacity_resource *found = capacity_find_resource(figures, resource.name);
    if (found != NULL) {
        struct capacity_resource measured = *found;
        raise_use(&measured, partial);
        resource.capacity = isnan(resource.capacity) ? measured.capacity : resource.capacity;
        resource.queued = isnan(resource.used) ? measured.queued : 0;
        resource.used = isnan(resource.used) ? measured.used : resource.used;
    }
    return resource;
}

static bool is_on_nodes(const struct nodes *nodes, const char *resource)
{
    return nodes != NULL && nodes_find_resource(nodes, resource) < nodes->resource_count;
}

/* Fills what the file leaves out. Says whether the cluster's load depends on Prometheus. */
static bool fill_resources(struct capacity_cluster *cluster, const struct capacity_cluster *figures,
                           const struct reading *partial, struct arena *arena)
{
    const struct capacity_cluster written = *cluster;
    cluster->resources = arena_array(arena, written.resource_count + figures->resource_count,
                                     sizeof *cluster->resources);
    cluster->resource_count = 0;
    bool is_live = false;
    bool has_written_load = false;
    for (size_t i = 0; i < written.resource_count; i++) {
        const struct capacity_resource *given = &written.resources[i];
        struct capacity_resource resource = fill(*given, figures, partial);
        bool is_essential = capacity_is_essential(resource.name);
        bool is_written = !isnan(given->capacity) && !isnan(given->used);
        has_written_load = has_written_load || is_written;
        is_live = is_live || (!is_written && (is_essential || resource.capacity > 0));
        bool is_known = !isnan(resource.capacity) || !isnan(resource.used);
        bool has_any = resource.capacity > 0 || resource.used > 0 || !isnan(given->capacity) ||
                       is_on_nodes(figures->nodes, resource.name);
        if (is_essential ? is_known : has_any) {
            cluster->resources[cluster->resource_count++] = resource;
        }
    }
    return is_live || !has_written_load;
}

/* Adds what only the presets know. Nodes tell nothing about a use that is written in the file. */
static void add_facts(struct capacity_cluster *cluster, const struct capacity_cluster *written,
                      const struct capacity_cluster *figures, const struct reading *partial,
                      struct arena *arena)
{
    for (size_t i = 0; i < figures->resource_count; i++) {
        const char *name = figures->resources[i].name;
        if (cluster->resource_count < CAPACITY_RESOURCES_MAX &&
            capacity_find_resource(written, name) == NULL) {
            struct capacity_resource device = {.name = arena_text(arena, name),
                                               .capacity = NAN,
                                               .used = NAN,
                                               .limit = CAPACITY_NO_LIMIT,
                                               .is_optional = true};
            cluster->resources[cluster->resource_count++] = fill(device, figures, partial);
        }
    }
    /* A resource begins with its name. */
    mem_sort(cluster->resources, cluster->resource_count, sizeof *cluster->resources,
             text_compare_pointers);
    bool has_written_use = false;
    for (size_t i = 0; i < written->resource_count; i++) {
        const struct capacity_resource *given = &written->resources[i];
        has_written_use |= capacity_is_essential(given->name) && !isnan(given->used);
    }
    cluster->nodes = has_written_use ? NULL : nodes_copy(figures->nodes, arena);
    cluster->lacks = name_list_copy(figures->lacks, arena);
}

static void apply_trust(struct join *join, struct capacity_cluster *cluster, enum trust trust,
                        const struct evidence *evidence, const struct prometheus_settings *settings)
{
    struct arena *arena = join->arena;
    const char *cause = evidence->gap != NULL ? evidence->gap : "Prometheus is not answering";
    switch (trust) {
    case TRUST_CURRENT:
        break;
    case TRUST_HELD:
        cluster->doubt = arena_format(arena, "held at its last whole figures: %s", evidence->doubt);
        break;
    case TRUST_PARTIAL:
        cluster->doubt = arena_text(arena, evidence->doubt);
        break;
    case TRUST_STALE:
        cluster->doubt = arena_format(arena, "no current figures: %s", cause);
        cluster->is_stale = true;
        break;
    case TRUST_EXPIRED:
        join->figures.overdue += evidence->gap == NULL ? 1 : 0;
        join->figures.overdue_on_hub += evidence->gap == NULL && settings->cluster == NULL ? 1 : 0;
        exclude(cluster, CAPACITY_NO_FIGURES,
                cluster->observed == 0
                    ? arena_format(arena, "no figures: %s", cause)
                    : arena_format(arena, "figures are older than %s: %s",
                                   units_format_duration(settings->max_age).text, cause));
        return;
    }
    nanos expiry = cluster->observed + settings->max_age;
    nanos *next = &join->figures.next_expiry;
    *next = *next == 0 ? expiry : MIN(*next, expiry);
}

static void add_measurement(struct join *join, struct capacity_cluster *cluster,
                            const struct capacity_entry *entry, const struct evidence *evidence)
{
    static const struct capacity_cluster unmeasured;
    struct verdict verdict = trust_judge(evidence, entry->prometheus->max_age, join->wall);
    const struct capacity_cluster *figures =
        verdict.figures != NULL ? &verdict.figures->figures : &unmeasured;
    cluster->is_live = fill_resources(cluster, figures, verdict.raise, join->arena);
    if (cluster->is_live) {
        cluster->observed = figures->observed;
        add_facts(cluster, &entry->cluster, figures, verdict.raise, join->arena);
        apply_trust(join, cluster, verdict.trust, evidence, entry->prometheus);
    }
}

static void check_room(struct capacity_cluster *cluster, struct arena *arena)
{
    bool has_load = false;
    for (size_t i = 0; i < cluster->resource_count; i++) {
        const struct capacity_resource *resource = &cluster->resources[i];
        if (resource->is_optional) {
            continue;
        }
        has_load = has_load || capacity_resource_counts(resource);
        if (resource->capacity == 0 && capacity_is_essential(resource->name)) {
            exclude(cluster, CAPACITY_NONE_LEFT,
                    arena_format(arena, "no capacity left: %s is 0", resource->name));
        } else if (capacity_is_essential(resource->name) && !capacity_resource_counts(resource)) {
            exclude(cluster, CAPACITY_NO_FIGURES,
                    arena_format(arena, "no figures: its %s has not been measured yet",
                                 resource->name));
        } else if (resource->capacity > 0 &&
                   resource->used > resource->capacity * CAPACITY_OVERCOMMIT_MAX) {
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
    static const struct evidence none;
    struct capacity *capacity = &join->figures.capacity;
    struct capacity_cluster *cluster = &capacity->clusters[capacity->count++];
    *cluster = entry->cluster;
    cluster->name = name;
    cluster->observed = join->modified;
    if (entry->prometheus != NULL) {
        add_measurement(join, cluster, entry, measurement != NULL ? &measurement->evidence : &none);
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
