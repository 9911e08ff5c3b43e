/* Reads Prometheus's answer to an instant query. Pure. */
#ifndef FIGURES_QUERY_RESULT_H
#define FIGURES_QUERY_RESULT_H

#include "base/arena.h"
#include "base/clock.h"
#include "base/error.h"
#include "load/work_size.h"

#define QUERY_RESULT_BYTES_MAX (16 * MIB)
#define QUERY_RESULT_SERIES_MAX 100000

/* Each text is NULL if the series lacks the label. */
struct query_series {
    const char *cluster;
    const char *node;
    const char *shape;    /* of waiting pods: `value` of them ask for `amount` of the resource */
    const char *name;     /* of a resource, or a taint's key */
    double value, amount; /* each is NAN unless it is finite, and 0 or more */
};

struct query_result {
    struct query_series *series;
    size_t count;
    double time;               /* the server's, in seconds; 0 with no series */
    struct name_list warnings; /* those which mean that data may be missing */
    bool is_partial;           /* VictoriaMetrics says so in place of a warning */
    struct slice refusal; /* after an error, the server's own words, which may quote a secret */
};

/* The result lives in `arena`, but its refusal may be `body`. It must start zeroed. */
MUST_CHECK bool query_result_parse(int status, struct slice body, const char *cluster_label,
                                   struct arena *arena, struct query_result *result,
                                   struct error *error);

#endif
