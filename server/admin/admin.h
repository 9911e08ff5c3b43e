/* What the admin port shows: the status page, and metrics. Main thread only. */
#ifndef ADMIN_ADMIN_H
#define ADMIN_ADMIN_H

#include "api/api.h"
#include "fleet/fleet.h"

/* The parts of the proxy that it reports on. */
struct admin_sources {
    const struct api *api;
    struct broker *broker;
    struct fleet *fleet;
    const struct figures_source *figures; /* NULL with no capacity file */
};

/* One HTML document that has no script and loads nothing. */
void admin_write_page(struct buf *out, const struct admin_sources *sources);
/* Those of the proxy's callers, cache, scheduler, clusters and figures. */
void admin_write_metrics(struct buf *out, const struct admin_sources *sources);

#endif
