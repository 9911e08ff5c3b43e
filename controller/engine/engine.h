/*
 * The running controller. It watches pools and handles into the store, and while it is active it
 * has a reconciler (reconciler.h) score them. Everything here belongs to the loop's thread.
 */
#ifndef ENGINE_ENGINE_H
#define ENGINE_ENGINE_H

#include "engine/reconciler.h"

struct engine;

NEVER_NULL struct engine *engine_new(const struct reconciler_options *options);
void engine_free(struct engine *engine); /* NULL is fine */

/* An engine starts inactive: it keeps its store current, and neither asks the proxy nor writes. */
void engine_set_active(struct engine *engine, bool active);
/* NULL once pools and handles are listed, unless a watch has failed for --retry-interval. */
const char *engine_why_unready(const struct engine *engine);
/* Whether the store is current at this moment. */
bool engine_is_watching(const struct engine *engine);
/* Its objects last until the loop runs again. */
const struct store *engine_store(const struct engine *engine);

void engine_write_metrics(const struct engine *engine, struct buf *out);

#endif
