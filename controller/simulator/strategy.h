/* The ways of choosing a handle, or a new handle's cluster, that a simulation compares. */
#ifndef SIMULATOR_STRATEGY_H
#define SIMULATOR_STRATEGY_H

#include "base/arena.h"
#include "base/clock.h"
#include "policy/settings.h"

enum strategy_kind {
    STRATEGY_NONE,     /* first in, first out */
    STRATEGY_PERIODIC, /* the policy, at each resync only */
    STRATEGY_WATCHING, /* the policy, also on each new handle and each changed ranking */
    STRATEGY_ORACLE,   /* the true load that the claim would bring, in place of scores */
};

/* What the balanced policy is told. */
enum knowledge {
    KNOWS_CLUSTER_SIZES,
    KNOWS_CLAIM_SIZES, /* as well, from each pool's annotation */
    KNOWS_ONLY_SCORES,
};

/* Where a new handle goes. */
enum refill {
    REFILL_AS_SCENARIO, /* only in a strategy */
    REFILL_RANDOM,
    REFILL_BEST,
    REFILL_SANDBOX,
    REFILL_TWO_CHOICES,
    REFILL_PLACE,
    REFILL_POOL,
    REFILL_ORACLE,
};

struct strategy {
    const char *name;
    const char *about; /* its flags, or a few words */
    enum strategy_kind kind;
    struct policy_settings policy;
    nanos resync_interval;
    enum knowledge knowledge;
    enum refill refill;
};

#define STRATEGIES_MAX 20

/* "none" is first and "oracle" last. */
struct strategies {
    struct strategy items[STRATEGIES_MAX];
    size_t count;
};

/* A choice of the built-in strategies, with a bit for each. 0 stands for the usual ones. */
typedef uint32_t strategy_set;

/* Adds the strategies in `names`, which are separated by commas. */
MUST_CHECK bool strategy_set_add(strategy_set *set, const char *names, struct error *error);

/* Those of `set`, and "yours" if the given settings are neither the defaults nor among them. */
struct strategies strategies_of(strategy_set set, const struct policy_settings *policy,
                                nanos resync_interval, struct arena *arena);

#endif
