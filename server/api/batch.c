/*
 * BatchEvaluate, in three stages: read the requests and ask for their sets, wait for the results,
 * and write them. The first and the last are done in steps, and the requests are unpacked one at a
 * time, so that a large batch neither holds up its worker nor takes much memory.
 */
#include "api/call.h"
#include "api/encode.h"
#include "api/merge.h"
#include "api/routes.h"
#include "base/mem.h"
#include "ranking/ranking_proto.h"
#include "ranking/wire.h"
#include "scoring/v1/scoring.pb-c.h"

#define BATCH_REQUESTS_MAX 1000
#define BATCH_RESPONSE_MAX (8 * MIB)
/* A step ends once it has read or written this much, counting each request as a little more. */
#define STEP_BYTES (16 * KIB)
#define STEP_BYTES_PER_REQUEST 128
/* A request's pending result and its place in the table of sets. */
#define OVERHEAD_PER_REQUEST 512

struct item {
    struct batch *batch;
    struct slice key;
    nanos max_age;             /* for the union of a merge, the least of its sets' */
    const struct item *source; /* whose result it gets: itself, an equal set, or the union */
    struct pending_result *pending_result;
    struct cache_result result;
};

struct batch {
    struct call *call;
    struct arena arena;
    struct slice unread;
    struct item *items; /* the one at `count` is the union of a merge */
    size_t count, read, waiting, written;
    struct map items_by_key;
    bool is_merged;
    struct merge merge;
    struct buf response;
};

static void release(struct call *call)
{
    struct batch *batch = call->pending;
    for (size_t i = 0; i <= batch->count; i++) {
        pending_result_cancel(batch->items[i].pending_result);
        answer_release(batch->items[i].result.answer);
    }
    map_free(&batch->items_by_key, NULL);
    merge_free(&batch->merge);
    buf_free(&batch->response);
    arena_free(&batch->arena);
    free(batch);
}

static void write_error(struct buf *out, const struct failure *failure)
{
    Scoring__V1__Error error = SCORING__V1__ERROR__INIT;
    error.code = (int32_t)call_grpc_code(failure->kind);
    error.message = (char *)failure->message;
    Scoring__V1__BatchResult result = SCORING__V1__BATCH_RESULT__INIT;
    result.result_case = SCORING__V1__BATCH_RESULT__RESULT_ERROR;
    result.error = &error;
    wire_add_packed(out, &result.base);
}

/* Writes the item's answer if there is room for it. Adds what it had to encode to `*work`. */
static bool write_response(struct batch *batch, const struct item *item, nanos now, size_t *work,
                           struct failure *failure)
{
    const struct cache_result *result = &item->source->result;
    struct buf *out = &batch->response;
    size_t start = out->len;
    if (start > BATCH_RESPONSE_MAX) {
        *failure = failure_of(FAILURE_OVER_LIMIT, "the batch's results pass %zu MiB; split it",
                              BATCH_RESPONSE_MAX / MIB);
        return false;
    }
    size_t response = wire_open(out, SCORING__V1__BATCH_RESULT__RESULT_RESPONSE);
    if (batch->is_merged) {
        merge_write_share(&batch->merge, &result->answer->ranking, item->key, out);
    } else {
        buf_add_slice(out, result->answer->proto);
    }
    encode_cache_info(out, result->answer, result->state, now);
    wire_close(out, response);

    *work += out->len - start;
    if (!call_hold(batch->call, out->len - start, failure)) {
        out->len = start;
        return false;
    }
    call_count_answer(batch->call, result->answer, result->state, now);
    return true;
}

static void write_result(struct batch *batch, const struct item *item, nanos now, size_t *work)
{
    size_t result = wire_open(&batch->response, WIRE_NUMBER(batch_evaluate_response, "results"));
    struct failure failure = item->source->result.failure;
    if (item->source->result.answer == NULL || !write_response(batch, item, now, work, &failure)) {
        write_error(&batch->response, &failure);
    }
    wire_close(&batch->response, result);
    *work += STEP_BYTES_PER_REQUEST;
}

static void write_step(struct call *call)
{
    struct batch *batch = call->pending;
    nanos now = clock_now();
    for (size_t work = 0; work < STEP_BYTES && batch->written < batch->count;) {
        write_result(batch, &batch->items[batch->written++], now, &work);
    }
    if (batch->written < batch->count) {
        call_defer(call, write_step);
    } else {
        grpc_respond(call->exchange, buf_slice(&batch->response));
    }
}

static void write_if_complete(struct batch *batch)
{
    if (batch->read == batch->count && batch->waiting == 0) {
        write_step(batch->call);
    }
}

static void on_result(void *context, struct cache_result *result)
{
    struct item *item = context;
    item->pending_result = NULL;
    item->result = *result;
    item->batch->waiting--;
    write_if_complete(item->batch);
}

static void ask(struct batch *batch, struct item *item, struct slice key)
{
    item->batch = batch;
    item->pending_result =
        call_get(batch->call, key, item->max_age, on_result, item, &item->result);
    batch->waiting += item->pending_result != NULL ? 1 : 0;
}

static bool is_stricter(const struct item *item, const struct item *other)
{
    return item->max_age != 0 && (other->max_age == 0 || item->max_age < other->max_age);
}

/* A bad request fails alone; an error here fails the whole batch. */
static bool read_request(struct batch *batch, struct slice message, struct error *error)
{
    struct item *item = &batch->items[batch->read++];
    AUTO_BUF struct buf key = {0};
    item->source = item;
    if (!ranking_proto_read_request(message, &key, &item->max_age, error)) {
        item->result.failure = failure_of(FAILURE_INVALID, "%s", error->message);
        return true;
    }
    if (batch->is_merged) {
        item->key = (struct slice){arena_copy(&batch->arena, buf_slice(&key)), key.len};
        struct item *all = &batch->items[batch->count];
        all->max_age = is_stricter(item, all) ? item->max_age : all->max_age;
        item->source = all;
        return merge_add(&batch->merge, item->key, error);
    }
    const struct item *equal = map_get(&batch->items_by_key, buf_slice(&key));
    if (equal != NULL && !is_stricter(item, equal)) {
        item->source = equal;
    } else {
        map_put(&batch->items_by_key, buf_slice(&key), item);
        ask(batch, item, buf_slice(&key));
    }
    return true;
}

static void read_step(struct call *call)
{
    struct batch *batch = call->pending;
    struct error error;
    struct wire_field field;
    for (size_t work = 0; work < STEP_BYTES && wire_next(&batch->unread, &field);) {
        if (field.number == WIRE_NUMBER(batch_evaluate_request, "requests") &&
            !read_request(batch, field.bytes, &error)) {
            call_refuse(call, FAILURE_INVALID, error.message);
            return;
        }
        work += field.bytes.len + STEP_BYTES_PER_REQUEST;
    }
    if (batch->read < batch->count) {
        call_defer(call, read_step);
        return;
    }
    AUTO_BUF struct buf key = {0};
    if (batch->is_merged && merge_key(&batch->merge, &key, &error)) {
        ask(batch, &batch->items[batch->count], buf_slice(&key));
    }
    write_if_complete(batch);
}

static bool scan_batch(struct slice message, size_t *count, bool *is_merged, struct error *error)
{
    bool is_valid = true;
    for (struct wire_field field; is_valid && wire_next(&message, &field);) {
        if (field.number == WIRE_NUMBER(batch_evaluate_request, "requests")) {
            is_valid = field.type == PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED;
            ++*count;
        } else if (field.number == WIRE_NUMBER(batch_evaluate_request, "merge")) {
            is_valid = field.type == PROTOBUF_C_WIRE_TYPE_VARINT;
            *is_merged = field.value != 0;
        }
    }
    if (!is_valid || message.len > 0) {
        return FAIL(error, "not a valid BatchEvaluateRequest");
    }
    if (*count > BATCH_REQUESTS_MAX) {
        return FAIL(error, "%zu requests in the batch: the limit is %d", *count,
                    BATCH_REQUESTS_MAX);
    }
    return true;
}

void serve_batch(struct call *call, struct slice body)
{
    size_t count = 0;
    bool is_merged = false;
    struct error error;
    if (!scan_batch(body, &count, &is_merged, &error)) {
        call_refuse(call, FAILURE_INVALID, error.message);
        return;
    }
    /* The body, and the keys, which are no longer than it. */
    size_t held_bytes = 2 * body.len + (count + 1) * (sizeof(struct item) + OVERHEAD_PER_REQUEST);
    struct failure failure;
    if (!call_hold(call, held_bytes, &failure)) {
        call_fail(call, &failure);
        return;
    }
    struct batch *batch = mem_alloc(sizeof *batch);
    *batch = (struct batch){.call = call, .count = count, .is_merged = is_merged};
    batch->unread = (struct slice){arena_copy(&batch->arena, body), body.len};
    batch->items = arena_array(&batch->arena, count + 1, sizeof *batch->items);
    call->pending = batch;
    call->release = release;
    read_step(call);
}
