/* ListRankings and GET /api/v1/rankings. A page token is the cursor of a walk of the cache. */
#include "api/call.h"
#include "api/encode.h"
#include "api/routes.h"
#include "base/escape.h"
#include "base/mem.h"
#include "base/number.h"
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
    char *cluster; /* or NULL */
    size_t page_size;
    size_t cursor;
    size_t count;
    struct buf page;
};

static void release(struct call *call)
{
    struct listing *listing = call->pending;
    free(listing->cluster);
    buf_free(&listing->page);
    free(listing);
}

static void add_ranking(struct call *call, const struct answer *answer, nanos now)
{
    struct listing *listing = call->pending;
    enum cache_state state = broker_state_of(call_broker(call), answer, now);
    if (call_is_rpc(call)) {
        encode_ranking(&listing->page, answer, state, now);
    } else {
        buf_add_text(&listing->page, listing->count > 0 ? "," : "");
        encode_ranking_json(&listing->page, answer, state, now);
    }
    listing->count++;
}

/* `token` is empty for the last page. */
static void send_page(struct call *call, struct buf *page, struct slice token)
{
    if (!call_is_rpc(call)) {
        buf_add_text(page, token.len > 0 ? "],\"next_page_token\":\"" : "]");
        buf_add_slice(page, token);
        buf_add_text(page, token.len > 0 ? "\"}" : "}");
    } else if (token.len > 0) {
        wire_add_bytes(page, WIRE_NUMBER(list_rankings_response, "next_page_token"), token);
    }
    exchange_respond(call->exchange, buf_slice(page));
}

static void step(struct call *call)
{
    struct listing *listing = call->pending;
    nanos start = clock_now();
    for (nanos now = start; now - start < STEP_TIME; now = clock_now()) {
        size_t before = listing->cursor;
        struct answer *answer = NULL;
        if (!broker_walk(call_broker(call), &listing->cursor, listing->cluster, now, &answer)) {
            send_page(call, &listing->page, SLICE(""));
            return;
        }
        if (answer == NULL) {
            continue;
        }
        /* A page is full only when another ranking is found, so that the last has no token. */
        if (listing->count == listing->page_size || listing->page.len >= PAGE_BYTES) {
            answer_release(answer);
            send_page(call, &listing->page, number_format_uint(&(struct number_text){0}, before));
            return;
        }
        add_ranking(call, answer, now);
        answer_release(answer);
    }
    struct failure failure;
    if (call_hold(call, listing->page.len - call->held_bytes, &failure)) {
        call_defer(call, step);
    } else {
        call_fail(call, &failure);
    }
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
    listing->cluster =
        request->cluster.len > 0 ? mem_copy(request->cluster.data, request->cluster.len) : NULL;
    listing->page_size =
        request->size == 0 ? PAGE_SIZE_DEFAULT : (size_t)MIN(request->size, PAGE_SIZE_MAX);
    listing->cursor = (size_t)cursor;
    buf_add_text(&listing->page, call_is_rpc(call) ? "" : "{\"rankings\":[");
    call->pending = listing;
    call->release = release;
    step(call);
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
