/* Starts the calls of FleetService. The rules on names and amounts are left to the proxy. */
#include <scoring/v1/fleet.pb-c.h>
#include <stdio.h>

#include "base/clock.h"
#include "client.h"
#include "message.h"
#include "request_builder.h"

/* The size of scoring_place_options in its first release. */
#define PLACE_OPTIONS_SIZE_MIN (offsetof(struct scoring_place_options, pool) + sizeof(char *))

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

static void write_place_options(struct request_builder *builder,
                                const struct scoring_place_options *options,
                                Scoring__V1__PlaceRequest *request)
{
    if (options->parts > 0) {
        request->optional_parts_case = SCORING__V1__PLACE_REQUEST__OPTIONAL_PARTS_PARTS;
        request->parts = options->parts;
    }
    if (options->count > 0) {
        request->optional_count_case = SCORING__V1__PLACE_REQUEST__OPTIONAL_COUNT_COUNT;
        request->count = options->count;
    }
    request->n_tolerations = options->toleration_count;
    request->tolerations = write_texts(builder, options->tolerations, options->toleration_count);
    request->n_exclude = options->exclude_count;
    request->exclude = write_texts(builder, options->exclude, options->exclude_count);
    request->strategy = request_text(options->strategy);
    request->booking = request_text(options->booking);
    request->pool = request_text(options->pool);
}

struct scoring_call *scoring_place(struct scoring_client *client, const struct scoring_work *work,
                                   uint32_t timeout_ms)
{
    const struct scoring_place_options defaults = {.size = sizeof defaults};
    return scoring_place_with(client, work, &defaults, timeout_ms);
}

struct scoring_call *scoring_place_with(struct scoring_client *client,
                                        const struct scoring_work *work,
                                        const struct scoring_place_options *options,
                                        uint32_t timeout_ms)
{
    struct request_builder builder = REQUEST_BUILDER(0);
    struct scoring_place_options known = {0};
    builder.fault = read_growing_struct(&known, sizeof known, options, PLACE_OPTIONS_SIZE_MIN);
    struct duration_text lifetime = format_seconds(known.lifetime_seconds);
    Google__Protobuf__Timestamp start = GOOGLE__PROTOBUF__TIMESTAMP__INIT;
    start.seconds = known.start_ns / SECOND;
    start.nanos = (int32_t)(MAX(known.start_ns, 0) % SECOND);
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
    request.lifetime = lifetime.text;
    request.start = known.start_ns != 0 ? &start : NULL;
    write_place_options(&builder, &known, &request);
    return request_start(client, &rpc_place, &builder, &request.base, timeout_ms);
}

struct scoring_call *scoring_release(struct scoring_client *client, const char *id,
                                     uint32_t timeout_ms)
{
    Scoring__V1__ReleaseRequest request = SCORING__V1__RELEASE_REQUEST__INIT;
    request.id = request_text(id);
    return request_start(client, &rpc_release, &REQUEST_BUILDER(0), &request.base, timeout_ms);
}

struct scoring_call *scoring_set_hold(struct scoring_client *client, const char *id,
                                      uint32_t hold_seconds, uint32_t timeout_ms)
{
    struct duration_text hold = format_seconds(hold_seconds);
    Scoring__V1__SetHoldRequest request = SCORING__V1__SET_HOLD_REQUEST__INIT;
    request.id = request_text(id);
    request.hold = request_text(hold_seconds > 0 ? hold.text : "0s");
    return request_start(client, &rpc_set_hold, &REQUEST_BUILDER(0), &request.base, timeout_ms);
}

struct scoring_call *scoring_list_placements(struct scoring_client *client, uint32_t timeout_ms)
{
    Scoring__V1__ListPlacementsRequest request = SCORING__V1__LIST_PLACEMENTS_REQUEST__INIT;
    return request_start(client, &rpc_list_placements, &REQUEST_BUILDER(0), &request.base,
                         timeout_ms);
}

struct scoring_call *report_start(struct scoring_client *client,
                                  const Scoring__V1__ReportRequest *report, uint32_t timeout_ms)
{
    return request_start(client, &rpc_report, &REQUEST_BUILDER(0), &report->base, timeout_ms);
}
