/* The tracing headers and request id that are passed on from a caller to the scheduler. */
#ifndef CACHE_TRACE_H
#define CACHE_TRACE_H

#include "base/slice.h"

/* Each is empty, or printable ASCII. */
struct trace {
    char request_id[201];
    char parent[129];
    char state[513];
};

/* Leaves out a value that is too long or not printable ASCII. */
struct trace trace_of(struct slice request_id, struct slice parent, struct slice state);

#endif
