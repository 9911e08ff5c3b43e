/* A `prometheus` section of the capacity file: which server to ask, and what. Pure. */
#ifndef CAPACITY_PROMETHEUS_SETTINGS_H
#define CAPACITY_PROMETHEUS_SETTINGS_H

#include "base/json.h"
#include "load/capacity.h"

#define QUERY_TEXT_MAX 4096

enum query_kind {
    QUERY_CAPACITY,
    QUERY_USED,
    QUERY_UTILIZATION, /* a share of the capacity; the greater of it and `used` counts */
    QUERY_KIND_COUNT,
};

/* The field that gives each kind in the file. */
extern const char *const query_kind_names[QUERY_KIND_COUNT];

struct resource_queries {
    const char *resource;
    const char *texts[QUERY_KIND_COUNT]; /* PromQL, in which $clusterLabel may stand; or NULL */
};

struct prometheus_settings {
    const char *cluster;              /* the one that this server is for; NULL for a hub */
    const char *url;                  /* NULL in a section that only gives defaults */
    const char *token_file, *ca_file; /* as written; or NULL */
    const char *cluster_label;
    nanos interval, max_age;
    const char *timestamp_query; /* gives the time of each cluster's samples; or NULL */
    struct resource_queries resources[CAPACITY_RESOURCES_MAX];
    size_t resource_count;
};

/*
 * Reads `section` into `arena`. For a cluster's own section, `cluster` is its name and `top` is the
 * top-level section or NULL. A hub's address, token and CA are never inherited.
 */
MUST_CHECK const struct prometheus_settings *
prometheus_settings_read(const cJSON *section, const char *cluster,
                         const struct prometheus_settings *top, struct arena *arena,
                         struct error *error);

/* NULL if the resource has no query. `settings` may be NULL. */
const struct resource_queries *prometheus_queries_for(const struct prometheus_settings *settings,
                                                      const char *resource);
/* Appends `text` with the cluster label in place of each $clusterLabel. */
void prometheus_expand_query(struct buf *out, const struct prometheus_settings *settings,
                             const char *text);

#endif
