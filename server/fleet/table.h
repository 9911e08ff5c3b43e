/*
 * The table of clusters: what the proxy knows about each one, joined from the figures, the ranking,
 * the known names and the drains. Pure. Every route, gauge and page reads clusters from here.
 */
#ifndef FLEET_TABLE_H
#define FLEET_TABLE_H

#include "base/clock.h"
#include "base/map.h"
#include "load/capacity.h"
#include "ranking/ranking.h"

/* Times are by clock_wall(), here and in the rest of this module. */
struct fleet_drain {
    const char *cluster;
    const char *reason, *by; /* either may be NULL */
    nanos since;             /* or 0 */
    nanos until;             /* 0 for no end */
};

enum fleet_eligibility {
    FLEET_UNRANKED, /* only the scheduler could say, and it has not */
    FLEET_ELIGIBLE,
    FLEET_EXCLUDED,
};

struct fleet_cluster {
    const char *name;
    enum fleet_eligibility eligibility;
    double score;                           /* if eligible */
    const char *reason;                     /* if excluded; never NULL then */
    const struct capacity_cluster *figures; /* or NULL */
    const struct fleet_drain *drain;        /* or NULL */
    bool is_unknown;                        /* it is listed only because it is drained */
};

struct fleet_table {
    struct fleet_cluster *clusters; /* best first; those with no score come last, by name */
    size_t count;

    nanos ranked_at; /* when the ranking was fetched; 0 if there is none */
    nanos ranking_age;
    bool is_stale;
    const char *ranking_error;  /* why there is no ranking, or NULL */
    const char *capacity_error; /* why the figures are not being updated, or NULL */
    bool has_outage;            /* Prometheus as a whole is down */
};

struct fleet_inputs {
    const struct capacity *capacity; /* or NULL */
    const struct ranking *ranking;   /* or NULL */
    const char *const *known;        /* in any order */
    size_t known_count;
    const struct fleet_drain *drains; /* of two for one cluster, the first counts */
    size_t drain_count;
};

/* Sets `clusters` and `count`. The rows live in `arena`, and point into the inputs. */
struct fleet_table fleet_table_join(const struct fleet_inputs *inputs, struct arena *arena);
/* NULL if the table has no such cluster. */
const struct fleet_cluster *fleet_table_find(const struct fleet_table *table, const char *name);
/* Why the cluster's figures are missing or too old; or NULL. */
const char *fleet_figures_error(const struct fleet_cluster *cluster);

#endif
