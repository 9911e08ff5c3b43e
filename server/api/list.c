/* ListRankings and GET /api/v1/rankings. A page token is the cursor of a walk of the cache. */
#include <stdio.h>

#include "api/call.h"
#include "api/deferred_task.h"
#include "api/encode.h"
#include "api/routes.h"
#include "base/escape.h"
#include "base/mem.h"
#include "base/text.h"
#include "ranking/candidate.h"
#include "ranking/wire.h"
#include "scoring/v1/scoring.pb-c.h"

#define PAGE_SIZE_DEFAULT 100
#define PAGE_SIZE_MAX 1000
/* A page ends early past this, to stay under the 4 MiB that gRPC clients take by default. */
#define PAGE_BYTES MIB
#define STEP_TIME (250 * MICROSECOND)

struct page_request {
    struct slice cluster, token;
    int64_t size;
};

struct listing {
    struct call *call;
    char cluster[CANDIDATE_NAME_MAX + 1];
    size_t page_size;
    size_t cursor;
    size_t count;
    struct buf page;
    size_t held_bytes;
    struct deferred_task *task;
};

static void release(struct call *call)
{
    struct listing *listing = call->pending;
    deferred_task_cancel(listing->task);
    broker_release(call_broker(call), listing->held_bytes);
    buf_free(&listing->page);
    free(listing);
}

static void add_ranking(struct listing *listing, const struct answer *answer, nanos now)
{
    enum cache_state state = broker_state_of(call_broker(listing->call), answer, now);
    if (call_is_rpc(listing->call)) {
        encode_ranking(&listing->page, answer, state, now);
    } else {
        buf_add_text(&listing->page, listing->count > 0 ? "," : "");
        encode_ranking_json(&listing->page, answer, state, now);
    }
    listing->count++;
}

static void send_page(struct listing *listing, bool has_more)
{
    struct buf *page = &listing->page;
    char token[24];
    snprintf(token, sizeof token, "%zu", listing->cursor);
    if (call_is_rpc(listing->call)) {
        Scoring__V1__ListRankingsResponse rest = SCORING__V1__LIST_RANKINGS_RESPONSE__INIT;
        rest.next_page_token = has_more ? token : NULL;
        wire_add_packed(page, &rest.base);
        grpc_respond(listing->call->exchange, buf_slice(page));
        return;
    }
    buf_add_char(page, ']');
    if (has_more) {
        buf_printf(page, ",\"next_page_token\":\"%s\"", token);
    }
    buf_add_char(page, '}');
    http_respond(
        listing->call->exchange,
        &(struct http_response){.status = 200, .content_type = HTTP_JSON, .body = buf_slice(page)});
}

enum progress {
    PAGE_UNFINISHED,
    PAGE_FULL,
    PAGE_LAST
};

/* A page is full only when another ranking is found, so that the last page has no token. */
static enum progress advance(struct listing *listing, nanos now)
{
    struct broker *broker = call_broker(listing->call);
    const char *cluster = listing->cluster[0] != '\0' ? listing->cluster : NULL;
    size_t cursor = listing->cursor;
    struct answer *answer = NULL;
    if (!broker_walk(broker, &cursor, cluster, now, &answer)) {
        return PAGE_LAST;
    }
    bool is_full =
        answer != NULL && (listing->count == listing->page_size || listing->page.len >= PAGE_BYTES);
    if (!is_full) {
        listing->cursor = cursor;
        if (answer != NULL) {
            add_ranking(listing, answer, now);
        }
    }
    answer_release(answer);
    return is_full ? PAGE_FULL : PAGE_UNFINISHED;
}

static void step(void *context)
{
    struct listing *listing = context;
    struct call *call = listing->call;
    nanos start = clock_now();
    listing->task = NULL;
    for (nanos now = start; now - start < STEP_TIME; now = clock_now()) {
        enum progress progress = advance(listing, now);
        if (progress != PAGE_UNFINISHED) {
            send_page(listing, progress == PAGE_FULL);
            return;
        }
    }
    struct failure failure;
    if (!broker_hold(call_broker(call), listing->page.len - listing->held_bytes, &failure)) {
        call_fail(call, &failure);
        return;
    }
    listing->held_bytes = listing->page.len;
    listing->task = deferred_task_post(call->worker->queue, step, listing);
}

static bool check_request(const struct page_request *request, uint64_t *cursor, struct error *error)
{
    if (request->cluster.len > CANDIDATE_NAME_MAX || !text_is_valid(request->cluster)) {
        return FAIL(error, "cluster must be text of at most %d bytes", CANDIDATE_NAME_MAX);
    }
    if (request->size < 0) {
        return FAIL(error, "page_size must be a whole number, 0 or more");
    }
    if (request->token.len > 0 && !slice_to_uint(request->token, UINT32_MAX, cursor)) {
        return FAIL(error, "page_token is not one that this proxy gave");
    }
    return true;
}

static void list(struct call *call, const struct page_request *request)
{
    struct error error;
    uint64_t cursor = 0;
    if (!check_request(request, &cursor, &error)) {
        call_refuse(call, FAILURE_INVALID, error.message);
        return;
    }
    struct listing *listing = mem_alloc(sizeof *listing);
    listing->call = call;
    snprintf(listing->cluster, sizeof listing->cluster, "%.*s", SLICE_ARGS(request->cluster));
    listing->page_size =
        request->size == 0 ? PAGE_SIZE_DEFAULT : (size_t)MIN(request->size, PAGE_SIZE_MAX);
    listing->cursor = (size_t)cursor;
    buf_add_text(&listing->page, call_is_rpc(call) ? "" : "{\"rankings\":[");
    call->pending = listing;
    call->release = release;
    step(listing);
}

void serve_list_rpc(struct call *call, struct slice body)
{
    AUTO_ARENA struct arena arena = {0};
    const Scoring__V1__ListRankingsRequest *request =
        call_unpack(call, &scoring__v1__list_rankings_request__descriptor, body, &arena);
    if (request != NULL) {
        list(call, &(struct page_request){slice_of(request->cluster), slice_of(request->page_token),
                                          request->page_size});
    }
}

static bool read_query(struct slice query, struct arena *arena, struct page_request *request)
{
    while (query.len > 0) {
        struct slice encoded = slice_split(&query, '&');
        struct slice name = slice_split(&encoded, '=');
        AUTO_BUF struct buf decoded = {0};
        if (!unescape_url(&decoded, encoded, true)) {
            return false;
        }
        struct slice value = {arena_copy(arena, buf_slice(&decoded)), decoded.len};
        uint64_t size = 0;
        if (slice_is(name, "cluster")) {
            request->cluster = value;
        } else if (slice_is(name, "page_token") || slice_is(name, "pageToken")) {
            request->token = value;
        } else if ((slice_is(name, "page_size") || slice_is(name, "pageSize")) && value.len > 0) {
            request->size = slice_to_uint(value, INT64_MAX, &size) ? (int64_t)size : -1;
        }
    }
    return true;
}

void serve_list_json(struct call *call, struct slice body)
{
    (void)body;
    AUTO_ARENA struct arena arena = {0};
    struct page_request request = {0};
    if (read_query(call->request->query, &arena, &request)) {
        list(call, &request);
    } else {
        call_refuse(call, FAILURE_INVALID, "the query has a malformed % escape");
    }
}
