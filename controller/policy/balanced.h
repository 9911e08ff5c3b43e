/*
 * Private: --policy balanced. It orders handles by the load that each one's cluster would reach if
 * that handle and those ahead of it were bound. A score is rewritten only to correct that order.
 * Pure.
 */
#ifndef POLICY_BALANCED_H
#define POLICY_BALANCED_H

#include "policy/load_model.h"

/* Fills in `score` and `reason` for the ranked handles of all pools, and their forecasts. */
void balanced_targets(const struct policy_settings *settings, struct load_model *model,
                      struct target *targets, size_t count, struct arena *arena);

#endif
