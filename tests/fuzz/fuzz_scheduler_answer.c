/* A scheduler's response, all the way to both encodings, drained and shared out. */
#include "fuzz.h"

#include "api/encode.h"
#include "api/merge.h"
#include "base/text.h"
#include "ranking/ranking_json.h"
#include "ranking/unpack.h"
#include "scheduler/reply.h"
#include "scoring/v1/scoring.pb-c.h"

static void check_encodings(const struct answer *answer)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_BUF struct buf proto = {0};
    struct error error;
    struct ranking ranking = answer->ranking;
    encode_response(&proto, answer, CACHE_HIT, 0);
    const Scoring__V1__EvaluateResponse *response = unpack_message(
        &scoring__v1__evaluate_response__descriptor, buf_slice(&proto), SIZE_MAX, &arena, &error);
    fuzz_require(response != NULL && response->n_ranked == ranking.ranked.count &&
                 response->n_excluded == ranking.excluded.count);

    AUTO_BUF struct buf json = {0};
    encode_ranking_json(&json, answer, CACHE_HIT, 0);
    AUTO_JSON cJSON *tree =
        json_parse(buf_slice(&json), &(struct json_rules){.max_depth = 100}, &error);
    fuzz_require(tree != NULL);

    struct merge merge = {0};
    merge_write_share(&merge, &ranking, SLICE("a\0h\0\0b\0\0\0"), &proto);
    merge_free(&merge);
}

static void check_answer(const struct scheduler_reply *reply)
{
    struct drains *drains = drains_new();
    struct answer_source source = {
        .key = SLICE("a\0\0\0b\0\0\0"), .json = reply->json, .ranking = reply->ranking};
    struct answer *answer = answer_new(&source, drains);
    check_encodings(answer);

    drains_add(drains, "a", NULL);
    struct answer *drained = answer_with_drains(answer, drains);
    check_encodings(drained);
    AUTO_ARENA struct arena arena = {0};
    struct error error;
    struct ranking ranking;
    const cJSON *tree = json_parse_in(&arena, drained->json, NULL, &error);
    fuzz_require(tree != NULL && ranking_json_read(tree, &arena, &ranking, &error));
    fuzz_require(ranking.ranked.count == drained->ranking.ranked.count &&
                 ranking.excluded.count == drained->ranking.excluded.count);
    fuzz_require(ranking_find(&ranking.ranked, "a") == NULL);
    fuzz_require(ranking_find(&ranking.excluded, "a") != NULL);

    answer_release(drained);
    answer_release(answer);
    drains_release(drains);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const int statuses[] = {200, 422};
    for (size_t i = 0; i < ARRAY_LEN(statuses); i++) {
        struct fetch_response response = {.status = statuses[i],
                                          .body = {(const char *)data, size}};
        struct checked_reply checked;
        reply_check(&checked, SCHEDULER_CLUSTERS, &response, "s3cret");
        if (checked.outcome == SCHEDULER_OK) {
            check_answer(&checked.reply);
        }
        fuzz_require(text_is_valid(slice_of(checked.reply.failure.message)));
        fuzz_require(strstr(checked.reply.failure.message, "s3cret") == NULL);
        reply_free(&checked);
    }
    return 0;
}
