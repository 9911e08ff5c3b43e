#include "fleet/known_clusters.h"

#include "base/mem.h"
#include "base/text.h"
#include "fleet/ranking_records.h"
#include "io/timer.h"

#define EXPIRY_CHECK_INTERVAL MINUTE

struct known_clusters {
    struct sync *sync;
    struct fleet *fleet;
    struct timer *timer;
    struct buf published; /* the names that the fleet has, each with its NUL */
};

void known_clusters_update(struct known_clusters *known)
{
    nanos now = clock_wall();
    AUTO_FREE struct record **sorted = records_sorted(sync_records(known->sync), now);
    const char *names[KNOWN_CLUSTERS_MAX];
    size_t count = 0;
    for (size_t i = 0; record_is_live(sorted[i], now) && count < KNOWN_CLUSTERS_MAX; i++) {
        const struct record_head *head = &sorted[i]->head;
        if (strcmp(head->kind, KIND_CLUSTER) == 0 && head->key[0] != '\0' &&
            strlen(head->key) <= CANDIDATE_NAME_MAX) {
            names[count++] = head->key;
        }
    }
    mem_sort(names, count, sizeof *names, text_compare_pointers);
    struct buf joined = {0};
    for (size_t i = 0; i < count; i++) {
        buf_add(&joined, names[i], strlen(names[i]) + 1);
    }
    if (!slice_equal(buf_slice(&joined), buf_slice(&known->published))) {
        fleet_set_known(known->fleet, names, count);
    }
    buf_free(&known->published);
    known->published = joined;
}

void known_clusters_learn(struct known_clusters *known, const struct answer *answer)
{
    const struct records *records = sync_records(known->sync);
    const struct ranking_rows *ranked = &answer->original.ranked;
    nanos now = answer->fetched_wall;
    bool has_new = false;
    for (size_t i = 0; i < ranked->count; i++) {
        const char *name = ranked->items[i].name;
        struct record *record = cluster_record_new(records, name, now);
        if (record != NULL) {
            has_new |= !record_is_live(records_get(records, KIND_CLUSTER, name), now);
            sync_put(known->sync, record);
        }
    }
    if (has_new) {
        known_clusters_update(known);
    }
}

static void on_timer(void *context)
{
    known_clusters_update(context);
}

struct known_clusters *known_clusters_new(uv_loop_t *loop, struct sync *sync, struct fleet *fleet)
{
    struct known_clusters *known = mem_alloc(sizeof *known);
    *known = (struct known_clusters){sync, fleet, .timer = timer_new(loop, on_timer, known)};
    timer_repeat(known->timer, EXPIRY_CHECK_INTERVAL);
    return known;
}

void known_clusters_free(struct known_clusters *known)
{
    if (known != NULL) {
        timer_free(known->timer);
        buf_free(&known->published);
        free(known);
    }
}
