/* The proxy's state at one moment, for the admin port. It is valid until the main loop runs on. */
#ifndef ADMIN_SNAPSHOT_H
#define ADMIN_SNAPSHOT_H

#include "api/api.h"
#include "figures/source.h"
#include "fleet/fleet.h"

/* The parts of the proxy that the admin port reports on. */
struct snapshot_sources {
    const struct api *api;
    struct broker *broker;
    struct fleet *fleet;
    const struct figures_source *figures; /* NULL with no capacity file */
};

struct snapshot_ranking {
    struct ranking ranking; /* as callers see it */
    enum cache_state state; /* hit or stale */
    nanos age;
};

struct snapshot {
    bool is_shutting_down;
    struct fleet *fleet;
    const struct figures *figures; /* NULL with no capacity file */
    struct cache_stats cache;
    struct answer_totals answers;
    const struct scheduler_health *scheduler;
    struct snapshot_ranking *rankings; /* some of the `cache.entries`, in a stable order */
    size_t ranking_count;
};

/* It lives in `arena`, and holds up to `max_rankings`: fewer if they are large. */
struct snapshot snapshot_take(const struct snapshot_sources *sources, size_t max_rankings,
                              struct arena *arena);

#endif
