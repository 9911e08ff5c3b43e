/* Reads Prometheus's answer to an instant query. Pure. */
#ifndef FIGURES_QUERY_RESULT_H
#define FIGURES_QUERY_RESULT_H

#include "base/arena.h"
#include "base/error.h"

#define QUERY_RESULT_BYTES_MAX (4 * MIB)
#define QUERY_RESULT_SERIES_MAX 1000

struct query_series {
    const char *cluster; /* the value of the cluster label; NULL if it has none */
    double value;        /* NAN unless it is a finite amount of 0 or more */
};

struct query_result {
    struct query_series *series;
    size_t count;
    const char *warning; /* the first, which means that data may be missing; or NULL */
};

/* The result lives in `arena`. An error has the status, and the server's own words. */
MUST_CHECK bool query_result_parse(int status, struct slice body, const char *cluster_label,
                                   struct arena *arena, struct query_result *result,
                                   struct error *error);

#endif
