/* The `simulate` command. */
#ifndef SIMULATOR_SIMULATE_H
#define SIMULATOR_SIMULATE_H

#include "base/buf.h"
#include "base/clock.h"
#include "policy/settings.h"

struct simulate_settings {
    size_t seeds;
    size_t first_seed;
    const char *compare; /* names of strategies; or NULL */
    const char *html;    /* where to write the page; or NULL */
};

/* For an option_group that fills a `struct simulate_settings`. */
extern const struct option simulate_options[];

struct simulate_request {
    const char *scenario; /* a scenario or a dump; may be NULL if `from` is not */
    struct simulate_settings settings;
    /* The flags that simulate shares with the other commands. */
    const char *from;      /* a dump whose pools and handles replace the scenario's; or NULL */
    const char *namespace; /* within the dump; or NULL */
    bool json;
    struct policy_settings policy; /* compared as well, if they or the interval are not defaults */
    nanos resync_interval;
};

/* Writes the results to `out`. A failure is that of a file, and the error names it. */
MUST_CHECK bool simulate(const struct simulate_request *request, struct buf *out,
                         struct error *error);

#endif
