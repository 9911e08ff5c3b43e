#include "capacity/capacity.h"

#include <math.h>

#include "base/mem.h"
#include "base/text.h"

#define TOP_SCORE 100.0

static double used_share(const struct capacity_resource *resource)
{
    return resource->used / resource->capacity;
}

double capacity_load(const struct capacity_cluster *cluster)
{
    return fmax(used_share(&cluster->cpu), used_share(&cluster->memory));
}

/* The score that is left after losing `share` of it, to two decimals. */
static double points_left(double share)
{
    return round(fmax(0, 1 - share) * TOP_SCORE * 100) / 100;
}

static int compare_name(const void *name, const void *cluster)
{
    return strcmp(name, ((const struct capacity_cluster *)cluster)->name);
}

static const struct capacity_cluster *find(const struct capacity *capacity, const char *name)
{
    return capacity->count > 0 ? bsearch(name, capacity->clusters, capacity->count,
                                         sizeof *capacity->clusters, compare_name)
                               : NULL;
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
    row->part_count = 2;
    row->parts = arena_array(arena, row->part_count, sizeof *row->parts);
    row->parts[0] = (struct ranking_part){"cpu", points_left(used_share(&cluster->cpu))};
    row->parts[1] = (struct ranking_part){"memory", points_left(used_share(&cluster->memory))};
}

static const char *exclusion(const struct capacity_cluster *cluster, struct arena *arena)
{
    return cluster == NULL           ? "unknown cluster"
           : cluster->reason == NULL ? "in maintenance"
                                     : arena_format(arena, "in maintenance: %s", cluster->reason);
}

struct ranking capacity_rank(const struct capacity *capacity, const struct candidate *candidates,
                             size_t count, nanos wall, struct arena *arena)
{
    double least_load = INFINITY;
    size_t eligible = 0;
    for (size_t i = 0; i < count; i++) {
        const struct capacity_cluster *cluster = find(capacity, candidates[i].name);
        if (cluster != NULL && !cluster->maintenance) {
            least_load = fmin(least_load, capacity_load(cluster));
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
        const struct capacity_cluster *cluster = find(capacity, candidates[i].name);
        struct ranking_row row = {
            .name = arena_text(arena, candidates[i].name),
            .handle_name = arena_text(arena, candidates[i].handle_name),
            .handle_namespace = arena_text(arena, candidates[i].handle_namespace),
        };
        if (cluster != NULL && !cluster->maintenance) {
            score_row(&row, cluster, least_load, arena);
            ranking.ranked.items[ranking.ranked.count++] = row;
        } else {
            row.reason = exclusion(cluster, arena);
            ranking.excluded.items[ranking.excluded.count++] = row;
        }
    }
    mem_sort(ranking.ranked.items, ranking.ranked.count, sizeof(struct ranking_row), best_first);
    return ranking;
}
