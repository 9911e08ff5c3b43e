/* The RPCs for rankings, victims and health, and how their answers are decoded. */
#include "rpc.h"

#include <grpc/health/v1/health.pb-c.h>
#include <scoring/v1/disruption.pb-c.h>
#include <scoring/v1/scoring.pb-c.h>

#include "failure.h"

static bool decode_part(const struct decoder *decoder, const void *message, void *item)
{
    (void)decoder;
    const Scoring__V1__ClusterScore__ScoresEntry *entry = message;
    *(struct scoring_part *)item = (struct scoring_part){entry->key, entry->value};
    return true;
}

static bool decode_row(const struct decoder *decoder, const void *message, void *item)
{
    const Scoring__V1__ClusterScore *score = message;
    struct scoring_row *row = item;
    if (score->name[0] == '\0') {
        return MALFORMED(decoder, "a row has no name");
    }
    row->name = score->name;
    row->handle_name = score->handle_name;
    row->handle_namespace = score->handle_namespace;
    row->has_score = score->optional_score_case == SCORING__V1__CLUSTER_SCORE__OPTIONAL_SCORE_SCORE;
    row->score = row->has_score ? score->score : 0;
    row->eligible = score->eligible;
    row->ineligibility_reason = score->ineligibility_reason;
    return DECODE_EACH(decoder, score, scores, row->parts, row->part_count, decode_part);
}

static bool decode_ranked_row(const struct decoder *decoder, const void *message, void *item)
{
    return decode_row(decoder, message, item) && (((struct scoring_row *)item)->has_score ||
                                                  MALFORMED(decoder, "a ranked row has no score"));
}

static bool decode_ranking(const struct decoder *decoder,
                           const Scoring__V1__EvaluateResponse *response,
                           struct scoring_ranking *ranking)
{
    if (response == NULL) {
        return MALFORMED(decoder, "a ranking is missing");
    }
    ranking->strategy = response->strategy;
    ranking->generated_at = response->generated_at;
    ranking->observed_at = response->observed_at;
    return DECODE_EACH(decoder, response, ranked, ranking->ranked, ranking->ranked_count,
                       decode_ranked_row) &&
           DECODE_EACH(decoder, response, excluded, ranking->excluded, ranking->excluded_count,
                       decode_row) &&
           DECODE_CACHE(decoder, response->cache, ranking);
}

static struct scoring_ranking *new_ranking(const struct decoder *decoder,
                                           const Scoring__V1__EvaluateResponse *response)
{
    struct scoring_ranking *ranking = bounded_arena_array(decoder->arena, 1, sizeof *ranking);
    return ranking != NULL && decode_ranking(decoder, response, ranking) ? ranking : NULL;
}

static bool decode_evaluate(const struct decoder *decoder, const void *message,
                            struct scoring_result *result)
{
    result->ranking = new_ranking(decoder, message);
    return result->ranking != NULL &&
           (result->ranking->ranked_count + result->ranking->excluded_count > 0 ||
            MALFORMED(decoder, "the ranking has no rows"));
}

static bool decode_watch(const struct decoder *decoder, const void *message,
                         struct scoring_result *result)
{
    const Scoring__V1__WatchRankingsResponse *update = message;
    return decode_evaluate(decoder, update->response, result);
}

static bool decode_outcome(const struct decoder *decoder, const void *message, void *item)
{
    const Scoring__V1__BatchResult *result = message;
    struct scoring_outcome *outcome = item;
    if (result->result_case == SCORING__V1__BATCH_RESULT__RESULT_ERROR) {
        failure_from_proxy(&outcome->error, result->error->code, slice_of(result->error->message));
        return true;
    }
    bool ranked = result->result_case == SCORING__V1__BATCH_RESULT__RESULT_RESPONSE;
    outcome->ranking = new_ranking(decoder, ranked ? result->response : NULL);
    return outcome->ranking != NULL;
}

static bool decode_batch(const struct decoder *decoder, const void *message,
                         struct scoring_result *result)
{
    const Scoring__V1__BatchEvaluateResponse *batch = message;
    if (batch->n_results != decoder->asked) {
        return MALFORMED(decoder, "the number of results is not the number of sets");
    }
    return DECODE_EACH(decoder, batch, results, result->outcomes, result->outcome_count,
                       decode_outcome);
}

static bool decode_candidate(const struct decoder *decoder, const void *message, void *item)
{
    const Scoring__V1__Candidate *candidate = message;
    *(struct scoring_candidate *)item = (struct scoring_candidate){
        .name = candidate->name,
        .handle_name = candidate->handle_name,
        .handle_namespace = candidate->handle_namespace,
    };
    return candidate->name[0] != '\0' || MALFORMED(decoder, "a candidate has no name");
}

static bool decode_listed(const struct decoder *decoder, const void *message, void *item)
{
    const Scoring__V1__Ranking *listed = message;
    struct scoring_ranking *ranking = item;
    return decode_ranking(decoder, listed->response, ranking) &&
           DECODE_EACH(decoder, listed, candidates, ranking->candidates, ranking->candidate_count,
                       decode_candidate);
}

static bool decode_list(const struct decoder *decoder, const void *message,
                        struct scoring_result *result)
{
    const Scoring__V1__ListRankingsResponse *page = message;
    result->next_page_token = page->next_page_token;
    return DECODE_EACH(decoder, page, rankings, result->rankings, result->ranking_count,
                       decode_listed);
}

static bool decode_invalidate(const struct decoder *decoder, const void *message,
                              struct scoring_result *result)
{
    (void)decoder;
    result->removed = ((const Scoring__V1__InvalidateResponse *)message)->removed;
    return true;
}

static bool decode_victim(const struct decoder *decoder, const void *message, void *item)
{
    const Scoring__V1__Pod *pod = message;
    if (pod == NULL || pod->namespace_[0] == '\0' || pod->name[0] == '\0') {
        return MALFORMED(decoder, "a pod has no name or no namespace");
    }
    *(struct scoring_verdict *)item = (struct scoring_verdict){pod->namespace_, pod->name, "", ""};
    return true;
}

static bool decode_protected(const struct decoder *decoder, const void *message, void *item)
{
    const Scoring__V1__ProtectedPod *kept = message;
    struct scoring_verdict *verdict = item;
    if (!decode_victim(decoder, kept->pod, verdict)) {
        return false;
    }
    verdict->budget = kept->budget;
    verdict->reason = kept->reason;
    return true;
}

static bool decode_victims(const struct decoder *decoder, const void *message,
                           struct scoring_result *result)
{
    const Scoring__V1__FilterVictimsResponse *split = message;
    if (split->n_victims + split->n_protected_ > decoder->asked) {
        return MALFORMED(decoder, "it has more pods than the request");
    }
    result->filtered = split->filtered;
    return DECODE_EACH(decoder, split, victims, result->victims, result->victim_count,
                       decode_victim) &&
           DECODE_EACH(decoder, split, protected_, result->protected_pods, result->protected_count,
                       decode_protected);
}

static bool decode_health(const struct decoder *decoder, const void *message,
                          struct scoring_result *result)
{
    (void)decoder;
    const Grpc__Health__V1__HealthCheckResponse *health = message;
    result->serving =
        health->status == GRPC__HEALTH__V1__HEALTH_CHECK_RESPONSE__SERVING_STATUS__SERVING;
    return true;
}

const struct rpc rpc_evaluate = {
    .path = "/scoring.v1.ScoringService/Evaluate",
    .answer = &scoring__v1__evaluate_response__descriptor,
    .decode = decode_evaluate,
};
const struct rpc rpc_batch_evaluate = {
    .path = "/scoring.v1.ScoringService/BatchEvaluate",
    .answer = &scoring__v1__batch_evaluate_response__descriptor,
    .decode = decode_batch,
};
const struct rpc rpc_list_rankings = {
    .path = "/scoring.v1.ScoringService/ListRankings",
    .answer = &scoring__v1__list_rankings_response__descriptor,
    .decode = decode_list,
};
const struct rpc rpc_watch_rankings = {
    .path = "/scoring.v1.ScoringService/WatchRankings",
    .answer = &scoring__v1__watch_rankings_response__descriptor,
    .streams = true,
    .decode = decode_watch,
};
const struct rpc rpc_invalidate = {
    .path = "/scoring.v1.ScoringService/Invalidate",
    .answer = &scoring__v1__invalidate_response__descriptor,
    .decode = decode_invalidate,
};
const struct rpc rpc_filter_victims = {
    .path = "/scoring.v1.DisruptionService/FilterVictims",
    .answer = &scoring__v1__filter_victims_response__descriptor,
    .decode = decode_victims,
};
const struct rpc rpc_check_health = {
    .path = "/grpc.health.v1.Health/Check",
    .answer = &grpc__health__v1__health_check_response__descriptor,
    .keyless = true,
    .decode = decode_health,
};
