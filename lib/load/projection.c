#include "load/projection.h"

#include <math.h>

/* In percent. Work that fills a cluster exactly to its limit fits, however its sum was rounded. */
#define LIMIT_SLACK 1e-9

void projection_add(struct projection *projection, struct work_size size, double times)
{
    const struct capacity_cluster *cluster = projection->cluster;
    for (size_t i = 0; i < cluster->resource_count; i++) {
        projection->pending[i] += times * work_size_amount(size, cluster->resources[i].name);
    }
}

static double used_share(const struct projection *projection, size_t index, double more)
{
    const struct capacity_resource *resource = &projection->cluster->resources[index];
    return (resource->used + (projection->pending[index] + more)) / resource->capacity;
}

double projection_load(const struct projection *projection, struct work_size size, double times)
{
    double load = 0;
    for (size_t i = 0; i < projection->cluster->resource_count; i++) {
        const struct capacity_resource *resource = &projection->cluster->resources[i];
        double amount = work_size_amount(size, resource->name);
        if (capacity_resource_counts(resource) && (!resource->is_optional || amount > 0)) {
            double share = used_share(projection, i, times * amount);
            load = MAX(load, share);
        }
    }
    return load;
}

static double spare_under(const struct projection *projection, size_t index, double percent)
{
    const struct capacity_resource *resource = &projection->cluster->resources[index];
    return resource->capacity * percent / 100 - resource->used - projection->pending[index];
}

double projection_spare(const struct projection *projection, size_t index)
{
    const struct capacity_resource *resource = &projection->cluster->resources[index];
    return fmax(spare_under(projection, index, resource->limit), 0);
}

struct projection_fit projection_fit(const struct projection *projection, struct work_size size)
{
    const struct capacity_cluster *cluster = projection->cluster;
    for (const struct work_amount *need = size.items; need < size.items + size.count; need++) {
        const struct capacity_resource *held = capacity_find_resource(cluster, need->resource);
        if (need->amount > 0 && (held == NULL || !capacity_resource_counts(held))) {
            return (struct projection_fit){.verdict = PROJECTION_LACKS, .resource = need->resource};
        }
    }
    struct projection_fit fit = {.verdict = PROJECTION_FITS, .copies = INFINITY};
    for (size_t i = 0; i < cluster->resource_count; i++) {
        const struct capacity_resource *resource = &cluster->resources[i];
        if (!capacity_resource_counts(resource)) {
            continue;
        }
        double amount = work_size_amount(size, resource->name);
        double load = used_share(projection, i, amount);
        double spare = spare_under(projection, i, resource->limit + LIMIT_SLACK);
        if (amount > spare) {
            return (struct projection_fit){PROJECTION_OVER_LIMIT, resource->name, load,
                                           resource->limit, 0};
        }
        double copies = amount > 0 ? MIN(fit.copies, floor(spare / amount)) : fit.copies;
        if (fit.resource == NULL || load > fit.load) {
            fit =
                (struct projection_fit){PROJECTION_FITS, resource->name, load, resource->limit, 0};
        }
        fit.copies = copies;
    }
    return fit;
}
