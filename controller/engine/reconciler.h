/*
 * The leader's work. Whatever happens only makes a pass due. The pass then decides what every
 * pool's handles should hold, from what is at hand, and never waits:
 *
 *     store ─────┐
 *     subjects ──┼─▶ pass (the policy) ─▶ writer ─▶ API server ─▶ watch ─▶ store
 *     rankings ──┤
 *     fleet ─────┘
 *
 * What a pass lacks is fetched, and its arrival makes another due. Beside the passes, the same
 * objects are reported to the proxy (reporter.h). Everything here belongs to the loop's thread.
 */
#ifndef ENGINE_RECONCILER_H
#define ENGINE_RECONCILER_H

#include "engine/settings.h"
#include "engine/stats.h"
#include "engine/store.h"
#include "kube/client.h"
#include "proxy_link/proxy_link.h"

struct reconciler_options {
    struct engine_settings settings;
    struct policy_settings policy;
    struct kube_client *client;
    struct proxy_link *link;
    /* Asked just before each patch is sent. */
    bool (*may_write)(void *context);
    void *context;
};

struct reconciler;

/* It begins with a resync. Its arguments must outlive it. */
NEVER_NULL struct reconciler *reconciler_new(const struct reconciler_options *options,
                                             const struct store *store, struct stats *stats);
void reconciler_free(struct reconciler *reconciler); /* NULL is fine */

/* Call once the store holds the change. `old` is NULL for a new handle. */
void reconciler_handle_changed(struct reconciler *reconciler, const char *key,
                               const struct handle *old);
void reconciler_pool_changed(struct reconciler *reconciler, const char *key);

/* The handle's clusters, which may point into `arena`. */
struct clusters reconciler_clusters_of(const struct reconciler *reconciler,
                                       const struct handle *handle, struct arena *arena);
/* One of them that is drained; or NULL. */
const char *reconciler_drained_among(const struct reconciler *reconciler, struct clusters clusters);
/* When the oldest ranking behind the scores was fetched, by clock_now(); 0 if there is none. */
nanos reconciler_ranked_at(const struct reconciler *reconciler);
void reconciler_measure(const struct reconciler *reconciler, struct gauges *gauges);

#endif
