/* One strategy on one seed of a scenario. It shares nothing, so runs may go on side by side. */
#ifndef SIMULATOR_RUN_H
#define SIMULATOR_RUN_H

#include "simulator/scenario.h"
#include "simulator/strategy.h"

/* None of them counts the warm-up. */
enum measure {
    MEASURE_PEAK,       /* the highest load of any cluster, in percent */
    MEASURE_P95,        /* of all clusters' loads, sampled at each refresh, in percent */
    MEASURE_OVERLOADED, /* claims that landed on a cluster already at the overload mark */
    MEASURE_CLOSED,     /* claims that landed on a cluster in maintenance */
    MEASURE_CHANGES,    /* of score, for each claim */
    MEASURE_CLAIMS,
    MEASURE_COUNT,
};

struct outcome {
    double measures[MEASURE_COUNT];
};

#define TRACE_POINTS 240

/* A cluster's highest load, in percent, in each equal part of the duration. */
struct trace {
    bool exists; /* a random fleet may have fewer clusters than the scenario names */
    double loads[TRACE_POINTS];
};

/* `traces` is NULL, or zeroed with room for one for each cluster. */
struct outcome run_once(const struct scenario *scenario, const struct strategy *strategy,
                        uint64_t seed, struct trace *traces);

#endif
