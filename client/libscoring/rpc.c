/*
 * Each function that ends in _of makes one struct of scoring.h from its message, and points into
 * that. None stops at a failure: it is noted in `answer`, which is then thrown away whole. A field
 * that the message lacks is zero, in a oneof too.
 */
#include "rpc.h"

#include <grpc/health/v1/health.pb-c.h>
#include <scoring/v1/disruption.pb-c.h>
#include <stdlib.h>

#include "base/clock.h"
#include "message.h"
#include "ranking/unpack.h"

#define SCORING "/scoring.v1.ScoringService/"
#define FLEET "/scoring.v1.FleetService/"
#define RESPONSE(name) &scoring__v1__##name##_response__descriptor

const struct rpc rpcs[RPC_COUNT] = {
    [RPC_EVALUATE] = {SCORING "Evaluate", RESPONSE(evaluate), false},
    [RPC_BATCH_EVALUATE] = {SCORING "BatchEvaluate", RESPONSE(batch_evaluate), false},
    [RPC_LIST_RANKINGS] = {SCORING "ListRankings", RESPONSE(list_rankings), false},
    [RPC_WATCH_RANKINGS] = {SCORING "WatchRankings", RESPONSE(watch_rankings), true},
    [RPC_INVALIDATE] = {SCORING "Invalidate", RESPONSE(invalidate), false},
    [RPC_FILTER_VICTIMS] = {"/scoring.v1.DisruptionService/FilterVictims", RESPONSE(filter_victims),
                            false},
    [RPC_CHECK_HEALTH] = {"/grpc.health.v1.Health/Check",
                          &grpc__health__v1__health_check_response__descriptor, false},
    [RPC_LIST_CLUSTERS] = {FLEET "ListClusters", RESPONSE(list_clusters), false},
    /* WatchClustersResponse has the same fields. */
    [RPC_WATCH_CLUSTERS] = {FLEET "WatchClusters", RESPONSE(list_clusters), true},
    [RPC_DRAIN] = {FLEET "Drain", RESPONSE(drain), false},
    [RPC_UNDRAIN] = {FLEET "Undrain", RESPONSE(undrain), false},
    [RPC_PLACE] = {FLEET "Place", RESPONSE(place), false},
    [RPC_RELEASE] = {FLEET "Release", RESPONSE(release), false},
    [RPC_SET_HOLD] = {FLEET "SetHold", RESPONSE(set_hold), false},
    [RPC_LIST_PLACEMENTS] = {FLEET "ListPlacements", RESPONSE(list_placements), false},
    [RPC_REPORT] = {FLEET "Report", RESPONSE(report), false},
};

static bool require(struct decoded *answer, bool holds, const char *fault)
{
    answer->fault = holds || answer->fault != NULL ? answer->fault : fault;
    return holds;
}

static const void *keep(struct decoded *answer, const void *item, size_t size)
{
    void *copy = bounded_arena_array(&answer->memory, 1, size);
    return copy != NULL ? memcpy(copy, item, size) : NULL;
}

/* These macros use the `answer` and the `given` message of the function that they stand in. */
#define KEEP(item) keep(answer, &(item), sizeof(item))
/* Results hold arrays of pointers, so that what they point to can gain fields. */
#define EACH(list, count, field, item_of)                                                          \
    do {                                                                                           \
        const void **items =                                                                       \
            bounded_arena_array(&answer->memory, given->n_##field, sizeof *items);                 \
        for (size_t i = 0; items != NULL && i < given->n_##field; i++) {                           \
            items[i] = item_of(answer, given->field[i]);                                           \
        }                                                                                          \
        (list) = (const void *)items;                                                              \
        (count) = given->n_##field;                                                                \
    } while (false)
#define TIME(field) time_of(answer, given->field, #field " is out of range")

#define PART_OF(answer, entry) KEEP(((struct scoring_part){(entry)->key, (entry)->value}))
#define LABEL_OF(answer, entry) KEEP(((struct scoring_label){(entry)->key, (entry)->value}))
#define SIZE_OF(answer, entry) KEEP(((struct scoring_size){(entry)->key, (entry)->value}))
#define COUNT_OF(answer, each) KEEP(((struct scoring_cluster_count){(each)->name, (each)->count}))
#define REJECTION_OF(answer, each) KEEP(((struct scoring_rejection){(each)->name, (each)->reason}))

static int64_t time_of(struct decoded *answer, const Google__Protobuf__Timestamp *given,
                       const char *fault)
{
    int64_t ns = 0;
    bool overflows = given != NULL && (__builtin_mul_overflow(given->seconds, SECOND, &ns) ||
                                       __builtin_add_overflow(ns, given->nanos, &ns));
    require(answer, !overflows, fault);
    return ns;
}

static void read_cache(struct decoded *answer, const Scoring__V1__CacheInfo *given,
                       enum scoring_cache_state *state, uint32_t *age_seconds, int64_t *fetched_at)
{
    if (given != NULL) {
        bool is_known = (unsigned)given->state <= SCORING_CACHE_STALE;
        *state = is_known ? (enum scoring_cache_state)given->state : SCORING_CACHE_UNSPECIFIED;
        *age_seconds = given->age_seconds;
        *fetched_at = TIME(fetched_at);
    }
}

static const void *row_of(struct decoded *answer, const Scoring__V1__ClusterScore *given)
{
    require(answer, given->name[0] != '\0', "a row has no name");
    struct scoring_row row = {.name = given->name,
                              .handle_name = given->handle_name,
                              .handle_namespace = given->handle_namespace,
                              .has_score = given->optional_score_case != 0,
                              .eligible = given->eligible,
                              .score = given->score,
                              .ineligibility_reason = given->ineligibility_reason};
    EACH(row.parts, row.part_count, scores, PART_OF);
    return KEEP(row);
}

static struct scoring_ranking read_ranking(struct decoded *answer,
                                           const Scoring__V1__EvaluateResponse *given)
{
    require(answer, given != NULL, "a ranking is missing");
    if (given == NULL) {
        return (struct scoring_ranking){0};
    }
    struct scoring_ranking ranking = {.strategy = given->strategy,
                                      .generated_at = given->generated_at,
                                      .observed_at = given->observed_at};
    EACH(ranking.ranked, ranking.ranked_count, ranked, row_of);
    EACH(ranking.excluded, ranking.excluded_count, excluded, row_of);
    for (size_t i = 0; i < given->n_ranked; i++) {
        require(answer, given->ranked[i]->optional_score_case != 0, "a ranked row has no score");
    }
    read_cache(answer, given->cache, &ranking.cache_state, &ranking.age_seconds,
               &ranking.fetched_at_ns);
    return ranking;
}

static const void *ranking_of(struct decoded *answer, const Scoring__V1__EvaluateResponse *given)
{
    struct scoring_ranking ranking = read_ranking(answer, given);
    require(answer, ranking.ranked_count + ranking.excluded_count > 0, "the ranking has no rows");
    return KEEP(ranking);
}

static const void *outcome_of(struct decoded *answer, const Scoring__V1__BatchResult *given)
{
    struct scoring_outcome outcome = {0};
    if (given->result_case == SCORING__V1__BATCH_RESULT__RESULT_ERROR) {
        failure_from_proxy(&outcome.error, given->error->code, slice_of(given->error->message));
    } else {
        struct scoring_ranking ranking = read_ranking(answer, given->response);
        outcome.ranking = KEEP(ranking);
    }
    return KEEP(outcome);
}

static const void *candidate_of(struct decoded *answer, const Scoring__V1__Candidate *given)
{
    require(answer, given->name[0] != '\0', "a candidate has no name");
    struct scoring_candidate each = {given->name, given->handle_name, given->handle_namespace, {0}};
    return KEEP(each);
}

static const void *listed_of(struct decoded *answer, const Scoring__V1__Ranking *given)
{
    struct scoring_ranking ranking = read_ranking(answer, given->response);
    EACH(ranking.candidates, ranking.candidate_count, candidates, candidate_of);
    return KEEP(ranking);
}

static const void *verdict_of(struct decoded *answer, const Scoring__V1__Pod *given,
                              const char *budget, const char *reason)
{
    bool is_named = given != NULL && given->namespace_[0] != '\0' && given->name[0] != '\0';
    return require(answer, is_named, "a pod has no name or no namespace")
               ? KEEP(((struct scoring_verdict){given->namespace_, given->name, budget, reason}))
               : NULL;
}

#define VICTIM_OF(answer, pod) verdict_of(answer, pod, "", "")
#define PROTECTED_OF(answer, kept) verdict_of(answer, (kept)->pod, (kept)->budget, (kept)->reason)

static const void *resource_of(struct decoded *answer,
                               const Scoring__V1__Cluster__ResourcesEntry *entry)
{
    static const Scoring__V1__ClusterResource absent = SCORING__V1__CLUSTER_RESOURCE__INIT;
    const Scoring__V1__ClusterResource *given = entry->value != NULL ? entry->value : &absent;
    struct scoring_resource resource = {.name = entry->key,
                                        .has_capacity = given->optional_capacity_case != 0,
                                        .has_used = given->optional_used_case != 0,
                                        .capacity = given->capacity,
                                        .used = given->used,
                                        .reserved = given->reserved,
                                        .limit = given->limit,
                                        .committed = given->committed,
                                        .optional = given->optional};
    return KEEP(resource);
}

static const void *drain_of(struct decoded *answer, const Scoring__V1__ClusterDrain *given)
{
    struct scoring_cluster_drain drain = {given->reason, given->by, TIME(since), TIME(until)};
    return KEEP(drain);
}

static const void *left_out_of(struct decoded *answer, const Scoring__V1__LeftOutNodes *given)
{
    return KEEP(((struct scoring_left_out){given->reason, given->count,
                                           (const char *const *)given->names, given->n_names}));
}

static const void *nodes_of(struct decoded *answer, const Scoring__V1__ClusterNodes *given)
{
    struct scoring_nodes nodes = {.usable = given->usable};
    EACH(nodes.left_out, nodes.left_out_count, left_out, left_out_of);
    return KEEP(nodes);
}

static const void *cluster_of(struct decoded *answer, const Scoring__V1__Cluster *given)
{
    require(answer, given->name[0] != '\0', "a cluster has no name");
    struct scoring_cluster cluster = {
        .name = given->name,
        .has_score = given->optional_score_case != 0,
        .has_eligible = given->optional_eligible_case != 0,
        .eligible = given->eligible,
        .score = given->score,
        .ineligibility_reason = given->ineligibility_reason,
        .observed_at_ns = TIME(observed_at),
        .drain = given->drain != NULL ? drain_of(answer, given->drain) : NULL,
        .figures_error = given->figures_error,
        .figures_warning = given->figures_warning,
        .figures_stale = given->figures_stale,
        .missing_series = (const char *const *)given->missing_series,
        .missing_series_count = given->n_missing_series,
        .nodes = given->nodes != NULL ? nodes_of(answer, given->nodes) : NULL,
        .placement_error = given->placement_error};
    EACH(cluster.labels, cluster.label_count, labels, LABEL_OF);
    EACH(cluster.resources, cluster.resource_count, resources, resource_of);
    EACH(cluster.largest_work, cluster.largest_work_count, largest_work, SIZE_OF);
    return KEEP(cluster);
}

static const void *fleet_of(struct decoded *answer, const Scoring__V1__ListClustersResponse *given)
{
    struct scoring_fleet fleet = {.ranking_error = given->ranking_error,
                                  .capacity_error = given->capacity_error};
    EACH(fleet.clusters, fleet.cluster_count, clusters, cluster_of);
    read_cache(answer, given->cache, &fleet.cache_state, &fleet.age_seconds, &fleet.fetched_at_ns);
    return KEEP(fleet);
}

static const void *placement_of(struct decoded *answer, const Scoring__V1__PlaceResponse *given,
                                bool has_seats)
{
    require(answer, given->cluster[0] != '\0' || has_seats, "the placement has no cluster");
    struct scoring_placement placement = {.cluster = given->cluster,
                                          .id = given->id,
                                          .expires_at_ns = TIME(expires_at),
                                          .alternatives = (const char *const *)given->alternatives,
                                          .alternative_count = given->n_alternatives,
                                          .has_fits_node = given->optional_fits_node_case != 0,
                                          .fits_node = given->fits_node};
    EACH(placement.rejected, placement.rejected_count, rejected, REJECTION_OF);
    EACH(placement.clusters, placement.cluster_count, clusters, COUNT_OF);
    return KEEP(placement);
}

static const void *reservation_of(struct decoded *answer, const Scoring__V1__Placement *given)
{
    struct scoring_reservation held = {.id = given->id,
                                       .cluster = given->cluster,
                                       .owner = given->owner,
                                       .request_id = given->request_id,
                                       .start_ns = TIME(start),
                                       .expires_at_ns = TIME(expires_at),
                                       .count = given->count,
                                       .booking = given->booking,
                                       .pool = given->pool,
                                       .fit_error = given->fit_error};
    EACH(held.resources, held.resource_count, resources, SIZE_OF);
    EACH(held.clusters, held.cluster_count, clusters, COUNT_OF);
    return KEEP(held);
}

static void fill_result(enum rpc_id rpc, struct decoded *answer, size_t asked)
{
    struct scoring_result *result = &answer->result;
    const void *message = answer->message;
    switch (rpc) {
    case RPC_EVALUATE:
        result->ranking = ranking_of(answer, message);
        break;
    case RPC_WATCH_RANKINGS: {
        const Scoring__V1__WatchRankingsResponse *given = message;
        result->ranking = ranking_of(answer, given->response);
        break;
    }
    case RPC_BATCH_EVALUATE: {
        const Scoring__V1__BatchEvaluateResponse *given = message;
        require(answer, given->n_results == asked,
                "the number of results is not the number of sets");
        EACH(result->outcomes, result->outcome_count, results, outcome_of);
        break;
    }
    case RPC_LIST_RANKINGS: {
        const Scoring__V1__ListRankingsResponse *given = message;
        result->next_page_token = given->next_page_token;
        EACH(result->rankings, result->ranking_count, rankings, listed_of);
        break;
    }
    case RPC_INVALIDATE:
        result->removed = ((const Scoring__V1__InvalidateResponse *)message)->removed;
        break;
    case RPC_FILTER_VICTIMS: {
        const Scoring__V1__FilterVictimsResponse *given = message;
        require(answer, given->n_victims + given->n_protected_ <= asked,
                "it has more pods than the request");
        result->filtered = given->filtered;
        EACH(result->victims, result->victim_count, victims, VICTIM_OF);
        EACH(result->protected_pods, result->protected_count, protected_, PROTECTED_OF);
        break;
    }
    case RPC_CHECK_HEALTH:
        result->serving = ((const Grpc__Health__V1__HealthCheckResponse *)message)->status ==
                          GRPC__HEALTH__V1__HEALTH_CHECK_RESPONSE__SERVING_STATUS__SERVING;
        break;
    case RPC_LIST_CLUSTERS:
    case RPC_WATCH_CLUSTERS:
        result->fleet = fleet_of(answer, message);
        break;
    case RPC_DRAIN: {
        const Scoring__V1__DrainResponse *given = message;
        result->cluster = given->cluster;
        result->persistent = given->persistent;
        result->warning = given->warning;
        if (require(answer, given->drain != NULL, "the drain is missing")) {
            result->drain = drain_of(answer, given->drain);
        }
        break;
    }
    case RPC_UNDRAIN: {
        const Scoring__V1__UndrainResponse *given = message;
        result->cluster = given->cluster;
        result->removed = given->removed ? 1 : 0;
        result->warning = given->warning;
        break;
    }
    case RPC_PLACE:
        result->placement = placement_of(answer, message, asked > 0);
        break;
    case RPC_RELEASE:
        result->cluster = ((const Scoring__V1__ReleaseResponse *)message)->cluster;
        break;
    case RPC_SET_HOLD: {
        const Scoring__V1__SetHoldResponse *given = message;
        result->cluster = given->cluster;
        result->expires_at_ns = TIME(expires_at);
        break;
    }
    case RPC_LIST_PLACEMENTS: {
        const Scoring__V1__ListPlacementsResponse *given = message;
        EACH(result->reservations, result->reservation_count, placements, reservation_of);
        break;
    }
    case RPC_REPORT:
    case RPC_COUNT:
        break;
    }
}

static bool decode(struct decoded *answer, enum rpc_id rpc, struct slice bytes, size_t asked,
                   struct scoring_error *error)
{
    size_t limit = answer->memory.room;
    struct error fault;
    answer->message = unpack_bounded(rpcs[rpc].answer, bytes, &answer->memory, &fault);
    if (answer->message != NULL) {
        fill_result(rpc, answer, asked);
    }
    if (answer->memory.out_of_memory) {
        return FAILURE_MEMORY(error);
    }
    if (answer->memory.over_limit) {
        return FAILURE(error, SCORING_CAUSE_ANSWER, "the answer takes over %zu bytes to decode",
                       limit);
    }
    const char *why = answer->message == NULL ? fault.message : answer->fault;
    return why == NULL || MALFORMED(error, why);
}

struct decoded *decoded_new(enum rpc_id rpc, struct slice message, size_t asked,
                            size_t memory_limit, struct scoring_error *error)
{
    struct decoded *answer = calloc(1, sizeof *answer);
    if (answer == NULL) {
        (void)FAILURE_MEMORY(error);
        return NULL;
    }
    answer->memory.room = memory_limit;
    if (!decode(answer, rpc, message, asked, error)) {
        decoded_free(answer);
        return NULL;
    }
    return answer;
}

void decoded_free(struct decoded *answer)
{
    if (answer != NULL) {
        arena_free(&answer->memory.arena);
        free(answer);
    }
}

const ProtobufCMessage *result_message(const struct scoring_result *result)
{
    return CONTAINER_OF(result, struct decoded, result)->message;
}
