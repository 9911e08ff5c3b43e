/*
 * ListClusters, WatchClusters and ListPlacements, whose callers share one encoding for each change.
 * The ranking is kept refreshed while anyone watches.
 */
#ifndef FLEET_WATCHERS_H
#define FLEET_WATCHERS_H

#include "fleet/fleet.h"

#define FLEET_WATCHERS_MAX 1000

struct fleet_watchers;

/* These three belong to the main thread. Free it after server_free. NULL is fine. */
NEVER_NULL struct fleet_watchers *fleet_watchers_new(uv_loop_t *loop, struct fleet *fleet);
size_t fleet_watchers_count(const struct fleet_watchers *watchers);
void fleet_watchers_free(struct fleet_watchers *watchers);

/* The routes' context is the watchers. */
void handle_list_clusters(void *context, struct unary_call *call);
void handle_list_placements(void *context, struct unary_call *call);
void serve_watch_clusters(struct call *call, struct slice body);

#endif
