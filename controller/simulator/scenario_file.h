/* Reads a scenario's file, which docs/simulate.md describes. */
#ifndef SIMULATOR_SCENARIO_FILE_H
#define SIMULATOR_SCENARIO_FILE_H

#include "simulator/scenario.h"

/* The pools of `inventory`, unless that is NULL, replace the text's. An error names the line. */
MUST_CHECK bool scenario_parse(struct slice text, const struct inventory *inventory,
                               struct arena *arena, struct scenario *scenario, struct error *error);

#endif
