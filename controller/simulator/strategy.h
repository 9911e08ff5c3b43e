/* The ways of choosing a handle that a simulation compares. */
#ifndef SIMULATOR_STRATEGY_H
#define SIMULATOR_STRATEGY_H

#include "base/arena.h"
#include "base/clock.h"
#include "policy/settings.h"

enum strategy_kind {
    STRATEGY_NONE,     /* first in, first out */
    STRATEGY_PERIODIC, /* the policy, at each resync only */
    STRATEGY_WATCHING, /* the policy, also on each new handle and each changed ranking */
    STRATEGY_ORACLE,   /* each cluster's true load at each bind, in place of scores */
};

struct strategy {
    const char *name;
    const char *about; /* its flags, or a few words */
    enum strategy_kind kind;
    struct policy_settings policy;
    nanos resync_interval;
};

/* "none" is first, "go" second and "oracle" last. */
struct strategies {
    struct strategy items[9];
    size_t count;
};

/* The usual ones, and "yours" if the given settings are not among them. */
struct strategies strategies_with(const struct policy_settings *policy, nanos resync_interval,
                                  struct arena *arena);

#endif
