/* Starts the calls of FleetService. The rules on names and amounts are left to the proxy. */
#include <scoring/v1/fleet.pb-c.h>
#include <stdio.h>

#include "request_builder.h"

struct duration_text {
    char text[sizeof "4294967295s"];
};

/* Empty for 0, which leaves the duration to the proxy. */
static struct duration_text format_seconds(uint32_t seconds)
{
    struct duration_text duration = {""};
    if (seconds > 0) {
        snprintf(duration.text, sizeof duration.text, "%us", seconds);
    }
    return duration;
}

struct scoring_call *scoring_list_clusters(struct scoring_client *client, uint32_t timeout_ms)
{
    Scoring__V1__ListClustersRequest request = SCORING__V1__LIST_CLUSTERS_REQUEST__INIT;
    return request_start(client, &rpc_list_clusters, &REQUEST_BUILDER(0), &request.base,
                         timeout_ms);
}

struct scoring_call *scoring_watch_clusters(struct scoring_client *client, uint32_t timeout_ms)
{
    Scoring__V1__WatchClustersRequest request = SCORING__V1__WATCH_CLUSTERS_REQUEST__INIT;
    return request_start(client, &rpc_watch_clusters, &REQUEST_BUILDER(0), &request.base,
                         timeout_ms);
}

struct scoring_call *scoring_drain(struct scoring_client *client, const char *cluster,
                                   const char *reason, uint32_t duration_seconds, bool force,
                                   uint32_t timeout_ms)
{
    struct duration_text duration = format_seconds(duration_seconds);
    Scoring__V1__DrainRequest request = SCORING__V1__DRAIN_REQUEST__INIT;
    request.cluster = request_text(cluster);
    request.reason = request_text(reason);
    request.duration = duration.text;
    request.force = force;
    return request_start(client, &rpc_drain, &REQUEST_BUILDER(0), &request.base, timeout_ms);
}

struct scoring_call *scoring_undrain(struct scoring_client *client, const char *cluster,
                                     uint32_t timeout_ms)
{
    Scoring__V1__UndrainRequest request = SCORING__V1__UNDRAIN_REQUEST__INIT;
    request.cluster = request_text(cluster);
    return request_start(client, &rpc_undrain, &REQUEST_BUILDER(0), &request.base, timeout_ms);
}

static void write_amount(struct request_builder *builder, const void *item, void *message)
{
    const struct scoring_amount *amount = item;
    write_label(builder, &(struct scoring_label){amount->resource, amount->quantity}, message);
}

struct scoring_call *scoring_place(struct scoring_client *client, const struct scoring_work *work,
                                   uint32_t timeout_ms)
{
    struct request_builder builder = REQUEST_BUILDER(0);
    struct duration_text hold = format_seconds(work->hold_seconds);
    Scoring__V1__PlaceRequest request = SCORING__V1__PLACE_REQUEST__INIT;
    request_check_reserved(&builder, work->reserved);
    WRITE_EACH(&builder, &request, resources, work->resources, work->resource_count,
               &scoring__v1__place_request__resources_entry__descriptor, write_amount);
    WRITE_EACH(&builder, &request, candidates, work->candidates, work->candidate_count,
               &scoring__v1__candidate__descriptor, write_candidate);
    WRITE_EACH(&builder, &request, require_labels, work->require_labels, work->require_label_count,
               &scoring__v1__place_request__require_labels_entry__descriptor, write_label);
    WRITE_EACH(&builder, &request, prefer_labels, work->prefer_labels, work->prefer_label_count,
               &scoring__v1__place_request__prefer_labels_entry__descriptor, write_label);
    request.request_id = request_text(work->request_id);
    request.hold = hold.text;
    request.dry_run = work->dry_run;
    return request_start(client, &rpc_place, &builder, &request.base, timeout_ms);
}

struct scoring_call *scoring_release(struct scoring_client *client, const char *id,
                                     uint32_t timeout_ms)
{
    Scoring__V1__ReleaseRequest request = SCORING__V1__RELEASE_REQUEST__INIT;
    request.id = request_text(id);
    return request_start(client, &rpc_release, &REQUEST_BUILDER(0), &request.base, timeout_ms);
}
