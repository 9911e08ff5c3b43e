/*
 * Keeps a view of the proxy's fleet, through one WatchClusters stream. Everything here belongs to
 * the loop's thread.
 */
#ifndef ENGINE_FLEET_WATCHER_H
#define ENGINE_FLEET_WATCHER_H

#include "engine/answer_guard.h"
#include "engine/environment.h"

enum fleet_status {
    FLEET_STATUS_STARTING, /* the proxy has neither answered nor failed yet */
    FLEET_STATUS_CURRENT,
    /* In these two, the view has no scores, but still says which clusters are closed. */
    FLEET_STATUS_UNCONFIRMED, /* see answer_guard.h */
    FLEET_STATUS_UNRANKED,    /* the proxy has no ranking, or is away */
};

struct fleet_state {
    enum fleet_status status;
    struct fleet_view view;
    bool is_connected; /* the view is the proxy's own of this moment */
    bool is_stale;     /* the proxy could not renew the ranking, so the view may miss a move */
    bool is_repeat;    /* the last message told a pass nothing that the one before it had not */
    /* By clock_now(): when the last ranking was fetched, and when we first got it. Or 0. */
    nanos fetched_at, received_at;
    nanos proxy_fetched_at; /* the same fetch, by the proxy's clock */
};

/* The proxy's answer as it is, unchecked. The result lives in `arena`. */
struct fleet_view fleet_view_of(const struct scoring_fleet *fleet, struct arena *arena);

struct fleet_watcher;

/* Called after each message and each failure. It must not free the watcher. */
typedef void fleet_listener(void *context, bool opened_or_closed_a_cluster);

NEVER_NULL struct fleet_watcher *fleet_watcher_new(struct environment *env,
                                                   struct answer_guard *guard,
                                                   fleet_listener *on_update, void *context);
void fleet_watcher_free(struct fleet_watcher *watcher);

/* The pointer lasts as long as the watcher, and the view's contents until the loop runs again. */
const struct fleet_state *fleet_watcher_state(const struct fleet_watcher *watcher);

#endif
