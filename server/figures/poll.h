/* One poll of a Prometheus server: its queries in turn, and their series by cluster. Pure. */
#ifndef FIGURES_POLL_H
#define FIGURES_POLL_H

#include "base/map.h"
#include "capacity/prometheus_settings.h"
#include "figures/credentials.h"
#include "figures/query_result.h"

#define POLL_CLUSTERS_MAX 1000 /* and as many are remembered */
/* VictoriaMetrics answers as of half a minute ago. */
#define POLL_CLOCK_LAG_USUAL MINUTE

enum sample_state {
    SAMPLE_ABSENT,
    SAMPLE_GOOD,
    SAMPLE_NOT_AN_AMOUNT,
    SAMPLE_REPEATED,
};

/* A cluster's answer to a query that gives it one series. */
struct sample {
    enum sample_state state;
    double value;
};

/* A cluster's answer to the first of a fact's sources that had any. */
struct fact_series {
    const struct query_series *items; /* sorted by node, shape and name */
    size_t count;
    size_t source;
};

/* That of the first series for the resource; or NAN. */
double fact_amount(struct fact_series series, const char *resource);

struct cluster_samples {
    struct sample timestamp;
    struct fact_series facts[FACT_COUNT];
    /* In the order of the settings' resources. */
    struct sample resources[CAPACITY_RESOURCES_MAX][QUERY_KIND_COUNT];
};

/* Whose series the answers say that they may lack. */
enum poll_loss {
    LOSS_NONE,
    LOSS_NAMED,     /* the clusters in `warned` */
    LOSS_UNNAMED,   /* any cluster's */
    LOSS_SCATTERED, /* some of every cluster's, as VictoriaMetrics spreads them over its nodes */
};

struct poll_query {
    const char *name; /* such as "cpu.used" */
    const char *text; /* NULL once every query is answered */
    enum {
        SUBJECT_TIME,
        SUBJECT_FACT,
        SUBJECT_RESOURCE
    } subject;
    size_t group, member; /* a fact and its source, or a resource and its kind */
};

struct poll {
    const struct prometheus_settings *settings;
    const struct credentials *credentials; /* that no error or warning may show; or NULL */
    nanos started;                         /* by clock_wall() */
    nanos clock_lag;                       /* how far the server's clock is behind ours, at least */
    const struct poll_query *query;        /* the one that awaits its answer */
    struct map clusters;                   /* of struct cluster_samples */
    enum poll_loss loss;
    struct map warned;
    const char *warning; /* the first; set unless the loss is LOSS_NONE */
    struct arena arena;
};

/* `settings` must outlive it. */
struct poll poll_start(const struct prometheus_settings *settings, nanos wall);
void poll_free(struct poll *poll); /* a zeroed one is fine */

/* Takes the answer to its query and moves on. After an error the poll is of no use. */
MUST_CHECK bool poll_add_answer(struct poll *poll, int status, struct slice body,
                                struct error *error);
/* Whether a warning may be about the cluster. */
bool poll_warns_of(const struct poll *poll, const char *cluster);

#endif
