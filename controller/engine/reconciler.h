/*
 * The leader's work. Whatever happens only makes a pass due. The pass then decides what every
 * pool's handles should hold, from what is at hand, and never waits:
 *
 *     inventory ─┐
 *     subjects ──┼─▶ pass (the policy) ─▶ writer ─▶ API server ─▶ watch ─▶ inventory
 *     rankings ──┤
 *     fleet ─────┘
 *
 * What a pass lacks is fetched, and its arrival makes another due. Beside the passes, the same
 * objects are reported to the proxy (reporter.h). Everything here belongs to the loop's thread.
 */
#ifndef ENGINE_RECONCILER_H
#define ENGINE_RECONCILER_H

#include "engine/bind_log.h"
#include "engine/environment.h"

struct reconciler;

/* It begins with a resync. Its arguments must outlive it. */
NEVER_NULL struct reconciler *reconciler_new(struct environment *env,
                                             const struct inventory *inventory);
void reconciler_free(struct reconciler *reconciler); /* NULL is fine */

/* Call once the inventory holds the change. `old` is NULL for a new handle. */
void reconciler_handle_changed(struct reconciler *reconciler, const char *key,
                               const struct handle *old);
void reconciler_pool_changed(struct reconciler *reconciler, const char *key);

/* `before` is the last unbound state of `bound`. The result may point into `arena`. */
struct bind reconciler_describe_bind(const struct reconciler *reconciler,
                                     const struct handle *before, const struct handle *bound,
                                     struct arena *arena);
void reconciler_measure(const struct reconciler *reconciler, struct gauges *gauges);

#endif
