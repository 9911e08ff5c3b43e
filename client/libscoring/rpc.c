#include "rpc.h"

#include <grpc/health/v1/health.pb-c.h>
#include <scoring/v1/disruption.pb-c.h>
#include <scoring/v1/scoring.pb-c.h>

#include "base/clock.h"
#include "failure.h"

#define MALFORMED(view, what)                                                                      \
    FAILURE((view)->error, SCORING_CAUSE_ANSWER, "malformed answer: %s", what)

typedef bool item_shower(const struct view *view, const void *message, void *item);

/* Results hold arrays of pointers, so that what they point to can gain fields. */
static const void *show_each(const struct view *view, const void *messages, size_t count,
                             size_t item_size, item_shower *show)
{
    const void **pointers = pool_array(view->pool, count, sizeof *pointers);
    char *items = pool_array(view->pool, count, item_size);
    if (pointers == NULL || items == NULL) {
        return NULL;
    }
    for (size_t i = 0; i < count; i++) {
        void *item = items + i * item_size;
        if (!show(view, ((const void *const *)messages)[i], item)) {
            return NULL;
        }
        pointers[i] = item;
    }
    return pointers;
}

/* Fills the array `to` and its `count` from the repeated `field` of `message`. */
#define SHOW_EACH(view, message, field, to, count, show)                                           \
    ((count) = (message)->n_##field,                                                               \
     ((to) = show_each((view), (message)->field, (count), sizeof **(to), (show))) != NULL)

static bool show_part(const struct view *view, const void *message, void *item)
{
    (void)view;
    const Scoring__V1__ClusterScore__ScoresEntry *entry = message;
    *(struct scoring_part *)item = (struct scoring_part){entry->key, entry->value};
    return true;
}

static bool show_row(const struct view *view, const void *message, void *item)
{
    const Scoring__V1__ClusterScore *score = message;
    struct scoring_row *row = item;
    if (score->name[0] == '\0') {
        return MALFORMED(view, "a row has no name");
    }
    row->name = score->name;
    row->handle_name = score->handle_name;
    row->handle_namespace = score->handle_namespace;
    row->has_score = score->optional_score_case == SCORING__V1__CLUSTER_SCORE__OPTIONAL_SCORE_SCORE;
    row->score = row->has_score ? score->score : 0;
    row->eligible = score->eligible;
    row->ineligibility_reason = score->ineligibility_reason;
    return SHOW_EACH(view, score, scores, row->parts, row->part_count, show_part);
}

static bool show_ranked_row(const struct view *view, const void *message, void *item)
{
    return show_row(view, message, item) && (((struct scoring_row *)item)->has_score ||
                                             MALFORMED(view, "a ranked row has no score"));
}

static bool show_cache(const struct view *view, const Scoring__V1__CacheInfo *cache,
                       struct scoring_ranking *ranking)
{
    bool known = (unsigned)cache->state <= SCORING_CACHE_STALE;
    ranking->cache_state =
        known ? (enum scoring_cache_state)cache->state : SCORING_CACHE_UNSPECIFIED;
    ranking->age_seconds = cache->age_seconds;
    const Google__Protobuf__Timestamp *at = cache->fetched_at;
    if (at != NULL &&
        (__builtin_mul_overflow(at->seconds, SECOND, &ranking->fetched_at_ns) ||
         __builtin_add_overflow(ranking->fetched_at_ns, at->nanos, &ranking->fetched_at_ns))) {
        return MALFORMED(view, "fetched_at is out of range");
    }
    return true;
}

static bool show_ranking(const struct view *view, const Scoring__V1__EvaluateResponse *response,
                         struct scoring_ranking *ranking)
{
    if (response == NULL) {
        return MALFORMED(view, "a ranking is missing");
    }
    ranking->strategy = response->strategy;
    ranking->generated_at = response->generated_at;
    return SHOW_EACH(view, response, ranked, ranking->ranked, ranking->ranked_count,
                     show_ranked_row) &&
           SHOW_EACH(view, response, excluded, ranking->excluded, ranking->excluded_count,
                     show_row) &&
           (response->cache == NULL || show_cache(view, response->cache, ranking));
}

static struct scoring_ranking *new_ranking(const struct view *view,
                                           const Scoring__V1__EvaluateResponse *response)
{
    struct scoring_ranking *ranking = pool_array(view->pool, 1, sizeof *ranking);
    return ranking != NULL && show_ranking(view, response, ranking) ? ranking : NULL;
}

static bool show_evaluate(const struct view *view, const void *message,
                          struct scoring_result *result)
{
    result->ranking = new_ranking(view, message);
    return result->ranking != NULL &&
           (result->ranking->ranked_count + result->ranking->excluded_count > 0 ||
            MALFORMED(view, "the ranking has no rows"));
}

static bool show_watch(const struct view *view, const void *message, struct scoring_result *result)
{
    const Scoring__V1__WatchRankingsResponse *update = message;
    return show_evaluate(view, update->response, result);
}

static bool show_outcome(const struct view *view, const void *message, void *item)
{
    const Scoring__V1__BatchResult *result = message;
    struct scoring_outcome *outcome = item;
    if (result->result_case == SCORING__V1__BATCH_RESULT__RESULT_ERROR) {
        failure_from_proxy(&outcome->error, result->error->code, slice_of(result->error->message));
        return true;
    }
    bool ranked = result->result_case == SCORING__V1__BATCH_RESULT__RESULT_RESPONSE;
    outcome->ranking = new_ranking(view, ranked ? result->response : NULL);
    return outcome->ranking != NULL;
}

static bool show_batch(const struct view *view, const void *message, struct scoring_result *result)
{
    const Scoring__V1__BatchEvaluateResponse *batch = message;
    if (batch->n_results != view->asked) {
        return MALFORMED(view, "the number of results is not the number of sets");
    }
    return SHOW_EACH(view, batch, results, result->outcomes, result->outcome_count, show_outcome);
}

static bool show_candidate(const struct view *view, const void *message, void *item)
{
    const Scoring__V1__Candidate *candidate = message;
    *(struct scoring_candidate *)item = (struct scoring_candidate){
        .name = candidate->name,
        .handle_name = candidate->handle_name,
        .handle_namespace = candidate->handle_namespace,
    };
    return candidate->name[0] != '\0' || MALFORMED(view, "a candidate has no name");
}

static bool show_listed(const struct view *view, const void *message, void *item)
{
    const Scoring__V1__Ranking *listed = message;
    struct scoring_ranking *ranking = item;
    return show_ranking(view, listed->response, ranking) &&
           SHOW_EACH(view, listed, candidates, ranking->candidates, ranking->candidate_count,
                     show_candidate);
}

static bool show_list(const struct view *view, const void *message, struct scoring_result *result)
{
    const Scoring__V1__ListRankingsResponse *page = message;
    result->next_page_token = page->next_page_token;
    return SHOW_EACH(view, page, rankings, result->rankings, result->ranking_count, show_listed);
}

static bool show_invalidate(const struct view *view, const void *message,
                            struct scoring_result *result)
{
    (void)view;
    result->removed = ((const Scoring__V1__InvalidateResponse *)message)->removed;
    return true;
}

static bool show_victim(const struct view *view, const void *message, void *item)
{
    const Scoring__V1__Pod *pod = message;
    if (pod == NULL || pod->namespace_[0] == '\0' || pod->name[0] == '\0') {
        return MALFORMED(view, "a pod has no name or no namespace");
    }
    *(struct scoring_verdict *)item = (struct scoring_verdict){pod->namespace_, pod->name, "", ""};
    return true;
}

static bool show_protected(const struct view *view, const void *message, void *item)
{
    const Scoring__V1__ProtectedPod *kept = message;
    struct scoring_verdict *verdict = item;
    if (!show_victim(view, kept->pod, verdict)) {
        return false;
    }
    verdict->budget = kept->budget;
    verdict->reason = kept->reason;
    return true;
}

static bool show_victims(const struct view *view, const void *message,
                         struct scoring_result *result)
{
    const Scoring__V1__FilterVictimsResponse *split = message;
    if (split->n_victims + split->n_protected_ > view->asked) {
        return MALFORMED(view, "it has more pods than the request");
    }
    result->filtered = split->filtered;
    return SHOW_EACH(view, split, victims, result->victims, result->victim_count, show_victim) &&
           SHOW_EACH(view, split, protected_, result->protected_pods, result->protected_count,
                     show_protected);
}

static bool show_health(const struct view *view, const void *message, struct scoring_result *result)
{
    (void)view;
    const Grpc__Health__V1__HealthCheckResponse *health = message;
    result->serving =
        health->status == GRPC__HEALTH__V1__HEALTH_CHECK_RESPONSE__SERVING_STATUS__SERVING;
    return true;
}

const struct rpc rpc_evaluate = {
    .path = "/scoring.v1.ScoringService/Evaluate",
    .answer = &scoring__v1__evaluate_response__descriptor,
    .show = show_evaluate,
};
const struct rpc rpc_batch_evaluate = {
    .path = "/scoring.v1.ScoringService/BatchEvaluate",
    .answer = &scoring__v1__batch_evaluate_response__descriptor,
    .show = show_batch,
};
const struct rpc rpc_list_rankings = {
    .path = "/scoring.v1.ScoringService/ListRankings",
    .answer = &scoring__v1__list_rankings_response__descriptor,
    .show = show_list,
};
const struct rpc rpc_watch_rankings = {
    .path = "/scoring.v1.ScoringService/WatchRankings",
    .answer = &scoring__v1__watch_rankings_response__descriptor,
    .streams = true,
    .show = show_watch,
};
const struct rpc rpc_invalidate = {
    .path = "/scoring.v1.ScoringService/Invalidate",
    .answer = &scoring__v1__invalidate_response__descriptor,
    .show = show_invalidate,
};
const struct rpc rpc_filter_victims = {
    .path = "/scoring.v1.DisruptionService/FilterVictims",
    .answer = &scoring__v1__filter_victims_response__descriptor,
    .show = show_victims,
};
const struct rpc rpc_check_health = {
    .path = "/grpc.health.v1.Health/Check",
    .answer = &grpc__health__v1__health_check_response__descriptor,
    .keyless = true,
    .show = show_health,
};
