/* Private: the rules for choosing the cluster of a new handle. */
#ifndef SIMULATOR_REFILL_H
#define SIMULATOR_REFILL_H

#include "simulator/world.h"

/* The scenario's rule, unless the strategy has its own. */
enum refill refill_rule(const struct world *world);

/* Each cluster's load as `rule` knows it. The caller frees the array. */
struct projection *refill_loads(const struct world *world, enum refill rule, nanos now);

/* For a new handle of `pool`: one of the clusters of `plan`, and an open one if it has any. */
size_t refill_choose(const struct world *world, enum refill rule, struct world_pool *pool,
                     const struct scenario_pool *plan, nanos now);

#endif
