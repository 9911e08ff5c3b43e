/* Private: the simulated controller. It runs the real policy, with no I/O in between. */
#ifndef SIMULATOR_SCORER_H
#define SIMULATOR_SCORER_H

#include "simulator/world.h"

/* Runs the policy on the pools that fell due at `now`, and returns how many scores it changes. */
size_t world_score(struct world *world, bool resync, nanos now);

#endif
