#include "engine/report_message.h"

#include "base/mem.h"
#include "ranking/proto_json.h"

/* The proxy's limits. */
#define CLUSTERS_MAX 1000
#define POOLS_MAX 1000
#define WAITING_MAX 10000
#define HANDLES_MAX 2000
#define HANDLE_CLUSTERS_MAX 8
/* An older handle has outlived any reservation that it was placed under. */
#define HANDLE_AGE_MAX (24 * HOUR)

/* protobuf-c gives each map of amounts a type of its own. */
#define PUT_SIZE(message, field, type, size, arena)                                                \
    do {                                                                                           \
        (message)->n_##field = MIN((size).count, CAPACITY_RESOURCES_MAX);                          \
        (message)->field = arena_array((arena), (size).count, sizeof(void *));                     \
        for (size_t at = 0; at < (size).count; at++) {                                             \
            (message)->field[at] = proto_new(&scoring__v1__##type##_entry__descriptor, (arena));   \
            (message)->field[at]->key = proto_text((size).items[at].resource);                     \
            (message)->field[at]->value = (size).items[at].amount;                                 \
        }                                                                                          \
    } while (0)

static Scoring__V1__ClusterCommitment *cluster_of(const struct commitment *commitment,
                                                  struct arena *arena)
{
    Scoring__V1__ClusterCommitment *cluster =
        proto_new(&scoring__v1__cluster_commitment__descriptor, arena);
    cluster->name = proto_text(commitment->cluster);
    PUT_SIZE(cluster, committed, cluster_commitment__committed, commitment->size, arena);
    return cluster;
}

/*
 * Handles wait on clusters that the fleet lacks too. The proxy asks its scheduler about those, and
 * so notices when one that it never saw ranked is back.
 */
static Scoring__V1__ReportedPool *pool_of(const struct pool_outlook *source, struct arena *arena)
{
    Scoring__V1__ReportedPool *pool = proto_new(&scoring__v1__reported_pool__descriptor, arena);
    pool->name = proto_text(source->pool->key);
    PUT_SIZE(pool, claim, reported_pool__claim, source->claim, arena);
    pool->n_waiting = source->count;
    pool->waiting = arena_array(arena, source->count, sizeof(void *));
    for (size_t i = 0; i < source->count; i++) {
        pool->waiting[i] = proto_new(&scoring__v1__cluster_count__descriptor, arena);
        pool->waiting[i]->name = proto_text(source->holdings[i].cluster);
        pool->waiting[i]->count = (uint32_t)source->holdings[i].count;
    }
    return pool;
}

static void add_pools(Scoring__V1__ReportRequest *report, const struct outlook *outlook,
                      struct arena *arena)
{
    report->pools = arena_array(arena, outlook->pool_count, sizeof(void *));
    size_t room = WAITING_MAX;
    for (size_t i = 0; i < outlook->pool_count && report->n_pools < POOLS_MAX; i++) {
        if (outlook->pools[i].count <= room) {
            room -= outlook->pools[i].count;
            report->pools[report->n_pools++] = pool_of(&outlook->pools[i], arena);
        }
    }
}

static Scoring__V1__ReportedHandle *handle_of(const struct counted_handle *counted,
                                              struct arena *arena)
{
    Scoring__V1__ReportedHandle *handle =
        proto_new(&scoring__v1__reported_handle__descriptor, arena);
    handle->name = proto_text(counted->handle->name);
    handle->n_clusters = MIN(counted->clusters.count, HANDLE_CLUSTERS_MAX);
    handle->clusters = arena_array(arena, handle->n_clusters, sizeof(char *));
    for (size_t i = 0; i < handle->n_clusters; i++) {
        handle->clusters[i] = proto_text(counted->clusters.items[i]);
    }
    handle->pool = proto_text(counted->pool != NULL ? counted->pool->key : "");
    handle->bound = counted->handle->bound;
    handle->created_at = proto_timestamp(counted->handle->created, arena);
    if (counted->pool == NULL) {
        PUT_SIZE(handle, claim, reported_handle__claim, counted->claim, arena);
    }
    return handle;
}

static int newest_first(const void *a, const void *b)
{
    return handle_compare_ages((*(const struct counted_handle *const *)b)->handle,
                               (*(const struct counted_handle *const *)a)->handle);
}

static void add_handles(Scoring__V1__ReportRequest *report, const struct outlook *outlook,
                        struct arena *arena)
{
    AUTO_FREE const struct counted_handle **young = mem_array(outlook->handle_count, sizeof *young);
    size_t count = 0;
    for (size_t i = 0; i < outlook->handle_count; i++) {
        if (outlook->wall - outlook->handles[i].handle->created < HANDLE_AGE_MAX) {
            young[count++] = &outlook->handles[i];
        }
    }
    mem_sort(young, count, sizeof *young, newest_first);
    report->n_handles = MIN(count, HANDLES_MAX);
    report->handles = arena_array(arena, report->n_handles, sizeof(void *));
    for (size_t i = 0; i < report->n_handles; i++) {
        report->handles[i] = handle_of(young[i], arena);
    }
}

Scoring__V1__ReportRequest *report_message_of(const struct outlook *outlook, bool *is_cut,
                                              struct arena *arena)
{
    Scoring__V1__ReportRequest *report = proto_new(&scoring__v1__report_request__descriptor, arena);
    report->n_clusters = MIN(outlook->commitment_count, CLUSTERS_MAX);
    report->clusters = arena_array(arena, report->n_clusters, sizeof(void *));
    for (size_t i = 0; i < report->n_clusters; i++) {
        report->clusters[i] = cluster_of(&outlook->commitments[i], arena);
    }
    add_pools(report, outlook, arena);
    add_handles(report, outlook, arena);
    *is_cut =
        report->n_clusters < outlook->commitment_count || report->n_pools < outlook->pool_count;
    return report;
}
