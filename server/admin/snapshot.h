/* The proxy's state at one moment, for the admin port. Take it on the main thread. */
#ifndef ADMIN_SNAPSHOT_H
#define ADMIN_SNAPSHOT_H

#include "api/api.h"

struct snapshot_ranking {
    struct ranking ranking; /* as callers see it */
    enum cache_state state; /* hit or stale */
    nanos age;
};

struct snapshot {
    bool is_shutting_down;
    struct cache_stats cache;
    struct answer_totals answers;
    const struct scheduler_health *scheduler; /* valid until the main loop runs on */
    struct snapshot_ranking *rankings;        /* some of the `cache.entries`, in a stable order */
    size_t ranking_count;
};

/* It lives in `arena`, and holds up to `max_rankings`: fewer if they are large. */
struct snapshot snapshot_take(const struct api *api, struct broker *broker, size_t max_rankings,
                              struct arena *arena);

#endif
