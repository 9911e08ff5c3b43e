#include "policy/upkeep.h"

#include <math.h>

#include "base/mem.h"
#include "model/lab.h"
#include "model/lists.h"

/* Claims within this time may be one class, so they are no sign yet of everyday use. */
#define CLASS_TIME HOUR

struct upkeep {
    const struct load_model *model;
    const struct pass *pass;
    size_t *spans;   /* for each pool, how many clusters have a handle of it, bound or not */
    double *surplus; /* for each cluster, how many more labs it has than it would with no scores */
    double labs;     /* all that count towards the usual number */
};

/* With no scores, a pool's labs would be spread evenly over its clusters. Returns their number. */
static size_t add_surplus(struct upkeep *upkeep, const struct pass_pool *pool, bool *is_used)
{
    const struct load_model *model = upkeep->model;
    nanos wall = upkeep->pass->wall;
    size_t span = 0;
    double labs = 0;
    for (const struct decision *item = pool->decisions; item < pool->decisions + pool->count;
         item++) {
        const struct handle *handle = item->handle;
        struct clusters names = decision_clusters(item);
        bool is_lab =
            handle->bound && (handle->state == LAB_RUNNING || lab_is_awaited(handle, wall));
        for (size_t i = 0; i < names.count; i++) {
            const struct cluster_load *cluster = load_model_find(model, names.items[i]);
            if (cluster != NULL) {
                size_t at = (size_t)(cluster - model->clusters);
                span += is_used[at] ? 0 : 1;
                is_used[at] = true;
                upkeep->surplus[at] += is_lab ? 1 : 0;
                /* The newest are left out, so that a class does not raise its own allowance. */
                labs += is_lab && lab_has_run_for(handle, LAB_SHOW_TIME, wall) ? 1 : 0;
            }
        }
    }
    for (size_t at = 0; at < model->ranking->count; at++) {
        upkeep->surplus[at] -= is_used[at] ? labs / (double)span : 0;
        is_used[at] = false;
    }
    upkeep->labs += labs;
    return span;
}

struct upkeep *upkeep_new(const struct pass *pass, const struct load_model *model,
                          struct arena *arena)
{
    struct upkeep *upkeep = arena_alloc(arena, sizeof *upkeep);
    *upkeep = (struct upkeep){
        .model = model,
        .pass = pass,
        .spans = arena_array(arena, pass->pools.count, sizeof *upkeep->spans),
        .surplus = arena_array(arena, model->ranking->count, sizeof *upkeep->surplus),
    };
    bool *is_used = arena_array(arena, model->ranking->count, sizeof *is_used);
    for (size_t i = 0; i < pass->pools.count; i++) {
        if (pass->pools.items[i].pool != NULL) {
            upkeep->spans[i] = add_surplus(upkeep, &pass->pools.items[i], is_used);
        }
    }
    return upkeep;
}

static int compare_ages(const void *a, const void *b)
{
    return handle_compare_ages((*(struct decision *const *)a)->handle,
                               (*(struct decision *const *)b)->handle);
}

/* Each new handle gets the number after the next older one's, however many writes have landed. */
static void number_handles(const struct pass_pool *pool)
{
    AUTO_FREE struct decision **by_age = mem_array(pool->count, sizeof *by_age);
    for (size_t i = 0; i < pool->count; i++) {
        by_age[i] = &pool->decisions[i];
    }
    mem_sort(by_age, pool->count, sizeof *by_age, compare_ages);
    int64_t last = 0;
    for (size_t i = 0; i < pool->count; i++) {
        struct decision *decision = by_age[i];
        if (decision->record.serial == 0 && decision->forecast != NULL) {
            decision->record.serial = last + 1;
        }
        last = MAX(last, decision->record.serial);
    }
}

/*
 * How many claims have passed over the pool's oldest handle. Handles expire in order of age, so
 * each later serial number that no longer waits stands for one, even after its lab has gone.
 */
static int64_t count_overtakes(const struct pass_pool *pool, nanos wall)
{
    int64_t oldest = INT64_MAX;
    int64_t newest = 0;
    for (size_t i = 0; i < pool->count; i++) {
        const struct decision *decision = &pool->decisions[i];
        newest = MAX(newest, decision->record.serial);
        oldest = decision->forecast != NULL ? MIN(oldest, decision->record.serial) : oldest;
    }
    int64_t overtakes = newest - oldest;
    for (size_t i = 0; i < pool->count; i++) {
        const struct handle *handle = pool->decisions[i].handle;
        bool is_everyday = handle->bound && !lab_is_awaited(handle, wall) &&
                           wall - handle->started_at >= CLASS_TIME;
        overtakes -= pool->decisions[i].record.serial > oldest && !is_everyday ? 1 : 0;
    }
    return overtakes;
}

/* A pool's handles on one cluster. */
struct queue {
    struct member *first;
    struct member *youngest; /* of those that are ready; or NULL */
    size_t ready;
    double next; /* the load after one claim */
    double full; /* and after all */
};

/* Takes the queue that starts at `*members`. */
static struct queue take_queue(struct member **members, const struct member *end)
{
    struct queue queue = {.first = *members};
    const struct load_forecast *forecast = queue.first->forecast;
    for (; *members < end && (*members)->forecast->cluster == forecast->cluster; ++*members) {
        struct member *member = *members;
        if (member->is_ready && member->handle->healthy == CONDITION_TRUE) {
            queue.ready++;
            if (queue.youngest == NULL ||
                handle_compare_ages(member->handle, queue.youngest->handle) > 0) {
                queue.youngest = member;
            }
        }
    }
    queue.next = load_after(forecast->cluster, forecast->claim, 1);
    queue.full = load_after(forecast->cluster, forecast->claim, (size_t)(*members - queue.first));
    return queue;
}

/* `even` is an even share of the pool's `size`. */
static bool can_take(const struct upkeep *upkeep, const struct queue *queue, double size,
                     double even, double slack)
{
    const struct load_model *model = upkeep->model;
    if (member_is_past_limit(queue->first, 1, model->tolerance)) {
        return false;
    }
    double surplus = upkeep->surplus[queue->first->forecast->cluster - model->clusters];
    double excess = (double)queue->ready - even;
    /* With more than its share of handles it may run more labs too, as it would with no scores.
     * With less, there must be room for the lab, to the nearest whole one. */
    double allowed = excess * fmin(1, upkeep->labs / size) - (excess > 0 ? 0 : 0.5);
    if (surplus + (size - even) < 0)
        return false;
    return queue->next <= model->fullest + (slack > 0 ? 0 : -model->tolerance) ||
           surplus <= allowed;
}

/* The ready handle that Poolboy would bind next, as the scores stand; or NULL. */
static const struct member *find_leader(const struct member *members, size_t count)
{
    const struct member *leader = NULL;
    for (const struct member *member = members; member < members + count; member++) {
        if (member->is_ready && member->held.present &&
            (leader == NULL || member->held.value > leader->held.value)) {
            leader = member;
        }
    }
    return leader;
}

static void promote(const struct upkeep *upkeep, struct member *members, size_t count, size_t span)
{
    const struct member *leader = find_leader(members, count);
    struct queue emptiest = {.next = INFINITY};
    struct member *chosen = NULL;
    double highest = -INFINITY;
    for (struct member *rest = members; rest < members + count;) {
        struct queue queue = take_queue(&rest, members + count);
        if (queue.ready == 0) {
            continue;
        }
        emptiest = queue.next < emptiest.next ? queue : emptiest;
        /* The leader keeps its place within the tolerance, which saves writes. */
        double slack = queue.first == leader ? upkeep->model->tolerance : 0;
        if (queue.full + slack > highest &&
            can_take(upkeep, &queue, (double)count, (double)count / (double)span, slack)) {
            highest = queue.full + slack;
            /* The oldest stay, as the sign that the pool is in use. */
            chosen = queue.first == leader ? queue.first : queue.youngest;
        }
    }
    if (chosen != NULL && chosen->forecast->cluster != emptiest.first->forecast->cluster &&
        highest > emptiest.full) {
        chosen->forecast->is_promoted = true;
    }
}

void upkeep_pool(struct upkeep *upkeep, struct member *members, size_t count)
{
    const struct pass_pool *pool = members->pool;
    size_t span = upkeep->spans[pool - upkeep->pass->pools.items];
    bool has_newcomer = false;
    for (size_t i = 0; i < count; i++) {
        has_newcomer |= members[i].handle->record.serial == 0;
    }
    if (has_newcomer) {
        number_handles(pool);
    }
    /* With no scores, each of its clusters would have had about one of that many claims. */
    if (count_overtakes(pool, upkeep->pass->wall) >= (int64_t)span) {
        promote(upkeep, members, count, span);
    }
}
