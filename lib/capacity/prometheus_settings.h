/* A `prometheus` section of the capacity file: which server to ask, and what. Pure. */
#ifndef CAPACITY_PROMETHEUS_SETTINGS_H
#define CAPACITY_PROMETHEUS_SETTINGS_H

#include "capacity/prometheus_access.h"
#include "load/capacity.h"

#define FACT_SOURCES_MAX 4
#define IGNORED_CLUSTERS_MAX 1000

/*
 * What the presets fetch of each node, in the order of a poll. Readiness comes late, so that a node
 * which goes away meanwhile is not taken for an empty one.
 */
enum fact {
    FACT_ALLOCATABLE,   /* by node and resource */
    FACT_TAINTS,        /* by node and key */
    FACT_REQUESTED,     /* by resource, and by node, by shape of waiting pod, or for the cluster */
    FACT_PODS,          /* how many take a slot, by node */
    FACT_CPU_USE,       /* a share, by node or for the whole cluster */
    FACT_MEMORY_USE,    /* the same */
    FACT_CORDONED,      /* 0 or 1, by node */
    FACT_READY,         /* 0 or 1, by node */
    FACT_EXPORTER_DOWN, /* any series means that some of the cluster's are lost */
    FACT_COUNT,
};

/* The field that gives each fact under `nodes`. */
extern const char *const fact_names[FACT_COUNT + 1];

/* The ways to a fact, best first. A cluster uses the first that has series for it. */
struct fact_sources {
    struct fact_source {
        const char *series; /* the one that it needs most, for people */
        const char *text;
    } items[FACT_SOURCES_MAX];
    size_t count;
};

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
    const char *cluster; /* the one that this server is for; NULL for a hub */
    const char *name;    /* for people */
    struct prometheus_access access;
    const char *cluster_label;
    nanos interval, max_age;
    const char *timestamp_query; /* gives the time of each cluster's samples; or NULL */
    struct name_list ignored;    /* clusters that a hub has, and that are no part of the fleet */
    struct fact_sources facts[FACT_COUNT];
    /* These come before the facts. With facts, cpu and memory are here even with no query. */
    struct resource_queries resources[CAPACITY_RESOURCES_MAX];
    size_t resource_count;
};

/*
 * Reads `section` into `arena`. For a cluster's own section, `cluster` is its name and `top` is the
 * top-level section or NULL. Nothing of a hub's `access` is inherited.
 */
MUST_CHECK const struct prometheus_settings *
prometheus_settings_read(const cJSON *section, const char *cluster,
                         const struct prometheus_settings *top, struct arena *arena,
                         struct error *error);

/* Puts a preset in place of the settings' facts, and of their queries for CPU and memory. */
MUST_CHECK bool prometheus_use_preset(struct prometheus_settings *settings, const char *name,
                                      struct arena *arena, struct error *error);
/* Whether the facts give the resource where a cluster has it. `settings` may be NULL. */
bool prometheus_facts_cover(const struct prometheus_settings *settings, const char *resource);
/* NULL if the resource has no query. `settings` may be NULL. */
const struct resource_queries *prometheus_queries_for(const struct prometheus_settings *settings,
                                                      const char *resource);

#endif
