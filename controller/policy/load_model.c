#include "policy/load_model.h"

#include <math.h>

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
        figures->resources[i].is_optional = !claim_always_needs(figures->resources[i].name);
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
            cluster->doubt = cluster->pending = cluster->reserved = reserved_on(view, wall, arena);
            if (fullest == NULL ||
                capacity_load(cluster->reserved.cluster) > capacity_load(fullest->cluster)) {
                fullest = &cluster->reserved;
            }
        }
    }
    for (size_t i = 0; fullest != NULL && i < model->ranking->count; i++) {
        if (model->clusters[i].is_borrowed) {
            model->clusters[i].doubt = model->clusters[i].pending = model->clusters[i].reserved =
                *fullest;
        }
    }
    return fullest != NULL;
}

static void add_bind(struct load_model *model, const struct decision *decision,
                     struct work_size size, nanos wall)
{
    for (size_t i = 0; i < decision->bound_on.count; i++) {
        struct cluster_load *cluster = load_model_find(model, decision->bound_on.items[i]);
        double share = cluster != NULL ? lab_unseen_share(decision->handle,
                                                          cluster->reserved.cluster->observed, wall)
                                       : 0;
        if (share > 0) {
            projection_add(&cluster->pending, size, share);
            cluster->binds += share;
            model->has_binds = true;
            if (decision->handle->state != LAB_STOPPED &&
                cluster->reserved.cluster->observed - decision->handle->started_at >= SECOND)
                projection_add(&cluster->doubt, size, share);
        }
    }
}

struct load_model load_model_of(const struct pass *pass, const struct ranking_index *ranking,
                                struct arena *arena)
{
    struct load_model model = {
        .ranking = ranking,
        .clusters = arena_array(arena, ranking->count, sizeof *model.clusters),
        .claims = arena_array(arena, pass->pools.count, sizeof *model.claims),
        .tolerance = TOLERANCE,
    };
    struct claim_size fallback;
    if (add_figures(&model, &pass->fleet, pass->wall, arena)) {
        fallback = claim_size_default(&pass->fleet, pass->settings.claim_size, arena);
    } else {
        struct score_figures scores = score_figures_of(ranking, arena);
        add_figures(&model, &scores.fleet, pass->fleet.scored_at, arena);
        fallback = scores.claim;
        model.tolerance = fmax(TOLERANCE, scores.tolerance);
    }
    for (size_t i = 0; i < pass->pools.count; i++) {
        const struct pass_pool *pool = &pass->pools.items[i];
        model.claims[i] = claim_size_of(&pass->fleet, pool->pool, fallback, arena);
        for (size_t j = 0; j < pool->count; j++) {
            add_bind(&model, &pool->decisions[j], model.claims[i].size, pass->wall);
        }
    }
    for (size_t i = 0; i < ranking->count; i++) {
        if (model.clusters[i].row != NULL) {
            model.fullest = fmax(model.fullest, 100 * projection_load(&model.clusters[i].reserved,
                                                                      fallback.size, 0));
            model.doubt =
                fmax(model.doubt,
                     100 * (projection_load(&model.clusters[i].doubt, fallback.size, 0) -
                            projection_load(&model.clusters[i].reserved, fallback.size, 0)));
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
    double n = (double)claims;
    return 100 * projection_load(&cluster->pending, claim->size, n);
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
