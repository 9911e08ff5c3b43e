#include "policy/outlook.h"

#include "base/mem.h"
#include "model/lab.h"
#include "model/line.h"

/* The clusters that have figures. Closed ones are among them, as their handles are still bound. */
static struct ranking_index measured_clusters(const struct fleet_view *fleet, struct arena *arena)
{
    struct ranking_index index = {.items = arena_array(arena, fleet->count, sizeof *index.items)};
    struct ranking_row *rows = arena_array(arena, fleet->count, sizeof *rows);
    for (size_t i = 0; i < fleet->count; i++) {
        rows[i].name = fleet->clusters[i].name;
        if (load_model_can_measure(&fleet->clusters[i])) {
            index.items[index.count++].row = &rows[i];
        }
    }
    return index;
}

static struct commitment commitment_on(const struct cluster_load *cluster, struct arena *arena)
{
    const struct capacity_cluster *figures = cluster->pending.cluster;
    struct work_amount *amounts = arena_array(arena, figures->resource_count, sizeof *amounts);
    size_t count = 0;
    for (size_t i = 0; i < figures->resource_count; i++) {
        double amount = cluster->pending.pending[i] - cluster->reserved.pending[i];
        if (amount > 0) {
            amounts[count++] = (struct work_amount){figures->resources[i].name, amount};
        }
    }
    return (struct commitment){cluster->row->name, {amounts, count}};
}

/* Whether it waits, or adds load that the figures do not show, on a cluster that has figures. */
static bool is_counted(const struct load_model *model, const struct handle *handle,
                       struct clusters names, nanos wall)
{
    bool counts = false;
    for (size_t i = 0; !counts && i < names.count; i++) {
        const struct cluster_load *cluster = load_model_find(model, names.items[i]);
        counts =
            cluster != NULL &&
            (handle->bound ? lab_unseen_share(handle, cluster->pending.cluster->observed, wall) > 0
                           : line_admits(handle, wall));
    }
    return counts;
}

static void add_holding(struct pool_outlook *pool, const struct load_model *model,
                        const struct claim_size *claim, const char *name, size_t count)
{
    const struct cluster_load *cluster = load_model_find(model, name);
    struct holding *holding = &pool->holdings[pool->count++];
    *holding = (struct holding){.cluster = name, .count = count, .has_figures = cluster != NULL};
    if (cluster == NULL) {
        return;
    }
    holding->strain = load_strain(cluster, claim, count);
    while (holding->excess < count &&
           strain_overshoot(load_strain(cluster, claim, count - holding->excess)) > 0) {
        holding->excess++;
    }
    double worst = pool->exposure != NULL ? strain_overshoot(pool->exposure->strain) : 0;
    pool->exposure = strain_overshoot(holding->strain) > worst ? holding : pool->exposure;
}

static void add_pool(struct outlook *outlook, const struct load_model *model,
                     const struct pass_pool *source, const struct claim_size *claim,
                     struct arena *arena)
{
    struct clusters all = source->clusters;
    AUTO_FREE size_t *waiting = mem_array(all.count, sizeof *waiting);
    for (size_t i = 0; i < source->count; i++) {
        const struct handle *handle = source->decisions[i].handle;
        struct clusters names = decision_clusters(&source->decisions[i]);
        for (size_t j = 0; j < names.count && line_admits(handle, outlook->wall); j++) {
            waiting[clusters_find(all, names.items[j]) - all.items]++;
        }
        if (is_counted(model, handle, names, outlook->wall)) {
            outlook->handles[outlook->handle_count++] =
                (struct counted_handle){handle, source->pool, names, claim->size};
        }
    }
    if (source->pool == NULL) {
        return;
    }
    struct pool_outlook *pool = &outlook->pools[outlook->pool_count++];
    pool->pool = source->pool;
    pool->claim = model->ranking->count > 0 ? claim->size : (struct work_size){0};
    pool->holdings = arena_array(arena, all.count, sizeof *pool->holdings);
    for (size_t i = 0; i < all.count; i++) {
        if (waiting[i] > 0) {
            add_holding(pool, model, claim, all.items[i], waiting[i]);
        }
    }
}

struct outlook outlook_of(const struct pass *pass, struct arena *arena)
{
    struct ranking_index clusters = measured_clusters(&pass->fleet, arena);
    struct load_model model = load_model_of(pass, &clusters, arena);
    struct outlook outlook = {
        .commitments = arena_array(arena, clusters.count, sizeof *outlook.commitments),
        .pools = arena_array(arena, pass->pools.count, sizeof *outlook.pools),
        .handles = arena_array(arena, pass_handle_count(pass), sizeof *outlook.handles),
        .wall = pass->wall,
    };
    for (size_t i = 0; i < clusters.count; i++) {
        if (model.clusters[i].binds > 0) {
            outlook.commitments[outlook.commitment_count++] =
                commitment_on(&model.clusters[i], arena);
        }
    }
    for (size_t i = 0; i < pass->pools.count; i++) {
        add_pool(&outlook, &model, &pass->pools.items[i], &model.claims[i], arena);
    }
    return outlook;
}

const char *outlook_exposure_text(const struct pool_outlook *pool, struct arena *arena)
{
    const struct holding *worst = pool->exposure;
    return arena_format(arena,
                        "claiming this pool would take %s to %.0f%% of its %s, past its limit of "
                        "%g%%, with %zu of its %zu handles there. Steer the pool's refills with "
                        "Place, or drain %s and run evacuate",
                        worst->cluster, worst->strain.load, worst->strain.resource,
                        worst->strain.limit, worst->excess, worst->count, worst->cluster);
}
