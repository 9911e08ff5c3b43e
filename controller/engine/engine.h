/*
 * The running controller. It watches pools and handles into the inventory, and while it is active
 * it has a reconciler (reconciler.h) score them. Everything here belongs to the loop's thread.
 */
#ifndef ENGINE_ENGINE_H
#define ENGINE_ENGINE_H

#include "engine/reconciler.h"

struct engine;

NEVER_NULL struct engine *engine_new(struct environment *env);
void engine_free(struct engine *engine); /* NULL is fine */

/* It starts inactive: it keeps its inventory current, and neither asks the proxy nor writes. */
void engine_set_active(struct engine *engine, bool active);
/* NULL once pools and handles are listed, unless a watch has failed for --retry-interval. */
const char *engine_why_unready(const struct engine *engine);
/* Whether the inventory is current at this moment. */
bool engine_is_watching(const struct engine *engine);
/* Its objects last until the loop runs again. */
const struct inventory *engine_inventory(const struct engine *engine);

void engine_write_metrics(const struct engine *engine, struct buf *out);
void engine_log_malformed(enum object_kind kind, const char *key, const char *cause);

#endif
