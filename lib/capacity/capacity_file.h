/*
 * Reads the capacity file, which docs/connect-prometheus.md describes. Pure.
 *
 *     prometheus: {url: "https://thanos.example.com", preset: acm}
 *     limits: {cpu: 75}
 *     clusters:
 *       - name: east
 *         labels: {gpu: "true"}
 *         cpu: {capacity: 512, used: 140500m}
 *         resources: {vms: {capacity: 450}}
 */
#ifndef CAPACITY_CAPACITY_FILE_H
#define CAPACITY_CAPACITY_FILE_H

#include "capacity/prometheus_settings.h"

#define CAPACITY_FILE_MAX (4 * MIB)
/* Of the clusters that have a Prometheus of their own. */
#define CAPACITY_SERVERS_MAX 500

struct capacity_entry {
    /* It has every resource that is written or queried, with NAN for what Prometheus must give. */
    struct capacity_cluster cluster;
    const struct prometheus_settings *prometheus; /* its own, or the hub's; or NULL */
};

struct capacity_file {
    struct capacity_entry *entries; /* sorted by name */
    size_t count;
    /* The entry, with no name, of any other cluster that the hub finds. Zeroed with no hub. */
    struct capacity_entry unlisted;
    const struct prometheus_settings **servers; /* a hub comes first */
    size_t server_count;
};

/* The result lives in `arena`. Several documents add up. An error names the line. */
MUST_CHECK bool capacity_parse(struct slice text, struct arena *arena, struct capacity_file *file,
                               struct error *error);
/* A resource with no figures and no limit. */
struct capacity_resource capacity_unmeasured(const char *name);
/* NULL if the file does not list the cluster. */
const struct capacity_entry *capacity_file_find(const struct capacity_file *file, const char *name);
/* The cluster's entry, or else `unlisted`. NULL if there is no hub, or the cluster is ignored. */
const struct capacity_entry *capacity_file_entry(const struct capacity_file *file,
                                                 const char *name);

/* Reads a `clusters` list inside another YAML file. Each needs CPU and memory, and has room. */
MUST_CHECK bool capacity_read_clusters(const cJSON *list, struct arena *arena,
                                       struct capacity *capacity, struct error *error);

#endif
