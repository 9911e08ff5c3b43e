/* Makes a scenario from a dump alone, by assuming the capacities and the demand. */
#ifndef SIMULATOR_ASSUME_H
#define SIMULATOR_ASSUME_H

#include "simulator/scenario.h"

/* The scenario's description states all that was assumed. It lives in `arena`. */
MUST_CHECK bool assume_scenario(const struct inventory *inventory, struct arena *arena,
                                struct scenario *scenario, struct error *error);

#endif
