#include "load/capacity.h"

#include <math.h>

#include "base/mem.h"
#include "base/text.h"
#include "load/nodes.h"
#include "load/projection.h"

#define TOP_SCORE 100.0
#define STALE_MARGIN 0.01 /* one point */

bool capacity_check_resource_name(const char *name, struct error *error)
{
    size_t len = strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_./");
    return (len > 0 && len <= CAPACITY_RESOURCE_NAME_MAX && name[len] == '\0') ||
           FAIL(error, "a resource's name is 1 to %d letters, digits and \"-_./\"",
                CAPACITY_RESOURCE_NAME_MAX);
}

bool capacity_is_essential(const char *resource)
{
    return text_equal(resource, "cpu") || text_equal(resource, "memory");
}

bool capacity_resource_counts(const struct capacity_resource *resource)
{
    return resource->capacity > 0 && !isnan(resource->used);
}

double capacity_load(const struct capacity_cluster *cluster)
{
    return projection_load(&(struct projection){.cluster = cluster}, (struct work_size){0}, 0);
}

/* The score that is left after losing `share` of it, to two decimals. */
static double points_left(double share)
{
    return round(fmax(0, 1 - share) * TOP_SCORE * 100) / 100;
}

struct capacity_cluster *capacity_find(const struct capacity *capacity, const char *name)
{
    /* A cluster begins with its name. */
    return capacity->count > 0 ? bsearch(&name, capacity->clusters, capacity->count,
                                         sizeof *capacity->clusters, text_compare_pointers)
                               : NULL;
}

struct capacity_resource *capacity_find_resource(const struct capacity_cluster *cluster,
                                                 const char *name)
{
    for (size_t i = 0; i < cluster->resource_count; i++) {
        if (work_same_resource(cluster->resources[i].name, name)) {
            return &cluster->resources[i];
        }
    }
    return NULL;
}

const char *capacity_find_label(const struct capacity_cluster *cluster, const char *name)
{
    for (size_t i = 0; i < cluster->label_count; i++) {
        if (strcmp(cluster->labels[i].name, name) == 0) {
            return cluster->labels[i].value;
        }
    }
    return NULL;
}

static struct capacity_cluster copy_cluster(const struct capacity_cluster *cluster,
                                            struct arena *arena)
{
    struct capacity_cluster copy = *cluster;
    copy.name = arena_text(arena, cluster->name);
    copy.reason = arena_text(arena, cluster->reason);
    copy.doubt = arena_text(arena, cluster->doubt);
    copy.lacks = name_list_copy(cluster->lacks, arena);
    copy.nodes = nodes_copy(cluster->nodes, arena);
    copy.resources = arena_array(arena, copy.resource_count, sizeof *copy.resources);
    for (size_t i = 0; i < copy.resource_count; i++) {
        copy.resources[i] = cluster->resources[i];
        copy.resources[i].name = arena_text(arena, cluster->resources[i].name);
    }
    copy.labels = arena_array(arena, copy.label_count, sizeof *copy.labels);
    for (size_t i = 0; i < copy.label_count; i++) {
        copy.labels[i] = (struct capacity_label){arena_text(arena, cluster->labels[i].name),
                                                 arena_text(arena, cluster->labels[i].value)};
    }
    return copy;
}

struct capacity capacity_copy(const struct capacity *capacity, struct arena *arena)
{
    struct capacity copy = {arena_array(arena, capacity->count, sizeof *copy.clusters), 0};
    for (; copy.count < capacity->count; copy.count++) {
        copy.clusters[copy.count] = copy_cluster(&capacity->clusters[copy.count], arena);
    }
    return copy;
}

static int best_first(const void *left, const void *right)
{
    const struct ranking_row *a = left;
    const struct ranking_row *b = right;
    int order = (a->score < b->score) - (a->score > b->score);
    order = order != 0 ? order : strcmp(a->name, b->name);
    order = order != 0 ? order : text_compare(a->handle_name, b->handle_name);
    return order != 0 ? order : text_compare(a->handle_namespace, b->handle_namespace);
}

static void score_row(struct ranking_row *row, const struct capacity_cluster *cluster,
                      double least_load, struct arena *arena)
{
    row->eligible = true;
    row->has_score = true;
    row->score = points_left(capacity_load(cluster) - least_load);
    row->parts = arena_array(arena, cluster->resource_count, sizeof *row->parts);
    for (size_t i = 0; i < cluster->resource_count; i++) {
        const struct capacity_resource *resource = &cluster->resources[i];
        if (capacity_resource_counts(resource) && !resource->is_optional) {
            row->parts[row->part_count++] =
                (struct ranking_part){arena_text(arena, resource->name),
                                      points_left(resource->used / resource->capacity)};
        }
    }
}

/* The loads of some clusters. */
struct spread {
    double least, most;
};

/* The load that would score 100, so that the least loaded stale cluster is below every other. */
static double stale_origin(struct spread current, struct spread stale)
{
    if (isinf(current.least)) {
        return stale.least;
    }
    return fmin(current.least, stale.least - (current.most - current.least) - STALE_MARGIN);
}

struct ranking capacity_rank(const struct capacity *capacity, const struct candidate *candidates,
                             size_t count, nanos wall, struct arena *arena)
{
    struct spread current = {INFINITY, 0};
    struct spread stale = current;
    size_t eligible = 0;
    for (size_t i = 0; i < count; i++) {
        const struct capacity_cluster *cluster = capacity_find(capacity, candidates[i].name);
        if (cluster != NULL && cluster->exclusion == CAPACITY_ELIGIBLE) {
            struct spread *spread = cluster->is_stale ? &stale : &current;
            double load = capacity_load(cluster);
            *spread = (struct spread){fmin(spread->least, load), fmax(spread->most, load)};
            eligible++;
        }
    }

    struct ranking ranking = {
        .ranked.items = arena_array(arena, eligible, sizeof(struct ranking_row)),
        .excluded.items = arena_array(arena, count - eligible, sizeof(struct ranking_row)),
        .strategy = "most_capacity",
        .generated_at = arena_text(arena, clock_format(wall, 0).text),
    };
    for (size_t i = 0; i < count; i++) {
        const struct capacity_cluster *cluster = capacity_find(capacity, candidates[i].name);
        struct ranking_row row = {
            .name = arena_text(arena, candidates[i].name),
            .handle_name = arena_text(arena, candidates[i].handle_name),
            .handle_namespace = arena_text(arena, candidates[i].handle_namespace),
        };
        if (cluster != NULL && cluster->exclusion == CAPACITY_ELIGIBLE) {
            score_row(&row, cluster,
                      cluster->is_stale ? stale_origin(current, stale) : current.least, arena);
            ranking.observed = ranking.observed == 0 ? cluster->observed
                                                     : MIN(ranking.observed, cluster->observed);
            ranking.ranked.items[ranking.ranked.count++] = row;
        } else {
            row.reason = cluster != NULL ? arena_text(arena, cluster->reason) : "unknown cluster";
            ranking.excluded.items[ranking.excluded.count++] = row;
        }
    }
    mem_sort(ranking.ranked.items, ranking.ranked.count, sizeof(struct ranking_row), best_first);
    return ranking;
}
