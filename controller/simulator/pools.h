/* Private: a scenario's pools, from its file or from a dump. Its clusters must be read first. */
#ifndef SIMULATOR_POOLS_H
#define SIMULATOR_POOLS_H

#include "simulator/scenario.h"

MUST_CHECK bool pools_read(const cJSON *list, struct arena *arena, struct scenario *scenario,
                           struct error *error);
MUST_CHECK bool pools_adopt(const struct inventory *inventory, struct arena *arena,
                            struct scenario *scenario, struct error *error);

/* Finds the cluster that the scalar `name` names. */
MUST_CHECK bool pools_find_cluster(const struct scenario *scenario, const cJSON *name,
                                   size_t *index, struct error *error);

#endif
