/*
 * Starts the calls for rankings, victims and health. The rules on names and counts are left to the
 * proxy, which can fail one set of a batch and answer the others.
 */
#include <grpc/health/v1/health.pb-c.h>
#include <scoring/v1/disruption.pb-c.h>

#include "request_builder.h"

static void write_set(struct request_builder *builder, const void *item, void *message)
{
    const struct scoring_set *set = item;
    WRITE_EACH(builder, (Scoring__V1__EvaluateRequest *)message, candidates, set->candidates,
               set->count, &scoring__v1__candidate__descriptor, write_candidate);
}

static void write_pod(struct request_builder *builder, const void *item, void *message)
{
    const struct scoring_pod *pod = item;
    Scoring__V1__Pod *out = message;
    request_check_reserved(builder, pod->reserved);
    out->namespace_ = request_text(pod->namespace_name);
    out->name = request_text(pod->name);
    out->phase = (Scoring__V1__PodPhase)pod->phase;
    out->optional_ready_case = SCORING__V1__POD__OPTIONAL_READY_READY;
    out->ready = !pod->unready;
    out->deleting = pod->deleting;
    WRITE_EACH(builder, out, labels, pod->labels, pod->label_count,
               &scoring__v1__pod__labels_entry__descriptor, write_label);
}

struct scoring_call *scoring_evaluate_fresh(struct scoring_client *client,
                                            const struct scoring_candidate *candidates,
                                            size_t count, uint32_t max_age_ms, uint32_t timeout_ms)
{
    struct request_builder builder = REQUEST_BUILDER(1);
    Scoring__V1__EvaluateRequest request = SCORING__V1__EVALUATE_REQUEST__INIT;
    write_set(&builder, &(struct scoring_set){candidates, count}, &request);
    request.max_age_ms = max_age_ms;
    return request_start(client, &rpc_evaluate, &builder, &request.base, timeout_ms);
}

struct scoring_call *scoring_evaluate(struct scoring_client *client,
                                      const struct scoring_candidate *candidates, size_t count,
                                      uint32_t timeout_ms)
{
    return scoring_evaluate_fresh(client, candidates, count, 0, timeout_ms);
}

struct scoring_call *scoring_batch_evaluate_fresh(struct scoring_client *client,
                                                  const struct scoring_set *sets, size_t count,
                                                  bool merge, uint32_t max_age_ms,
                                                  uint32_t timeout_ms)
{
    struct request_builder builder = REQUEST_BUILDER(count);
    Scoring__V1__BatchEvaluateRequest request = SCORING__V1__BATCH_EVALUATE_REQUEST__INIT;
    request.merge = merge;
    WRITE_EACH(&builder, &request, requests, sets, count,
               &scoring__v1__evaluate_request__descriptor, write_set);
    for (size_t i = 0; request.requests != NULL && i < count; i++) {
        request.requests[i]->max_age_ms = max_age_ms;
    }
    return request_start(client, &rpc_batch_evaluate, &builder, &request.base, timeout_ms);
}

struct scoring_call *scoring_batch_evaluate(struct scoring_client *client,
                                            const struct scoring_set *sets, size_t count,
                                            bool merge, uint32_t timeout_ms)
{
    return scoring_batch_evaluate_fresh(client, sets, count, merge, 0, timeout_ms);
}

struct scoring_call *scoring_list_rankings(struct scoring_client *client, const char *cluster,
                                           uint32_t page_size, const char *page_token,
                                           uint32_t timeout_ms)
{
    Scoring__V1__ListRankingsRequest request = SCORING__V1__LIST_RANKINGS_REQUEST__INIT;
    request.cluster = request_text(cluster);
    request.page_size = (int32_t)MIN(page_size, INT32_MAX);
    request.page_token = request_text(page_token);
    return request_start(client, &rpc_list_rankings, &REQUEST_BUILDER(0), &request.base,
                         timeout_ms);
}

struct scoring_call *scoring_watch_rankings(struct scoring_client *client,
                                            const struct scoring_candidate *candidates,
                                            size_t count, uint32_t timeout_ms)
{
    struct request_builder builder = REQUEST_BUILDER(1);
    Scoring__V1__WatchRankingsRequest request = SCORING__V1__WATCH_RANKINGS_REQUEST__INIT;
    WRITE_EACH(&builder, &request, candidates, candidates, count,
               &scoring__v1__candidate__descriptor, write_candidate);
    return request_start(client, &rpc_watch_rankings, &builder, &request.base, timeout_ms);
}

struct scoring_call *scoring_invalidate(struct scoring_client *client, const char *cluster,
                                        uint32_t timeout_ms)
{
    Scoring__V1__InvalidateRequest request = SCORING__V1__INVALIDATE_REQUEST__INIT;
    request.cluster = request_text(cluster);
    struct request_builder builder = REQUEST_BUILDER(0);
    /* On the wire it means all, and a name that went missing must not empty the whole cache. */
    if (cluster != NULL && cluster[0] == '\0') {
        builder.fault = "the cluster's name is empty";
    }
    return request_start(client, &rpc_invalidate, &builder, &request.base, timeout_ms);
}

struct scoring_call *scoring_filter_victims(struct scoring_client *client,
                                            enum scoring_action action,
                                            const struct scoring_pod *pods, size_t count,
                                            uint32_t timeout_ms)
{
    struct request_builder builder = REQUEST_BUILDER(count);
    Scoring__V1__FilterVictimsRequest request = SCORING__V1__FILTER_VICTIMS_REQUEST__INIT;
    request.action = (Scoring__V1__Action)action;
    WRITE_EACH(&builder, &request, pods, pods, count, &scoring__v1__pod__descriptor, write_pod);
    return request_start(client, &rpc_filter_victims, &builder, &request.base, timeout_ms);
}

struct scoring_call *scoring_check_health(struct scoring_client *client, const char *service,
                                          uint32_t timeout_ms)
{
    Grpc__Health__V1__HealthCheckRequest request = GRPC__HEALTH__V1__HEALTH_CHECK_REQUEST__INIT;
    request.service = request_text(service);
    return request_start(client, &rpc_check_health, &REQUEST_BUILDER(0), &request.base, timeout_ms);
}
