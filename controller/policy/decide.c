#include "policy/decide.h"

#include <math.h>

#include "policy/lists.h"
#include "policy/record.h"
#include "policy/spread.h"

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
    if (!decide_needs_ranking(&decision)) {
        return decision;
    }

    const struct location *location = &decision.location;
    decision.location = placement_find(handle, subjects, arena);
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
    decision->record = record_announce(decision->handle, score);
    cache_location(decision);
}

static void decide_excluded(const struct policy_settings *settings, const struct pool *pool,
                            struct decision *decision)
{
    const struct handle *handle = decision->handle;
    if (settings->excluded == EXCLUDED_ZERO) {
        give(decision, score_of(0), REASON_EXCLUDED_ZERO);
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

enum standing {
    STANDING_LEFT_OUT,
    STANDING_EXCLUDED,
    STANDING_RANKED,
};

/* Sets the decision's row, and gives the handle's ranked clusters in `ranked`. */
static enum standing find_standing(const struct ranking_index *answer, struct decision *decision,
                                   struct clusters *ranked, struct arena *arena)
{
    struct clusters clusters = decision->location.clusters;
    const char **names = arena_array(arena, clusters.count, sizeof *names);
    const struct ranking_row *lowest = NULL;
    const struct ranking_row *excluded = NULL;
    bool lost_one = false;
    size_t count = 0;
    for (size_t i = 0; i < clusters.count; i++) {
        const struct indexed_row *entry = ranking_index_find(answer, clusters.items[i]);
        if (entry == NULL) {
            return STANDING_LEFT_OUT;
        }
        if (!entry->excluded) {
            names[count++] = clusters.items[i];
            lowest = lowest == NULL || entry->row->score < lowest->score ? entry->row : lowest;
        } else if (!lost_one) {
            excluded = entry->row;
            lost_one = clusters_have(decision->handle->record.clusters, clusters.items[i]);
        }
    }
    *ranked = (struct clusters){names, count};
    bool is_excluded = lowest == NULL || lost_one;
    decision->row = is_excluded ? excluded : lowest;
    return is_excluded ? STANDING_EXCLUDED : STANDING_RANKED;
}

static void decide_ranked(const struct target *target)
{
    struct decision *decision = target->decision;
    struct score score = score_of(target->score);
    if (!isfinite(target->score)) {
        decision->reason = REASON_LEFT_OUT;
        return;
    }
    if (target->waits && !score_equal(score, decision->handle->score)) {
        give(decision, decision->handle->score, REASON_SMALL_CHANGE);
    } else {
        give(decision, score, REASON_RANKED);
    }
    decision->record.clusters = target->clusters;
    decision->record.step = target->step;
}

void decide_pool(const struct policy_settings *settings, bool resync, const struct pool *pool,
                 const struct ranking_index *answer, struct decision *decisions, size_t count,
                 struct arena *arena)
{
    if (answer == NULL || pool == NULL) {
        return;
    }
    struct target *targets = arena_array(arena, count, sizeof *targets);
    size_t target_count = 0;
    for (struct decision *decision = decisions; decision < decisions + count; decision++) {
        if (!decide_needs_ranking(decision)) {
            continue;
        }
        struct clusters ranked = {0};
        switch (find_standing(answer, decision, &ranked, arena)) {
        case STANDING_LEFT_OUT:
            decision->reason = REASON_LEFT_OUT;
            break;
        case STANDING_EXCLUDED:
            decide_excluded(settings, pool, decision);
            break;
        case STANDING_RANKED:
            targets[target_count++] = (struct target){.decision = decision, .clusters = ranked};
            break;
        }
    }
    spread_targets(settings, resync, pool, targets, target_count);
    for (size_t i = 0; i < target_count; i++) {
        decide_ranked(&targets[i]);
    }
    for (struct decision *decision = decisions; decision < decisions + count; decision++) {
        if (decision->location.stale && !decision->location.unreadable &&
            decision->reason != REASON_LEFT_OUT) {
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

const char *action_name(enum action action)
{
    static const char *const names[] = {
        [ACTION_SKIP] = "skip",
        [ACTION_KEEP] = "keep",
        [ACTION_PATCH] = "patch",
    };
    return names[action];
}

const char *reason_text(enum reason reason)
{
    static const char *const texts[] = {
        [REASON_BOUND] = "bound",
        [REASON_DELETING] = "being deleted",
        [REASON_UNHEALTHY] = "unhealthy",
        [REASON_IGNORED] = "Poolboy is told to ignore it",
        [REASON_NO_POOL] = "in no known pool",
        [REASON_LATER_RECORD] = "scored by a later release",
        [REASON_NO_CLUSTER] = "no cluster",
        [REASON_NO_SUBJECT] = "no subject yet",
        [REASON_UNREADABLE_SUBJECT] = "its subject could not be read",
        [REASON_NO_ANSWER] = "no ranking",
        [REASON_LEFT_OUT] = "the ranking leaves its cluster out",
        [REASON_RANKED] = "ranked",
        [REASON_SMALL_CHANGE] = "a small move waits for the resync",
        [REASON_NEVER_SCORED] = "excluded, and never scored",
        [REASON_WITHDRAWN] = "excluded: score withdrawn",
        [REASON_EXCLUDED_KEPT] = "excluded: score kept",
        [REASON_EXCLUDED_ZERO] = "excluded: scored 0",
        [REASON_FOREIGN_SCORE] = "someone else set its score",
        [REASON_UNDONE] = "score put back",
        [REASON_NOTHING_TO_UNDO] = "never scored",
    };
    return texts[reason];
}
