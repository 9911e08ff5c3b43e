#include "policy/claim_size.h"

/* A claim of unknown size is taken to need this share of the average cluster. */
#define ESTIMATED_SHARE 0.015

/* Closed clusters count too, so that closing one moves no other's handles. 0 if none has it. */
static double mean_capacity(const struct fleet_view *fleet, const char *name)
{
    double sum = 0;
    double holders = 0;
    for (size_t i = 0; i < fleet->count; i++) {
        const struct capacity_resource *resource =
            capacity_find_resource(&fleet->clusters[i].figures, name);
        if (resource != NULL && capacity_resource_counts(resource)) {
            sum += resource->capacity;
            holders++;
        }
    }
    return holders > 0 ? sum / holders : 0;
}

/* Whether it adds to the load of some cluster. If not, every claim would look free. */
static bool is_felt(const struct fleet_view *fleet, struct work_size size)
{
    bool is = false;
    for (size_t i = 0; !is && i < size.count; i++) {
        is = size.items[i].amount > 0 && mean_capacity(fleet, size.items[i].resource) > 0;
    }
    return is;
}

/* The size in `text`; or `fallback`, with the reason. */
static struct claim_size read_size(const struct fleet_view *fleet, const char *text,
                                   enum claim_source source, struct claim_size fallback,
                                   struct arena *arena)
{
    struct claim_size claim = {.source = source};
    struct error error;
    if (work_size_parse(text, arena, &claim.size, &error) &&
        (is_felt(fleet, claim.size) || FAIL(&error, "no cluster has figures for its resources"))) {
        return claim;
    }
    fallback.problem = arena_format(
        arena, "%s is not used: %s",
        source == CLAIM_FROM_FLAG ? "--claim-size" : "the annotation scoring-proxy/claim-size",
        error.message);
    return fallback;
}

struct claim_size claim_size_default(const struct fleet_view *fleet, const char *flag,
                                     struct arena *arena)
{
    static const char *const always_needed[] = {"cpu", "memory"};
    struct work_amount *amounts = arena_array(arena, ARRAY_LEN(always_needed), sizeof *amounts);
    size_t count = 0;
    for (size_t i = 0; i < ARRAY_LEN(always_needed); i++) {
        double amount = ESTIMATED_SHARE * mean_capacity(fleet, always_needed[i]);
        if (amount > 0) {
            amounts[count++] = (struct work_amount){always_needed[i], amount};
        }
    }
    struct claim_size estimate = {.size = {amounts, count}, .source = CLAIM_ESTIMATED};
    return flag != NULL ? read_size(fleet, flag, CLAIM_FROM_FLAG, estimate, arena) : estimate;
}

struct claim_size claim_size_of(const struct fleet_view *fleet, const struct pool *pool,
                                struct claim_size fallback, struct arena *arena)
{
    if (pool == NULL || pool->claim_size == NULL || fallback.source == CLAIM_FROM_SCORES) {
        return fallback;
    }
    return read_size(fleet, pool->claim_size, CLAIM_FROM_ANNOTATION, fallback, arena);
}
