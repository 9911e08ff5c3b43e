/* One poll of a Prometheus server: its queries in turn, and their values by cluster. Pure. */
#ifndef FIGURES_POLL_H
#define FIGURES_POLL_H

#include "base/map.h"
#include "capacity/prometheus_settings.h"

enum sample_state {
    SAMPLE_ABSENT,
    SAMPLE_GOOD,
    SAMPLE_NOT_AN_AMOUNT,
    SAMPLE_REPEATED,
};

struct sample {
    enum sample_state state;
    double value;
};

struct cluster_samples {
    struct sample timestamp;
    /* In the order of the settings' resources. */
    struct sample resources[CAPACITY_RESOURCES_MAX][QUERY_KIND_COUNT];
};

struct poll {
    const struct prometheus_settings *settings;
    nanos started;       /* by clock_wall() */
    size_t step;         /* which query is next */
    struct map clusters; /* of struct cluster_samples */
    char *warning;       /* set if the server said that an answer may be partial */
};

struct poll_query {
    char name[CAPACITY_RESOURCE_NAME_MAX + 16]; /* such as "cpu.used" */
    const char *text;                           /* NULL once every query is answered */
};

/* `settings` must outlive it. */
struct poll poll_start(const struct prometheus_settings *settings, nanos wall);
void poll_free(struct poll *poll); /* a zeroed one is fine */

/* The query that awaits its answer. */
struct poll_query poll_query(const struct poll *poll);
/* Takes that answer and moves on. After an error the poll is of no use. */
MUST_CHECK bool poll_add_answer(struct poll *poll, int status, struct slice body,
                                struct error *error);

#endif
