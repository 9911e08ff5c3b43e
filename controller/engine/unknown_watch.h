/*
 * Keeps one WatchRankings stream open on the excluded clusters that the proxy's fleet does not
 * list, such as one that has been in maintenance since the proxy started. The stream makes the
 * proxy keep asking about them, so one that comes back joins the fleet and shows in WatchClusters.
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
