/* The RPCs of FleetService, and how their answers are decoded. */
#include <scoring/v1/fleet.pb-c.h>

#include "rpc.h"

static bool decode_label(const struct decoder *decoder, const void *message, void *item)
{
    (void)decoder;
    const Scoring__V1__Cluster__LabelsEntry *entry = message;
    *(struct scoring_label *)item = (struct scoring_label){entry->key, entry->value};
    return true;
}

/* An entry of any map<string, double>: each has a type of its own, with the same layout. */
static bool decode_size(const struct decoder *decoder, const void *message, void *item)
{
    (void)decoder;
    const Scoring__V1__Placement__ResourcesEntry *entry = message;
    *(struct scoring_size *)item = (struct scoring_size){entry->key, entry->value};
    return true;
}

static bool decode_resource(const struct decoder *decoder, const void *message, void *item)
{
    (void)decoder;
    const Scoring__V1__Cluster__ResourcesEntry *entry = message;
    const Scoring__V1__ClusterResource *given = entry->value;
    struct scoring_resource *resource = item;
    resource->name = entry->key;
    if (given != NULL) {
        resource->has_capacity = given->optional_capacity_case != 0;
        resource->capacity = resource->has_capacity ? given->capacity : 0;
        resource->has_used = given->optional_used_case != 0;
        resource->used = resource->has_used ? given->used : 0;
        resource->reserved = given->reserved;
        resource->limit = given->limit;
        resource->committed = given->committed;
        resource->optional = given->optional;
    }
    return true;
}

static bool decode_cluster_drain(const struct decoder *decoder, const void *message, void *item)
{
    const Scoring__V1__ClusterDrain *given = message;
    struct scoring_cluster_drain *drain = item;
    if (given == NULL) {
        return MALFORMED(decoder, "the drain is missing");
    }
    drain->reason = given->reason;
    drain->by = given->by;
    return DECODE_TIME(decoder, given, since, drain) && DECODE_TIME(decoder, given, until, drain);
}

static bool decode_left_out(const struct decoder *decoder, const void *message, void *item)
{
    (void)decoder;
    const Scoring__V1__LeftOutNodes *given = message;
    *(struct scoring_left_out *)item = (struct scoring_left_out){
        given->reason, given->count, (const char *const *)given->names, given->n_names};
    return true;
}

static bool decode_nodes(const struct decoder *decoder, const void *message, void *item)
{
    const Scoring__V1__ClusterNodes *given = message;
    struct scoring_nodes *nodes = item;
    nodes->usable = given->usable;
    return DECODE_EACH(decoder, given, left_out, nodes->left_out, nodes->left_out_count,
                       decode_left_out);
}

static bool decode_cluster(const struct decoder *decoder, const void *message, void *item)
{
    const Scoring__V1__Cluster *given = message;
    struct scoring_cluster *cluster = item;
    if (given->name[0] == '\0') {
        return MALFORMED(decoder, "a cluster has no name");
    }
    cluster->name = given->name;
    cluster->has_score = given->optional_score_case != 0;
    cluster->score = cluster->has_score ? given->score : 0;
    cluster->has_eligible = given->optional_eligible_case != 0;
    cluster->eligible = cluster->has_eligible && given->eligible;
    cluster->figures_error = given->figures_error;
    cluster->figures_warning = given->figures_warning;
    cluster->figures_stale = given->figures_stale;
    cluster->missing_series = (const char *const *)given->missing_series;
    cluster->missing_series_count = given->n_missing_series;
    cluster->placement_error = given->placement_error;
    cluster->ineligibility_reason = given->ineligibility_reason;
    return DECODE_EACH(decoder, given, labels, cluster->labels, cluster->label_count,
                       decode_label) &&
           DECODE_EACH(decoder, given, resources, cluster->resources, cluster->resource_count,
                       decode_resource) &&
           DECODE_EACH(decoder, given, largest_work, cluster->largest_work,
                       cluster->largest_work_count, decode_size) &&
           (given->nodes == NULL ||
            DECODE_ONE(decoder, given->nodes, cluster->nodes, decode_nodes)) &&
           DECODE_TIME(decoder, given, observed_at, cluster) &&
           (given->drain == NULL ||
            DECODE_ONE(decoder, given->drain, cluster->drain, decode_cluster_drain));
}

static bool decode_fleet(const struct decoder *decoder, const void *message, void *item)
{
    const Scoring__V1__ListClustersResponse *given = message;
    struct scoring_fleet *fleet = item;
    fleet->capacity_error = given->capacity_error;
    fleet->ranking_error = given->ranking_error;
    return DECODE_EACH(decoder, given, clusters, fleet->clusters, fleet->cluster_count,
                       decode_cluster) &&
           DECODE_CACHE(decoder, given->cache, fleet);
}

static bool decode_clusters(const struct decoder *decoder, const void *message,
                            struct scoring_result *result)
{
    return DECODE_ONE(decoder, message, result->fleet, decode_fleet);
}

static bool decode_drain(const struct decoder *decoder, const void *message,
                         struct scoring_result *result)
{
    const Scoring__V1__DrainResponse *given = message;
    result->cluster = given->cluster;
    result->persistent = given->persistent;
    result->warning = given->warning;
    return DECODE_ONE(decoder, given->drain, result->drain, decode_cluster_drain);
}

static bool decode_undrain(const struct decoder *decoder, const void *message,
                           struct scoring_result *result)
{
    (void)decoder;
    const Scoring__V1__UndrainResponse *given = message;
    result->cluster = given->cluster;
    result->removed = given->removed ? 1 : 0;
    result->warning = given->warning;
    return true;
}

static bool decode_rejection(const struct decoder *decoder, const void *message, void *item)
{
    (void)decoder;
    const Scoring__V1__RejectedCluster *given = message;
    *(struct scoring_rejection *)item = (struct scoring_rejection){given->name, given->reason};
    return true;
}

static bool decode_count(const struct decoder *decoder, const void *message, void *item)
{
    (void)decoder;
    const Scoring__V1__ClusterCount *given = message;
    *(struct scoring_cluster_count *)item =
        (struct scoring_cluster_count){given->name, given->count};
    return true;
}

static bool decode_placement(const struct decoder *decoder, const void *message, void *item)
{
    const Scoring__V1__PlaceResponse *given = message;
    struct scoring_placement *placement = item;
    if (given->cluster[0] == '\0') {
        return MALFORMED(decoder, "the placement has no cluster");
    }
    placement->cluster = given->cluster;
    placement->id = given->id;
    placement->alternatives = (const char *const *)given->alternatives;
    placement->alternative_count = given->n_alternatives;
    placement->has_fits_node = given->optional_fits_node_case != 0;
    placement->fits_node = placement->has_fits_node && given->fits_node;
    return DECODE_TIME(decoder, given, expires_at, placement) &&
           DECODE_EACH(decoder, given, clusters, placement->clusters, placement->cluster_count,
                       decode_count) &&
           DECODE_EACH(decoder, given, rejected, placement->rejected, placement->rejected_count,
                       decode_rejection);
}

static bool decode_place(const struct decoder *decoder, const void *message,
                         struct scoring_result *result)
{
    return DECODE_ONE(decoder, message, result->placement, decode_placement);
}

static bool decode_release(const struct decoder *decoder, const void *message,
                           struct scoring_result *result)
{
    (void)decoder;
    result->cluster = ((const Scoring__V1__ReleaseResponse *)message)->cluster;
    return true;
}

static bool decode_hold(const struct decoder *decoder, const void *message,
                        struct scoring_result *result)
{
    const Scoring__V1__SetHoldResponse *given = message;
    result->cluster = given->cluster;
    return DECODE_TIME(decoder, given, expires_at, result);
}

static bool decode_reservation(const struct decoder *decoder, const void *message, void *item)
{
    const Scoring__V1__Placement *given = message;
    struct scoring_reservation *held = item;
    *held = (struct scoring_reservation){.id = given->id,
                                         .cluster = given->cluster,
                                         .owner = given->owner,
                                         .request_id = given->request_id,
                                         .count = given->count,
                                         .booking = given->booking,
                                         .pool = given->pool,
                                         .fit_error = given->fit_error};
    return DECODE_TIME(decoder, given, start, held) &&
           DECODE_TIME(decoder, given, expires_at, held) &&
           DECODE_EACH(decoder, given, resources, held->resources, held->resource_count,
                       decode_size) &&
           DECODE_EACH(decoder, given, clusters, held->clusters, held->cluster_count, decode_count);
}

static bool decode_placements(const struct decoder *decoder, const void *message,
                              struct scoring_result *result)
{
    const Scoring__V1__ListPlacementsResponse *given = message;
    return DECODE_EACH(decoder, given, placements, result->reservations, result->reservation_count,
                       decode_reservation);
}

const struct rpc rpc_list_clusters = {
    .path = "/scoring.v1.FleetService/ListClusters",
    .answer = &scoring__v1__list_clusters_response__descriptor,
    .decode = decode_clusters,
};
const struct rpc rpc_watch_clusters = {
    .path = "/scoring.v1.FleetService/WatchClusters",
    /* WatchClustersResponse has the same fields. */
    .answer = &scoring__v1__list_clusters_response__descriptor,
    .streams = true,
    .decode = decode_clusters,
};
const struct rpc rpc_drain = {
    .path = "/scoring.v1.FleetService/Drain",
    .answer = &scoring__v1__drain_response__descriptor,
    .decode = decode_drain,
};
const struct rpc rpc_undrain = {
    .path = "/scoring.v1.FleetService/Undrain",
    .answer = &scoring__v1__undrain_response__descriptor,
    .decode = decode_undrain,
};
const struct rpc rpc_place = {
    .path = "/scoring.v1.FleetService/Place",
    .answer = &scoring__v1__place_response__descriptor,
    .decode = decode_place,
};
const struct rpc rpc_release = {
    .path = "/scoring.v1.FleetService/Release",
    .answer = &scoring__v1__release_response__descriptor,
    .decode = decode_release,
};
const struct rpc rpc_set_hold = {
    .path = "/scoring.v1.FleetService/SetHold",
    .answer = &scoring__v1__set_hold_response__descriptor,
    .decode = decode_hold,
};
const struct rpc rpc_list_placements = {
    .path = "/scoring.v1.FleetService/ListPlacements",
    .answer = &scoring__v1__list_placements_response__descriptor,
    .decode = decode_placements,
};
const struct rpc rpc_report = {
    .path = "/scoring.v1.FleetService/Report",
    .answer = &scoring__v1__report_response__descriptor,
};
