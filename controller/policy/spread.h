/*
 * Private: --policy exact. A handle gets its cluster's score. With --spread, each further handle of
 * a pool on the same cluster gets one step less.
 */
#ifndef POLICY_SPREAD_H
#define POLICY_SPREAD_H

#include "policy/decision.h"
#include "policy/settings.h"

/*
 * Fills in `step`, `score` and `reason` for one pool's ranked handles, and may reorder them. At a
 * `resync`, --min-change holds nothing back.
 */
void spread_targets(const struct policy_settings *settings, bool resync, const struct pool *pool,
                    struct target *targets, size_t count);

#endif
