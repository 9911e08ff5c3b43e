/* A way of scoring handles. Nothing outside a policy's own files asks which one is in use. Pure. */
#ifndef POLICY_POLICY_H
#define POLICY_POLICY_H

#include "policy/pass.h"

struct policy {
    const char *name;
    /* Its scores rest on the fleet's own ranking and figures, and on the handles that are bound. */
    bool goes_by_fleet;
    /* Sets each pool's `ranking` with pass_rank, and completes its decisions with decide.h. */
    void (*decide)(struct pass *pass);
    /* Whether a set with this cluster must be ranked again. `was` is NULL for a new cluster. A
     * policy that goes by the fleet has none, as the fleet's own ranking shows each move. */
    bool (*outdates)(const struct policy_settings *settings, const struct cluster_view *was,
                     const struct cluster_view *is);
};

extern const struct policy exact_policy, balanced_policy;

NEVER_NULL const struct policy *policy_of(const struct policy_settings *settings);

#endif
