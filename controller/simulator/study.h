/* Runs every strategy on every seed of a scenario, and sums up the results. */
#ifndef SIMULATOR_STUDY_H
#define SIMULATOR_STUDY_H

#include "simulator/run.h"

/* Across seeds. */
struct statistic {
    double mean, deviation, min, max;
};

/* Of peak loads, paired by seed: the mean, and the mean's standard error. */
struct difference {
    double mean, error;
};

struct finding {
    const struct strategy *strategy;
    struct outcome *outcomes; /* one for each seed */
    struct trace *traces;     /* one for each cluster, on the first seed */
    struct statistic measures[MEASURE_COUNT];
    /* The share, in percent, of the distance in mean peak load from "none" to "oracle" that it
     * covers. It is NAN unless the oracle does better. */
    double gap_closed;
    struct difference versus_none, versus_go;
};

struct study {
    const struct scenario *scenario;
    uint64_t first_seed;
    size_t seeds;
    struct finding *findings; /* in the order of the strategies */
    size_t count;
    const struct finding *go; /* NULL if it was not compared */
};

/* Uses every CPU, with a result that does not depend on how many. It lives in `arena`. */
struct study study_run(const struct scenario *scenario, const struct strategies *strategies,
                       uint64_t first_seed, size_t seeds, struct arena *arena);

#endif
