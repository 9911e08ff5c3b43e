#include "fleet/report.h"

#include <ctype.h>

#include "base/hash.h"
#include "base/text.h"
#include "base/units.h"
#include "ranking/proto_json.h"

#define LIFETIME_DEFAULT (90 * SECOND)
#define LIFETIME_MAX (10 * MINUTE)
#define CLUSTERS_MAX 1000
#define POOLS_MAX 1000
#define WAITING_MAX 10000
#define HANDLES_MAX 2000
#define HANDLE_NAMES_MAX 8
#define PRIORITY_REPORT 1
/* An older handle takes a reservation only by its id. */
#define HANDLE_YOUNG HOUR

/* protobuf-c gives each map of amounts a type of its own. */
#define READ_SIZE(entries, entry_count, arena, size)                                               \
    do {                                                                                           \
        struct work_amount *items = arena_array((arena), (entry_count), sizeof *items);            \
        for (size_t at = 0; at < (entry_count); at++) {                                            \
            items[at] = (struct work_amount){(entries)[at]->key, (entries)[at]->value};            \
        }                                                                                          \
        (size) = (struct work_size){items, (entry_count)};                                         \
    } while (0)

static bool check_count(const char *field, size_t count, size_t most, struct error *error)
{
    return count <= most || FAIL(error, "%s has more than %zu entries", field, most);
}

static bool check_size(const char *field, struct work_size size, struct error *error)
{
    for (size_t i = 0; i < size.count; i++) {
        if (!(size.items[i].amount >= 0 && size.items[i].amount <= WORK_AMOUNT_MAX)) {
            return FAIL(error, "%s.%.64s is not an amount", field, size.items[i].resource);
        }
    }
    return check_count(field, size.count, CAPACITY_RESOURCES_MAX, error);
}

static bool read_clusters(struct report *report, struct error *error)
{
    for (size_t i = 0; i < report->message->n_clusters; i++) {
        const Scoring__V1__ClusterCommitment *cluster = report->message->clusters[i];
        struct promise *promise = arena_alloc(&report->arena, sizeof *promise);
        *promise = (struct promise){.count = 1, .is_firm = true};
        READ_SIZE(cluster->committed, cluster->n_committed, &report->arena, promise->size);
        if (!check_size("committed", promise->size, error)) {
            return FAIL_WRAP(error, "clusters[%zu]", i);
        }
        for (size_t j = 0; j < promise->size.count; j++) {
            const struct work_amount *item = &promise->size.items[j];
            uint64_t key[2] = {promise->serial, hash_bytes(&item->amount, sizeof item->amount)};
            promise->serial = hash_keyed(key, item->resource, strlen(item->resource));
        }
        map_put(&report->committed, slice_of(cluster->name), promise);
    }
    return true;
}

static bool read_pools(struct report *report, struct error *error)
{
    size_t waiting = 0;
    for (size_t i = 0; i < report->message->n_pools; i++) {
        const Scoring__V1__ReportedPool *given = report->message->pools[i];
        struct report_pool *pool = arena_alloc(&report->arena, sizeof *pool);
        READ_SIZE(given->claim, given->n_claim, &report->arena, pool->claim);
        if (!check_size("claim", pool->claim, error)) {
            return FAIL_WRAP(error, "pools[%zu]", i);
        }
        struct cluster_count *counts =
            arena_array(&report->arena, given->n_waiting, sizeof *counts);
        for (size_t j = 0; j < given->n_waiting; j++) {
            counts[j] = (struct cluster_count){given->waiting[j]->name, given->waiting[j]->count};
            struct report_waiting *first = arena_alloc(&report->arena, sizeof *first);
            *first = (struct report_waiting){.pool = pool, .count = counts[j].count};
            first->next = map_put(&report->waiting, slice_of(counts[j].cluster), first);
            if (first->next != NULL && first->next->pool == pool) {
                return FAIL(error, "pools[%zu]: waiting[%zu] has the name of an earlier one", i, j);
            }
        }
        pool->waiting = (struct cluster_counts){counts, given->n_waiting};
        waiting += given->n_waiting;
        if (map_put(&report->pools, slice_of(given->name), pool) != NULL) {
            return FAIL(error, "pools[%zu] has the name of an earlier one", i);
        }
    }
    return check_count("waiting, in all pools,", waiting, WAITING_MAX, error);
}

static bool check_handles(const Scoring__V1__ReportRequest *message, struct error *error)
{
    for (size_t i = 0; i < message->n_handles; i++) {
        const Scoring__V1__ReportedHandle *handle = message->handles[i];
        if (!check_count("clusters", handle->n_clusters, HANDLE_NAMES_MAX, error) ||
            !check_count("claim", handle->n_claim, CAPACITY_RESOURCES_MAX, error)) {
            return FAIL_WRAP(error, "handles[%zu]", i);
        }
    }
    return check_count("handles", message->n_handles, HANDLES_MAX, error);
}

bool report_read(struct report *report, const Scoring__V1__ReportRequest *message,
                 struct error *error)
{
    report->message = message;
    report->lifetime = LIFETIME_DEFAULT;
    if (message->lifetime[0] != '\0' &&
        !units_parse_duration(message->lifetime, &report->lifetime, error)) {
        return FAIL_WRAP(error, "lifetime");
    }
    if (report->lifetime > LIFETIME_MAX) {
        return FAIL(error, "lifetime must be at most %s", units_format_duration(LIFETIME_MAX).text);
    }
    if (strlen(message->reporter) > CANDIDATE_NAME_MAX) {
        return FAIL(error, "reporter is longer than %d bytes", CANDIDATE_NAME_MAX);
    }
    return check_count("clusters", message->n_clusters, CLUSTERS_MAX, error) &&
           check_count("pools", message->n_pools, POOLS_MAX, error) &&
           check_handles(message, error) && read_clusters(report, error) &&
           read_pools(report, error);
}

bool report_of_record(struct report *report, const struct record *record, struct error *error)
{
    AUTO_ARENA struct arena scratch = {0};
    const char *text = json_text(record_value(record, &scratch), "report");
    const Scoring__V1__ReportRequest *message =
        stored_message_read(&scoring__v1__report_request__descriptor, text, &report->arena, error);
    return message != NULL && report_read(report, message, error);
}

void report_free(struct report *report)
{
    map_free(&report->committed, NULL);
    map_free(&report->pools, NULL);
    map_free(&report->waiting, NULL);
    arena_free(&report->arena);
}

static bool is_young(const Scoring__V1__ReportedHandle *handle, nanos now)
{
    return handle->created_at != NULL &&
           handle->created_at->seconds > (now - HANDLE_YOUNG) / SECOND;
}

/* Of the handles it keeps only what the next report is compared with. */
struct record *report_record_new(const struct report *report, const char *key, nanos written,
                                 nanos now)
{
    AUTO_ARENA struct arena arena = {0};
    Scoring__V1__ReportRequest kept = *report->message;
    kept.handles = arena_array(&arena, kept.n_handles, sizeof(void *));
    kept.n_handles = 0;
    for (size_t i = 0; i < report->message->n_handles; i++) {
        if (is_young(report->message->handles[i], now)) {
            Scoring__V1__ReportedHandle *handle =
                proto_new(&scoring__v1__reported_handle__descriptor, &arena);
            handle->name = report->message->handles[i]->name;
            kept.handles[kept.n_handles++] = handle;
        }
    }
    cJSON *value = cJSON_CreateObject();
    cJSON_AddStringToObject(value, "report", stored_message_write(&kept.base, &arena));
    nanos ends = now - now % MILLISECOND + report->lifetime;
    return record_new((struct record_head){KIND_REPORT, key, written, ends, PRIORITY_REPORT},
                      value);
}

struct matching {
    const struct report *report;
    const struct reservation *const *reservations;
    enum handle_state *states;
    struct map by_id;  /* each handle, under every request_id that would name it */
    struct map judged; /* by name, the handles that can take no further reservation */
};

static void take(struct matching *matching, size_t index, Scoring__V1__ReportedHandle *handle)
{
    matching->states[index] = handle->bound ? HANDLE_BOUND : HANDLE_WAITING;
    map_put(&matching->judged, slice_of(handle->name), handle);
}

/* A handle with several subjects numbers them, as in x5r6t-1. */
static Scoring__V1__ReportedHandle *find_by_id(const struct map *by_id, struct slice id)
{
    struct slice stem = id;
    while (stem.len > 0 && isdigit((unsigned char)stem.data[stem.len - 1])) {
        stem.len--;
    }
    Scoring__V1__ReportedHandle *handle = id.len > 0 ? map_get(by_id, id) : NULL;
    if (handle == NULL && stem.len > 1 && stem.len < id.len && stem.data[stem.len - 1] == '-') {
        return map_get(by_id, (struct slice){stem.data, stem.len - 1});
    }
    return handle;
}

/* A pool's handle is its pool's refill. Another is a seat, or work of its size that came first. */
static bool could_be(const struct reservation *work, const Scoring__V1__ReportedHandle *handle,
                     struct work_size claim)
{
    struct name_list clusters = {(const char *const *)handle->clusters, handle->n_clusters};
    if (work->request != NULL || !name_list_has(clusters, reservation_cluster(work))) {
        return false;
    }
    if (work->pool != NULL || (work->booking != NULL && handle->pool[0] == '\0')) {
        return text_equal(work->pool, handle->pool);
    }
    bool is_same = work->placed_at / SECOND <= handle->created_at->seconds;
    for (size_t i = 0; i < work->size.count; i++) {
        is_same &=
            work->size.items[i].amount == work_size_amount(claim, work->size.items[i].resource);
    }
    return is_same;
}

static void take_likeliest(struct matching *matching, Scoring__V1__ReportedHandle *handle,
                           struct arena *arena)
{
    const struct report_pool *pool = map_get(&matching->report->pools, slice_of(handle->pool));
    struct work_size claim;
    READ_SIZE(handle->claim, handle->n_claim, arena, claim);
    for (size_t i = 0; matching->reservations[i] != NULL; i++) {
        if (matching->states[i] == HANDLE_UNKNOWN &&
            could_be(matching->reservations[i], handle, pool != NULL ? pool->claim : claim)) {
            take(matching, i, handle);
            return;
        }
    }
}

enum handle_state *report_match(const struct report *report, const struct report *last,
                                const struct reservation *const *reservations, nanos now,
                                struct arena *arena)
{
    const Scoring__V1__ReportRequest *message = report->message;
    size_t count = 0;
    while (reservations[count] != NULL) {
        count++;
    }
    struct matching matching = {report, reservations,
                                .states = arena_array(arena, count, sizeof *matching.states)};
    for (size_t i = 0; last != NULL && i < last->message->n_handles; i++) {
        map_put(&matching.judged, slice_of(last->message->handles[i]->name), &matching);
    }
    for (size_t i = 0; i < message->n_handles; i++) {
        Scoring__V1__ReportedHandle *handle = message->handles[i];
        struct slice guid = slice_of(handle->name);
        map_put(&matching.by_id, guid, handle);
        slice_skip(&guid, "guid-");
        map_put(&matching.by_id, guid, handle);
    }
    for (size_t i = 0; i < count; i++) {
        const struct reservation *work = reservations[i];
        Scoring__V1__ReportedHandle *handle =
            find_by_id(&matching.by_id, slice_of(work->request_id));
        matching.states[i] = work->handle;
        if (handle != NULL && work->request == NULL) {
            take(&matching, i, handle);
        }
    }
    for (size_t i = message->n_handles; i-- > 0;) {
        Scoring__V1__ReportedHandle *handle = message->handles[i];
        if (is_young(handle, now) && map_get(&matching.judged, slice_of(handle->name)) == NULL) {
            take_likeliest(&matching, handle, arena);
        }
    }
    map_free(&matching.by_id, NULL);
    map_free(&matching.judged, NULL);
    return matching.states;
}
