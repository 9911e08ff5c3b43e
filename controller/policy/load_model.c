#include "policy/load_model.h"

#include <math.h>

#include "base/mem.h"
#include "model/lab.h"
#include "policy/score_figures.h"

/* In points of load. Jitter of half a point can move two clusters 2 points apart. */
#define TOLERANCE 2.05

bool load_model_can_measure(const struct cluster_view *cluster)
{
    bool has = false;
    for (size_t i = 0; cluster != NULL && i < cluster->figures.resource_count; i++) {
        has = has || capacity_resource_counts(&cluster->figures.resources[i]);
    }
    return has;
}

/* The cluster's figures, in which a device counts only for a claim that asks for it. */
static struct projection reserved_on(const struct cluster_view *view, nanos wall,
                                     struct arena *arena)
{
    struct capacity_cluster *figures = arena_alloc(arena, sizeof *figures);
    struct projection reserved = {.cluster = figures};
    figures->observed = view->figures.observed != 0 ? view->figures.observed : wall;
    figures->resource_count = view->figures.resource_count;
    figures->resources = arena_array(arena, figures->resource_count, sizeof *figures->resources);
    for (size_t i = 0; i < figures->resource_count; i++) {
        figures->resources[i] = view->figures.resources[i];
        figures->resources[i].is_optional = !capacity_is_essential(figures->resources[i].name);
        reserved.pending[i] = view->reserved[i];
    }
    return reserved;
}

/* Returns false if no ranked cluster has figures. */
static bool add_figures(struct load_model *model, const struct fleet_view *fleet, nanos wall,
                        struct arena *arena)
{
    const struct projection *fullest = NULL;
    for (size_t i = 0; i < model->ranking->count; i++) {
        struct cluster_load *cluster = &model->clusters[i];
        if (model->ranking->items[i].excluded) {
            continue;
        }
        cluster->row = model->ranking->items[i].row;
        const struct cluster_view *view = fleet_view_find(fleet, cluster->row->name);
        cluster->is_borrowed = !load_model_can_measure(view);
        if (!cluster->is_borrowed) {
            cluster->reserved = reserved_on(view, wall, arena);
            if (fullest == NULL ||
                capacity_load(cluster->reserved.cluster) > capacity_load(fullest->cluster)) {
                fullest = &cluster->reserved;
            }
        }
    }
    for (size_t i = 0; fullest != NULL && i < model->ranking->count; i++) {
        struct cluster_load *cluster = &model->clusters[i];
        cluster->reserved = cluster->is_borrowed ? *fullest : cluster->reserved;
        cluster->pending = cluster->reserved;
    }
    return fullest != NULL;
}

static double unseen_share(const struct cluster_load *cluster, const struct handle *handle,
                           const struct claim_size *claim, nanos wall)
{
    double share = lab_unseen_share(handle, cluster->reserved.cluster->observed, wall);
    /* A claim's size in points is so rough a guess that newer scores beat it, if the lab has had
     * its whole start to show in them. */
    return share < 1 && claim->source == CLAIM_FROM_SCORES && handle->was_seen_starting ? 0 : share;
}

/* Adds a pool's bound handles, and returns its doubt. */
static double add_labs(struct load_model *model, const struct pass_pool *pool,
                       const struct claim_size *claim, nanos wall)
{
    AUTO_FREE double *doubtful = mem_array(model->ranking->count, sizeof *doubtful);
    double doubt = 0;
    for (const struct decision *item = pool->decisions; item < pool->decisions + pool->count;
         item++) {
        for (size_t i = 0; i < item->bound_on.count; i++) {
            struct cluster_load *cluster = load_model_find(model, item->bound_on.items[i]);
            double share = cluster != NULL ? unseen_share(cluster, item->handle, claim, wall) : 0;
            if (cluster == NULL || share == 0) {
                continue;
            }
            cluster->binds += share;
            projection_add(&cluster->pending, claim->size, share);
            const struct projection *figures = &cluster->reserved;
            if (lab_may_partly_show(item->handle, figures->cluster->observed)) {
                double binds = doubtful[cluster - model->clusters] += share;
                doubt = fmax(doubt, projection_load(figures, claim->size, binds) -
                                        projection_load(figures, claim->size, 0));
            }
        }
    }
    return 100 * doubt;
}

struct load_model load_model_of(const struct pass *pass, const struct ranking_index *ranking,
                                struct arena *arena)
{
    struct load_model model = {
        .ranking = ranking,
        .clusters = arena_array(arena, ranking->count, sizeof *model.clusters),
        .claims = arena_array(arena, pass->pools.count, sizeof *model.claims),
        .doubts = arena_array(arena, pass->pools.count, sizeof *model.doubts),
        .tolerance = TOLERANCE,
        .jitter = TOLERANCE,
    };
    struct claim_size fallback;
    if (add_figures(&model, &pass->fleet, pass->wall, arena)) {
        fallback = claim_size_default(&pass->fleet, pass->settings.claim_size, arena);
    } else {
        struct score_figures scores = score_figures_of(ranking, arena);
        nanos scored_at = pass->fleet.scored_at;
        add_figures(&model, &scores.fleet, scored_at != 0 ? scored_at : pass->wall, arena);
        fallback = scores.claim;
        model.tolerance = fmax(TOLERANCE, scores.tolerance);
        model.jitter *= scores.magnification;
    }
    for (size_t i = 0; i < pass->pools.count; i++) {
        const struct pass_pool *pool = &pass->pools.items[i];
        model.claims[i] = claim_size_of(&pass->fleet, pool->pool, fallback, arena);
        model.doubts[i] = add_labs(&model, pool, &model.claims[i], pass->wall);
    }
    for (size_t i = 0; i < ranking->count; i++) {
        const struct cluster_load *cluster = &model.clusters[i];
        if (cluster->row != NULL) {
            model.fullest =
                fmax(model.fullest, 100 * projection_load(&cluster->reserved, fallback.size, 0));
        }
    }
    return model;
}

struct cluster_load *load_model_find(const struct load_model *model, const char *cluster)
{
    const struct indexed_row *entry = ranking_index_find(model->ranking, cluster);
    return entry != NULL && !entry->excluded ? &model->clusters[entry - model->ranking->items]
                                             : NULL;
}

double load_after(const struct cluster_load *cluster, const struct claim_size *claim, size_t claims)
{
    if (claim->source == CLAIM_FROM_SCORES) {
        double run = score_figures_weigh(cluster->binds + (double)claims);
        return 100 * projection_load(&cluster->reserved, claim->size, run);
    }
    return 100 * projection_load(&cluster->pending, claim->size, (double)claims);
}

struct strain load_strain(const struct cluster_load *cluster, const struct claim_size *claim,
                          size_t claims)
{
    struct strain worst = {.limit = INFINITY};
    const struct capacity_cluster *figures = cluster->pending.cluster;
    for (size_t i = 0; !cluster->is_borrowed && i < figures->resource_count; i++) {
        const struct capacity_resource *resource = &figures->resources[i];
        double amount = work_size_amount(claim->size, resource->name);
        if (capacity_resource_counts(resource) && (!resource->is_optional || amount > 0)) {
            double used = resource->used + cluster->pending.pending[i] + (double)claims * amount;
            struct strain next = {resource->name, 100 * used / resource->capacity, resource->limit};
            worst = strain_overshoot(next) > strain_overshoot(worst) ? next : worst;
        }
    }
    return worst;
}
