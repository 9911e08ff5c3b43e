#include "policy/upkeep.h"

#include <math.h>

#include "base/mem.h"
#include "model/lab.h"

/* Claims within this time may be one class, so they are no sign yet of everyday use. */
#define CLASS_TIME HOUR
/* The margin by which one cluster takes the lead from another. It saves writes. */
#define LEAD_TOLERANCES 3
/* Handles that last longer expire too seldom to keep labs off a cluster. */
#define SHORT_LIFESPAN (25 * HOUR)

struct upkeep {
    const struct load_model *model;
    const struct pass *pass;
    size_t *spans;   /* for each pool, how many clusters have a handle of it, bound or not */
    double *surplus; /* for each cluster, how many more labs it has than it would with no scores */
    double waiting;  /* handles, in all pools */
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
                upkeep->waiting += handle->bound ? 0 : 1;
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
 * each later serial number that no longer waits stands for one, even after its lab has gone. Labs
 * that have not yet run for `age` are left out.
 */
static int64_t count_overtakes(const struct pass_pool *pool, nanos age, nanos wall)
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
        bool is_everyday =
            handle->bound && !lab_is_awaited(handle, wall) && wall - handle->started_at >= age;
        overtakes -= pool->decisions[i].record.serial > oldest && !is_everyday ? 1 : 0;
    }
    return overtakes;
}

/* Such a pool binds even its worst handles before the claims that passed them count as everyday. */
static bool turns_over_fast(const struct member *members, size_t count, nanos wall)
{
    bool does = true;
    for (size_t i = 0; does && i < count; i++) {
        does = members[i].decision->record.serial > (int64_t)count &&
               wall - members[i].handle->created < 2 * CLASS_TIME;
    }
    return does;
}

/* With no scores, each of the pool's clusters would have had about one of `span` claims. */
static bool is_in_use(const struct member *members, size_t count, size_t span, nanos wall)
{
    const struct pass_pool *pool = members->pool;
    int64_t everyday = count_overtakes(pool, CLASS_TIME, wall);
    if (everyday >= (int64_t)span || turns_over_fast(members, count, wall)) {
        return true;
    }
    /* A small, busy pool would hold only its worst handles before its claims were that old. */
    bool is_past_a_burst = false;
    for (size_t i = 0; !is_past_a_burst && i < pool->count; i++) {
        const struct handle *handle = pool->decisions[i].handle;
        is_past_a_burst = handle->bound && lab_has_run_for(handle, CLASS_TIME / 2, wall);
    }
    return is_past_a_burst &&
           count_overtakes(pool, 0, wall) - everyday >= (int64_t)MAX(span, count / 2);
}

/* A pool's handles on one cluster. */
struct queue {
    struct member *first;
    struct member *youngest; /* of those that are ready; or NULL */
    struct member *leader;   /* the one that is promoted already; or NULL */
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
            queue.leader = member->handle->record.is_promoted ? member : queue.leader;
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

/*
 * Whether expiry spares the queue's cluster more labs than a class would make up for, even from a
 * pool that was half way to holding nothing else. Then its handles are better left to expire.
 */
static bool is_spared(const struct queue *queue, double surplus, double size, double even)
{
    const struct handle *handle = queue->youngest->handle;
    return handle->expires != 0 && handle->expires - handle->created <= SHORT_LIFESPAN &&
           surplus + ((double)queue->ready + size) / 2 < even;
}

/*
 * `even` is an even share of the pool's `size`. A queue that does not lead yet needs a margin, so
 * that one lab's start or end does not rewrite every pool.
 */
static bool can_take(const struct upkeep *upkeep, const struct queue *queue, double size,
                     double even)
{
    const struct load_model *model = upkeep->model;
    bool leads = queue->leader != NULL;
    double surplus = upkeep->surplus[queue->first->forecast->cluster - model->clusters];
    if (is_spared(queue, surplus, size, even)) {
        return false;
    }
    /* With more than its share of handles it may run more labs too, as it would with no scores. */
    double excess = (double)queue->ready - even;
    double margin = leads ? 0 : 1 - size / upkeep->waiting;
    bool is_due = surplus <= (excess - margin) * fmin(1, upkeep->labs / size);
    if (member_is_past_limit(queue->first, 1, model->tolerance)) {
        return is_due && excess > 0;
    }
    return is_due ||
           queue->next <= model->fullest - (leads ? 0 : LEAD_TOLERANCES * model->tolerance);
}

static void promote(const struct upkeep *upkeep, struct member *members, size_t count, size_t span)
{
    struct queue emptiest = {.next = INFINITY};
    struct member *chosen = NULL;
    double highest = -INFINITY;
    size_t queues = 0;
    for (struct member *rest = members; rest < members + count;) {
        struct queue queue = take_queue(&rest, members + count);
        if (queue.ready == 0) {
            continue;
        }
        queues++;
        emptiest = queue.next < emptiest.next ? queue : emptiest;
        double full =
            queue.full + (queue.leader != NULL ? LEAD_TOLERANCES * upkeep->model->tolerance : 0);
        if (full > highest &&
            can_take(upkeep, &queue, (double)count, (double)count / (double)span)) {
            highest = full;
            /* The oldest stay, as the sign that the pool is in use. */
            chosen = queue.leader != NULL ? queue.leader : queue.youngest;
        }
    }
    if (chosen != NULL && queues > 1 && highest > emptiest.full) {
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
    if (is_in_use(members, count, span, upkeep->pass->wall)) {
        promote(upkeep, members, count, span);
    }
}
