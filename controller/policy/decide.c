#include "policy/decide.h"

#include <math.h>

#include "model/record.h"

static struct decision untouched(const struct handle *handle, enum reason reason)
{
    return (struct decision){
        .handle = handle,
        .action = ACTION_SKIP,
        .reason = reason,
        .score = handle->score,
        .record = handle->record,
        .placements = handle->cached,
    };
}

/* Why we never write to this handle, or `otherwise`. */
static enum reason reason_to_leave(const struct handle *handle, enum reason otherwise)
{
    if (handle->bound) {
        return REASON_BOUND;
    }
    if (handle->deleting) {
        return REASON_DELETING;
    }
    return handle->record.state == RECORD_LATER ? REASON_LATER_RECORD : otherwise;
}

struct decision decide_start(const struct handle *handle, const struct pool *pool,
                             const struct map *subjects, struct arena *arena)
{
    enum reason reason = REASON_NO_ANSWER;
    if (handle_is_ignored(handle, pool)) {
        reason = REASON_IGNORED;
    } else if (pool == NULL) {
        reason = REASON_NO_POOL;
    } else if (handle_is_unhealthy(handle, pool)) {
        reason = REASON_UNHEALTHY;
    }
    struct decision decision = untouched(handle, reason_to_leave(handle, reason));
    if (handle->bound && !handle->deleting) {
        decision.bound_on = location_of_bound(handle, subjects, arena);
        decision.retry = decision.bound_on.count == 0 && handle->ready != CONDITION_TRUE &&
                         location_need(handle, pool) != SUBJECTS_UNUSED;
    }
    if (!decide_needs_ranking(&decision)) {
        return decision;
    }

    const struct location *location = &decision.location;
    decision.location = location_find(handle, subjects, arena);
    if (location->unreadable) {
        decision.reason = REASON_UNREADABLE_SUBJECT;
    } else if (location->clusters.count == 0) {
        decision.reason = location->incomplete ? REASON_NO_SUBJECT : REASON_NO_CLUSTER;
    }
    /* Until a handle is ready its subjects may gain sandboxes, and it gets no event for that. */
    bool may_move = location->source == SOURCE_NONE || location->source == SOURCE_SUBJECTS ||
                    (location->source == SOURCE_STATUS && handle->record.source == SOURCE_SUBJECTS);
    decision.retry = location->unreadable || location->incomplete ||
                     (may_move && handle->ready != CONDITION_TRUE);
    return decision;
}

/* Brings status.placements, and the record's account of it, up to date. */
static void cache_location(struct decision *decision)
{
    const struct location *location = &decision->location;
    struct record *record = &decision->record;
    record->subjects = decision->handle->subjects;
    if (location->source == SOURCE_STATUS) {
        record->source = record->source != SOURCE_NONE ? record->source : SOURCE_STATUS;
    } else if (location->source == SOURCE_NONE || location->incomplete) {
        /* Caching a part would hide the rest for good. */
        decision->placements = (struct placements){0};
        record->source = SOURCE_NONE;
    } else {
        decision->placements = location->placements;
        record->source = location->source;
    }
}

static void give(struct decision *decision, struct score score, enum reason reason)
{
    decision->action = score_equal(score, decision->handle->score) ? ACTION_KEEP : ACTION_PATCH;
    decision->reason = reason;
    decision->score = score;
    decision->record = record_announce(decision->handle, decision->record, score);
    cache_location(decision);
}

/* Whether we put it last for a drain, with no sign that the scheduler knows its cluster. */
static bool was_only_drained(const struct handle *handle)
{
    return handle->record.clusters.count == 0 && record_is_current(handle) &&
           (!handle->record.score.present || handle->record.score.value == CLOSED_SCORE);
}

/* For a cluster that the ranking excludes and the proxy does not know, such as a tenant's. */
static void decide_excluded(const struct policy_settings *settings, const struct pool *pool,
                            struct decision *decision)
{
    const struct handle *handle = decision->handle;
    if (handle->record.clusters.count > 0 && record_is_current(handle) &&
        score_equal(handle->score, score_of(CLOSED_SCORE))) {
        give(decision, handle->score, REASON_WITHDRAWN);
    } else if (settings->excluded == EXCLUDED_ZERO) {
        give(decision, score_of(0), REASON_EXCLUDED_ZERO);
    } else if (was_only_drained(handle)) {
        give(decision, handle->record.original, REASON_UNDONE);
    } else if (handle->record.clusters.count == 0) {
        decision->reason = REASON_NEVER_SCORED;
    } else if (settings->excluded == EXCLUDED_KEEP) {
        decision->action = ACTION_KEEP;
        decision->reason = REASON_EXCLUDED_KEPT;
    } else if (!record_is_current(handle)) {
        decision->action = ACTION_KEEP;
        decision->reason = REASON_FOREIGN_SCORE;
    } else {
        give(decision, settings->pool_bias ? pool->score : (struct score){0}, REASON_WITHDRAWN);
    }
}

/* Whether an outage leaves some handle with no score, so that it ties with one that lost its own.
 */
static bool outage_leaves_a_zero(const struct pass_pool *pool)
{
    bool leaves = false;
    for (size_t i = 0; !pool->ranking.is_pending && !leaves && i < pool->count; i++) {
        const struct decision *other = &pool->decisions[i];
        leaves = decide_needs_ranking(other) && other->score.value <= 0;
    }
    return leaves;
}

/*
 * Those of the handle's clusters that are surely no tenant's. The record keeps them, since a proxy
 * that restarts may forget a cluster in maintenance.
 */
static struct clusters known_clusters(struct pass *pass, const struct decision *decision)
{
    struct clusters all = decision->location.clusters;
    const char **names = arena_array(&pass->arena, all.count, sizeof *names);
    size_t count = 0;
    for (size_t i = 0; i < all.count; i++) {
        const struct cluster_view *cluster = fleet_view_find(&pass->fleet, all.items[i]);
        if ((cluster != NULL && !cluster->is_drained) ||
            clusters_find(decision->handle->record.clusters, all.items[i]) != NULL) {
            names[count++] = all.items[i];
        }
    }
    return (struct clusters){names, count};
}

static void decide_closed(struct pass *pass, bool zero_is_too_high, struct decision *decision)
{
    enum policy_excluded excluded = pass->settings.excluded;
    struct score held = decision->handle->score;
    if (excluded == EXCLUDED_KEEP) {
        decision->action = ACTION_KEEP;
        decision->reason = REASON_EXCLUDED_KEPT;
        return;
    }
    if (zero_is_too_high || score_equal(held, score_of(CLOSED_SCORE))) {
        give(decision, score_of(CLOSED_SCORE), REASON_CLOSED);
    } else if (excluded == EXCLUDED_ZERO) {
        give(decision, score_of(0), REASON_EXCLUDED_ZERO);
    } else if (held.present || decision->record.state == RECORD_PRESENT) {
        give(decision, (struct score){0}, REASON_CLOSED);
    } else {
        return;
    }
    decision->record.clusters = known_clusters(pass, decision);
}

/* The row of the handle's first cluster that the proxy knows and that takes no work; or NULL. */
static const struct ranking_row *find_closed(struct pass *pass, const struct ranking_index *ranking,
                                             struct clusters clusters)
{
    for (size_t i = 0; i < clusters.count; i++) {
        const struct cluster_view *known = fleet_view_find(&pass->fleet, clusters.items[i]);
        if (known == NULL) {
            continue;
        }
        const struct indexed_row *entry =
            ranking != NULL ? ranking_index_find(ranking, known->name) : NULL;
        bool is_reopened =
            entry != NULL && !entry->excluded && ranking->overrides_fleet && !known->is_drained;
        if (known->is_closed && !is_reopened) {
            struct ranking_row *row = arena_alloc(&pass->arena, sizeof *row);
            *row = (struct ranking_row){.name = known->name, .reason = known->reason};
            return row;
        }
        if (entry != NULL && entry->excluded) {
            return entry->row;
        }
    }
    return NULL;
}

static void find_standing(struct pass *pass, const struct pass_pool *pool,
                          struct decision *decision)
{
    struct clusters clusters = decision->location.clusters;
    const char **names = arena_array(&pass->arena, clusters.count, sizeof *names);
    const struct ranking_row *lowest = NULL;
    const struct ranking_row *excluded = NULL;
    bool lost_one = false;
    size_t count = 0;
    for (size_t i = 0; i < clusters.count; i++) {
        const struct indexed_row *entry =
            ranking_index_find(pool->ranking.index, clusters.items[i]);
        if (entry == NULL) {
            decision->reason = REASON_LEFT_OUT;
            return;
        }
        if (!entry->excluded) {
            names[count++] = clusters.items[i];
            lowest = lowest == NULL || entry->row->score < lowest->score ? entry->row : lowest;
        } else if (!lost_one) {
            excluded = entry->row;
            lost_one = clusters_find(decision->handle->record.clusters, clusters.items[i]) != NULL;
        }
    }
    if (lowest == NULL || lost_one) {
        decision->row = excluded;
        decide_excluded(&pass->settings, pool->pool, decision);
    } else {
        decision->row = lowest;
        decision->reason = REASON_RANKED;
        decision->record.clusters = (struct clusters){names, count};
    }
}

void decide_standings(struct pass *pass, const struct pass_pool *pool)
{
    for (size_t i = 0; i < pool->count; i++) {
        struct decision *decision = &pool->decisions[i];
        if (!decide_needs_ranking(decision)) {
            continue;
        }
        decision->row = find_closed(pass, pool->ranking.index, decision->location.clusters);
        if (decision->row != NULL) {
            decision->reason = REASON_CLOSED;
        } else if (pool->ranking.index != NULL) {
            find_standing(pass, pool, decision);
        }
    }
}

static void decide_ranked(struct decision *decision)
{
    if (isfinite(decision->score.value)) {
        give(decision, decision->score, decision->reason);
    } else {
        decision->reason = REASON_LEFT_OUT;
        decision->score = decision->handle->score;
        decision->record.clusters = decision->handle->record.clusters;
    }
}

void decide_finish(struct pass *pass, const struct pass_pool *pool, bool reaches_zero)
{
    bool zero_is_too_high = reaches_zero || pass->settings.pool_bias;
    bool has_unscored = outage_leaves_a_zero(pool);
    for (size_t i = 0; i < pool->count; i++) {
        struct decision *decision = &pool->decisions[i];
        if (decision_is_ranked(decision)) {
            decide_ranked(decision);
        } else if (decision->reason == REASON_CLOSED) {
            bool is_drained = fleet_view_is_drained(&pass->fleet, decision->row->name);
            decide_closed(pass, zero_is_too_high || (is_drained && has_unscored), decision);
        }
        if (pool->ranking.index != NULL && decision->location.stale &&
            !decision->location.unreadable && decision->reason != REASON_LEFT_OUT) {
            cache_location(decision);
        }
        decision->write_status = !record_equal(&decision->record, &decision->handle->record) ||
                                 !placements_equal(decision->placements, decision->handle->cached);
    }
}

struct decision decide_undo(const struct handle *handle)
{
    bool is_ours = handle->record.state == RECORD_PRESENT;
    enum reason reason = reason_to_leave(handle, is_ours ? REASON_UNDONE : REASON_NOTHING_TO_UNDO);
    struct decision decision = untouched(handle, reason);
    if (reason != REASON_UNDONE) {
        return decision;
    }
    if (record_is_current(handle)) {
        decision.score = handle->record.original;
    } else {
        decision.reason = REASON_FOREIGN_SCORE;
    }
    decision.action = score_equal(decision.score, handle->score) ? ACTION_KEEP : ACTION_PATCH;
    decision.write_status = true;
    decision.record = (struct record){0};
    if (handle->record.source == SOURCE_PROVISION_DATA ||
        handle->record.source == SOURCE_SUBJECTS) {
        decision.placements = (struct placements){0};
    }
    return decision;
}
