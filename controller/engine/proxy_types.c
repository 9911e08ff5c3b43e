#include "engine/proxy_types.h"

#include <math.h>

#include "base/mem.h"

char *set_key(struct clusters clusters)
{
    AUTO_BUF struct buf key = {0};
    for (size_t i = 0; i < clusters.count; i++) {
        buf_printf(&key, "%zu:%s", strlen(clusters.items[i]), clusters.items[i]);
    }
    return mem_text(buf_text(&key));
}

struct scoring_set set_for_proxy(struct clusters clusters, struct arena *arena)
{
    struct scoring_candidate *candidates = arena_array(arena, clusters.count, sizeof *candidates);
    for (size_t i = 0; i < clusters.count; i++) {
        candidates[i].name = clusters.items[i];
    }
    return (struct scoring_set){candidates, clusters.count};
}

static const char *copy_optional(const char *text, struct arena *arena)
{
    return text[0] != '\0' ? arena_text(arena, text) : NULL;
}

static struct ranking_rows copy_rows(const struct scoring_row *const *rows, size_t count,
                                     struct arena *arena)
{
    struct ranking_row *copies = arena_array(arena, count, sizeof *copies);
    for (size_t i = 0; i < count; i++) {
        copies[i] = (struct ranking_row){
            .name = arena_text(arena, rows[i]->name),
            .has_score = rows[i]->has_score,
            .score = rows[i]->score,
            .eligible = rows[i]->eligible,
            .reason = copy_optional(rows[i]->ineligibility_reason, arena),
        };
    }
    return (struct ranking_rows){copies, count};
}

struct ranking ranking_from_proxy(const struct scoring_ranking *answer, struct arena *arena)
{
    return (struct ranking){
        .ranked = copy_rows(answer->ranked, answer->ranked_count, arena),
        .excluded = copy_rows(answer->excluded, answer->excluded_count, arena),
    };
}

static void copy_resources(struct cluster_view *view, const struct scoring_cluster *cluster,
                           struct arena *arena)
{
    size_t count = MIN(cluster->resource_count, CAPACITY_RESOURCES_MAX);
    struct capacity_resource *resources = arena_array(arena, count, sizeof *resources);
    for (size_t i = 0; i < count; i++) {
        const struct scoring_resource *resource = cluster->resources[i];
        resources[i] = (struct capacity_resource){
            .name = arena_text(arena, resource->name),
            .capacity = resource->has_capacity ? resource->capacity : (double)NAN,
            .used = resource->has_used ? resource->used : (double)NAN,
            .limit = resource->limit,
        };
        view->reserved[i] = resource->reserved;
    }
    view->figures = (struct capacity_cluster){
        .name = view->name,
        .resources = resources,
        .resource_count = count,
        .observed = cluster->observed_at_ns,
    };
}

struct fleet_view fleet_view_from_proxy(const struct scoring_fleet *fleet, struct arena *arena)
{
    struct fleet_view view = {
        .clusters = arena_array(arena, fleet->cluster_count, sizeof *view.clusters),
        .count = fleet->cluster_count,
    };
    for (size_t i = 0; i < view.count; i++) {
        const struct scoring_cluster *cluster = fleet->clusters[i];
        view.clusters[i] = (struct cluster_view){
            .name = arena_text(arena, cluster->name),
            .is_closed = cluster->drain != NULL || (cluster->has_eligible && !cluster->eligible),
            .is_drained = cluster->drain != NULL,
            .has_score = cluster->has_score,
            .score = cluster->score,
            .reason = copy_optional(cluster->ineligibility_reason, arena),
        };
        copy_resources(&view.clusters[i], cluster, arena);
    }
    fleet_view_sort(&view);
    return view;
}
