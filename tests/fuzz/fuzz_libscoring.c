/*
 * The bytes that libscoring reads. The first byte picks the RPC and the second the size of a read.
 * The rest is tried both as all that a server sends on a connection, and as one message.
 */
#include "fuzz.h"

#include <math.h>

#include "base/text.h"
#include "session.h"

enum {
    ANSWER_MAX = 4096,
    ASKED = 2
};

static void check_text(const char *text)
{
    fuzz_require(text != NULL && text_is_valid(slice_of(text)));
}

static void check_row(const struct scoring_row *row)
{
    check_text(row->name);
    check_text(row->handle_name);
    check_text(row->handle_namespace);
    check_text(row->ineligibility_reason);
    fuzz_require(row->name[0] != '\0' && isfinite(row->score));
    for (size_t i = 0; i < row->part_count; i++) {
        check_text(row->parts[i]->name);
        fuzz_require(isfinite(row->parts[i]->value));
    }
}

static void check_ranking(const struct scoring_ranking *ranking)
{
    check_text(ranking->strategy);
    for (size_t i = 0; i < ranking->ranked_count; i++) {
        check_row(ranking->ranked[i]);
        fuzz_require(ranking->ranked[i]->has_score);
    }
    for (size_t i = 0; i < ranking->excluded_count; i++) {
        check_row(ranking->excluded[i]);
    }
}

static void check_sizes(const struct scoring_size *const *sizes, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        check_text(sizes[i]->resource);
        fuzz_require(isfinite(sizes[i]->amount));
    }
}

static void check_cluster(const struct scoring_cluster *cluster)
{
    check_text(cluster->name);
    check_text(cluster->ineligibility_reason);
    fuzz_require(cluster->name[0] != '\0' && isfinite(cluster->score));
    for (size_t i = 0; i < cluster->label_count; i++) {
        check_text(cluster->labels[i]->value);
    }
    for (size_t i = 0; i < cluster->resource_count; i++) {
        const struct scoring_resource *resource = cluster->resources[i];
        check_text(resource->name);
        fuzz_require(isfinite(resource->capacity) && isfinite(resource->used));
    }
    check_sizes(cluster->largest_work, cluster->largest_work_count);
    for (size_t i = 0; cluster->nodes != NULL && i < cluster->nodes->left_out_count; i++) {
        check_text(cluster->nodes->left_out[i]->reason);
    }
    if (cluster->drain != NULL) {
        check_text(cluster->drain->reason);
    }
}

static void check_result(const struct scoring_result *result)
{
    check_text(result->error.message);
    fuzz_require(strpbrk(result->error.message, "\n\r\033") == NULL);
    fuzz_require((result->error.code == SCORING_OK) == (result->error.cause == SCORING_CAUSE_NONE));
    if (result->ranking != NULL) {
        fuzz_require(result->error.code == SCORING_OK);
        check_ranking(result->ranking);
    }
    for (size_t i = 0; i < result->outcome_count; i++) {
        const struct scoring_outcome *outcome = result->outcomes[i];
        fuzz_require((outcome->ranking != NULL) == (outcome->error.code == SCORING_OK));
        if (outcome->ranking != NULL) {
            check_ranking(outcome->ranking);
        }
    }
    for (size_t i = 0; i < result->ranking_count; i++) {
        check_ranking(result->rankings[i]);
    }
    for (size_t i = 0; result->fleet != NULL && i < result->fleet->cluster_count; i++) {
        check_cluster(result->fleet->clusters[i]);
    }
    for (size_t i = 0; result->placement != NULL && i < result->placement->alternative_count; i++) {
        check_text(result->placement->alternatives[i]);
    }
    for (size_t i = 0; i < result->reservation_count; i++) {
        check_text(result->reservations[i]->fit_error);
        check_sizes(result->reservations[i]->resources, result->reservations[i]->resource_count);
    }
    for (size_t i = 0; i < result->protected_count; i++) {
        check_text(result->protected_pods[i]->name);
        check_text(result->protected_pods[i]->reason);
    }
}

static bool flush(struct session *session, struct scoring_error *error)
{
    char out[256];
    size_t len = sizeof out;
    while (len > 0) {
        if (!session_produce(session, out, sizeof out, &len, error)) {
            return false;
        }
    }
    return true;
}

static void read_connection(enum rpc_id rpc, struct slice bytes, size_t step)
{
    struct session *session = session_new();
    struct scoring_call calls[2];
    for (size_t i = 0; i < ARRAY_LEN(calls); i++) {
        calls[i] = (struct scoring_call){
            .request = calloc(GRPC_PREFIX_LEN, 1),
            .request_len = GRPC_PREFIX_LEN,
            .reply = {.rpc = rpc, .asked = ASKED, .max_bytes = ANSWER_MAX},
        };
        session_start(session, &calls[i], &(struct endpoint){.authority = "a:1"}, "key", 0);
    }
    struct scoring_error error = {SCORING_UNAVAILABLE, SCORING_CAUSE_LOST, "closed"};
    while (flush(session, &error) && bytes.len > 0 &&
           session_receive(session, slice_take(&bytes, step), &error)) {
    }
    session_free(session, &error);
    for (size_t i = 0; i < ARRAY_LEN(calls); i++) {
        fuzz_require(calls[i].over ? call_has_result(&calls[i]) : calls[i].refusals == 1);
        while (call_has_result(&calls[i])) {
            check_result(call_take_result(&calls[i]));
        }
        call_release(&calls[i]);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < 2) {
        return 0;
    }
    enum rpc_id rpc = data[0] % RPC_COUNT;
    struct slice bytes = {(const char *)data + 2, size - 2};
    read_connection(rpc, bytes, (size_t)data[1] + 1);

    struct scoring_error error = {0};
    struct decoded *answer = decoded_new(rpc, bytes, ASKED, 8 * (size_t)ANSWER_MAX, &error);
    fuzz_require((answer == NULL) == (error.cause == SCORING_CAUSE_ANSWER));
    if (answer != NULL) {
        check_result(&answer->result);
    }
    decoded_free(answer);
    return 0;
}
