/*
 * A cluster that has been in maintenance since the proxy started is outside its fleet, like a
 * tenant's. This keeps one WatchRankings stream open on all such clusters. The proxy then keeps
 * asking about them, and one that is back joins the fleet, where we see it.
 */
#ifndef ENGINE_UNKNOWN_WATCH_H
#define ENGINE_UNKNOWN_WATCH_H

#include "base/map.h"
#include "engine/settings.h"
#include "proxy_link/proxy_link.h"

/* Zeroed, it watches nothing. */
struct unknown_watch {
    struct scoring_call *call;
    char *key; /* of the set that is being watched; NULL once the stream has ended */
};

/* Watches the keys of `clusters`. It starts a new stream if they differ, or the last one ended. */
void unknown_watch_update(struct unknown_watch *watch, const struct map *clusters,
                          struct proxy_link *link, const struct engine_settings *settings);
void unknown_watch_free(struct unknown_watch *watch);

#endif
