/*
 * The drained clusters, which every answer reports as excluded whatever the scheduler says. Once
 * the broker has them they never change, and any thread with a reference may read them.
 */
#ifndef CACHE_DRAINS_H
#define CACHE_DRAINS_H

#include <stdatomic.h>

#include "base/error.h"
#include "base/map.h"
#include "ranking/ranking.h"

#define DRAIN_FILE_MAX MIB
#define DRAIN_REASON "drained by the operator"

struct drains {
    struct map clusters; /* from each name to the ineligibility reason that its rows get */
    uint64_t version;    /* set by the cache */
    _Atomic size_t references;
};

/* Each of these gives the caller one reference. */
NEVER_NULL struct drains *drains_new(void);
NEVER_NULL struct drains *drains_hold(struct drains *drains);
/* From an overrides file: `drain: [ocpv05, ocpv10]`. Documents add up. An error names the line. */
MUST_CHECK struct drains *drains_parse(struct slice text, struct error *error);
void drains_release(struct drains *drains); /* NULL is fine */

/* Its rows get DRAIN_REASON, followed by `reason` unless that is NULL or empty. */
void drains_add(struct drains *drains, const char *cluster, const char *reason);

/* A hash of the drains that concern the set with this key; 0 if none does. */
uint64_t drains_digest(const struct drains *drains, struct slice key);
/*
 * The set's ranking with its drained clusters excluded. Rows that were excluded already come first,
 * unchanged. It lives in `arena`, and points into all three arguments.
 */
struct ranking drains_apply(const struct drains *drains, struct slice key,
                            const struct ranking *ranking, struct arena *arena);

#endif
