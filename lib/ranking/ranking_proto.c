#include "ranking/ranking_proto.h"

#include "ranking/proto_json.h"
#include "ranking/unpack.h"
#include "ranking/wire.h"
#include "scoring/v1/scoring.pb-c.h"

/* About twice what the largest request within the limits takes. */
#define REQUEST_MEMORY_MAX (2 * MIB)

bool ranking_proto_read_request(struct slice message, struct buf *key, nanos *max_age,
                                struct error *error)
{
    AUTO_ARENA struct arena arena = {0};
    const Scoring__V1__EvaluateRequest *request = unpack_message(
        &scoring__v1__evaluate_request__descriptor, message, REQUEST_MEMORY_MAX, &arena, error);
    if (request == NULL) {
        return false;
    }
    *max_age = request->max_age_ms * MILLISECOND;
    struct candidates candidates = {
        .items = arena_array(&arena, request->n_candidates, sizeof *candidates.items),
        .count = request->n_candidates,
    };
    for (size_t i = 0; i < candidates.count; i++) {
        const Scoring__V1__Candidate *given = request->candidates[i];
        candidates.items[i] =
            (struct candidate){given->name, given->handle_name, given->handle_namespace};
    }
    return candidate_set_key(candidates, key, error);
}

void ranking_proto_write_candidates(struct buf *out, struct slice key)
{
    for (struct candidate candidate; candidate_set_next(&key, &candidate);) {
        Scoring__V1__Candidate item = SCORING__V1__CANDIDATE__INIT;
        item.name = proto_text(candidate.name);
        item.handle_name = proto_text(candidate.handle_name);
        item.handle_namespace = proto_text(candidate.handle_namespace);

        Scoring__V1__EvaluateRequest request = SCORING__V1__EVALUATE_REQUEST__INIT;
        request.candidates = (Scoring__V1__Candidate *[]){&item};
        request.n_candidates = 1;
        wire_add_packed(out, &request.base);
    }
}

static Scoring__V1__ClusterScore *convert_row(const struct ranking_row *row, struct arena *arena)
{
    Scoring__V1__ClusterScore *score = arena_alloc(arena, sizeof *score);
    scoring__v1__cluster_score__init(score);
    score->name = proto_text(row->name);
    score->handle_name = proto_text(row->handle_name);
    score->handle_namespace = proto_text(row->handle_namespace);
    score->eligible = row->eligible;
    score->ineligibility_reason = proto_text(row->reason);
    if (row->has_score) {
        score->optional_score_case = SCORING__V1__CLUSTER_SCORE__OPTIONAL_SCORE_SCORE;
        score->score = row->score;
    }
    score->n_scores = row->part_count;
    score->scores = arena_array(arena, row->part_count, sizeof *score->scores);
    for (size_t i = 0; i < row->part_count; i++) {
        Scoring__V1__ClusterScore__ScoresEntry *part = arena_alloc(arena, sizeof *part);
        scoring__v1__cluster_score__scores_entry__init(part);
        part->key = proto_text(row->parts[i].name);
        part->value = row->parts[i].value;
        score->scores[i] = part;
    }
    return score;
}

static Scoring__V1__ClusterScore **convert_rows(const struct ranking_rows *rows,
                                                struct arena *arena)
{
    Scoring__V1__ClusterScore **scores = arena_array(arena, rows->count, sizeof *scores);
    for (size_t i = 0; i < rows->count; i++) {
        scores[i] = convert_row(&rows->items[i], arena);
    }
    return scores;
}

void ranking_proto_write(struct buf *out, const struct ranking *ranking)
{
    AUTO_ARENA struct arena arena = {0};
    Scoring__V1__EvaluateResponse response = SCORING__V1__EVALUATE_RESPONSE__INIT;
    response.n_ranked = ranking->ranked.count;
    response.ranked = convert_rows(&ranking->ranked, &arena);
    response.n_excluded = ranking->excluded.count;
    response.excluded = convert_rows(&ranking->excluded, &arena);
    response.strategy = proto_text(ranking->strategy);
    response.generated_at = proto_text(ranking->generated_at);
    if (ranking->observed != 0) {
        response.observed_at = arena_text(&arena, clock_format(ranking->observed, 0).text);
    }
    wire_add_packed(out, &response.base);
}
