#include "policy/score_figures.h"

#include <math.h>

/* The least range of the scores, and a claim and the tolerance as shares of the range. */
#define RANGE_MIN 10.0
#define CLAIM_SHARE 0.25
#define TOLERANCE_SHARE 0.15
/* A run of this many claims counts half; a shorter one less, and a longer one more. */
#define HALF_RUN 10.0
/* Loads follow this power of the distance from the best score. The best cluster may be small, so
 * sparing the worst is safer than favouring the best.  */
#define POWER 3

struct score_figures score_figures_of(const struct ranking_index *ranking, struct arena *arena)
{
    struct fleet_view fleet = {.clusters =
                                   arena_array(arena, ranking->count, sizeof *fleet.clusters)};
    double best = -INFINITY;
    double worst = INFINITY;
    for (size_t i = 0; i < ranking->count; i++) {
        const struct ranking_row *row = ranking->items[i].row;
        if (ranking->items[i].excluded) {
            continue;
        }
        best = fmax(best, row->score);
        worst = fmin(worst, row->score);
        struct capacity_resource *points = arena_alloc(arena, sizeof *points);
        *points = (struct capacity_resource){
            .name = "points", .capacity = 100, .used = 100 - row->score, .limit = INFINITY};
        fleet.clusters[fleet.count++] = (struct cluster_view){
            .name = row->name, .figures = {.resources = points, .resource_count = 1}};
    }
    double range = fmax(best - worst, RANGE_MIN);
    for (size_t i = 0; i < fleet.count; i++) {
        double *used = &fleet.clusters[i].figures.resources->used;
        *used = 100 - best + range * pow((*used - (100 - best)) / range, POWER);
    }
    struct work_amount *amount = arena_alloc(arena, sizeof *amount);
    *amount = (struct work_amount){"points", CLAIM_SHARE * range};
    return (struct score_figures){
        .fleet = fleet,
        .claim = {.size = {amount, 1}, .source = CLAIM_FROM_SCORES},
        .tolerance = TOLERANCE_SHARE * range,
        .magnification = POWER,
    };
}

double score_figures_weigh(double claims)
{
    return claims * claims / (claims + HALF_RUN);
}
