/* What follows from a decision: its writes, its retries, the set to follow, and the metrics. */
#include "base/mem.h"
#include "base/number.h"
#include "base/text.h"
#include "engine/ranker.h"
#include "engine/state.h"

/* Follows the whole fleet's set. No pool has this key, and making it due starts a pass. */
#define FLEET_KEY "*"

static struct number_text score_text(struct score score)
{
    return score.present ? number_format(score.value) : (struct number_text){"none"};
}

void apply_note_change(struct engine *engine, const char *key, struct score from, struct score to,
                       const char *cluster)
{
    engine->totals.changed++;
    LOG_AT(engine->options.change_level,
           engine->options.settings.dry_run ? "would change a score" : "changed a score",
           LOG_TEXT("handle", key), LOG_TEXT("from", score_text(from).text),
           LOG_TEXT("to", score_text(to).text), LOG_TEXT("cluster", cluster), {0});
}

static void plan_next_look(struct engine *engine, const char *key, const struct decision *decision)
{
    if (!decision->retry || decision->handle->subjects.count == 0) {
        queue_forget(&engine->next_looks, key);
    } else if (engine->subjects != NULL && !queue_holds(&engine->next_looks, key) &&
               store_handle(&engine->store, key) != NULL) {
        queue_retry(&engine->next_looks, key, clock_now());
    }
}

/* False if the decision came too late, and must be made again. */
static bool apply_decision(struct engine *engine, const struct decision *decision)
{
    struct object_key key = store_handle_key(decision->handle);
    plan_next_look(engine, key.text, decision);
    if (!engine->options.settings.dry_run) {
        return queue_holds(&engine->write_retries, key.text) ||
               queue_holds(&engine->contested, key.text) || writer_submit(engine->writer, decision);
    }
    if (decision->action == ACTION_PATCH) {
        apply_note_change(engine, key.text, decision->handle->score, decision->score,
                          decision->row != NULL ? decision->row->name : NULL);
    }
    return true;
}

void apply_unranked(struct engine *engine, const char *pool_key, const struct slot *slot)
{
    queue_forget(&engine->due, pool_key);
    if (engine->follower != NULL && !text_equal(pool_key, FLEET_KEY)) {
        follower_follow(engine->follower, pool_key, (struct clusters){0}, 0);
    }
    if (slot == NULL) {
        return;
    }
    AUTO_ARENA struct arena arena = {0};
    MAP_EACH (handle, &slot->handles) {
        struct decision decision =
            engine->options.job == JOB_UNDO
                ? decide_undo(handle.value)
                : decide_start(handle.value, NULL, &engine->store.fleet->subjects, &arena);
        /* It was made from the store just now, so it cannot be late. */
        apply_decision(engine, &decision);
    }
}

static bool is_scored(const struct decision *decision)
{
    return decision->reason == REASON_RANKED || decision->reason == REASON_SMALL_CHANGE;
}

/* Returns whether the pool has only now begun to fail. */
static bool apply_pool(struct engine *engine, const struct pass_pool *pool, const char *key,
                       struct slot *slot, nanos now)
{
    size_t scored = 0;
    for (size_t i = 0; i < pool->count; i++) {
        const struct decision *decision = &pool->decisions[i];
        scored += is_scored(decision);
        if (decision->row != NULL &&
            (is_scored(decision) || decision->reason == REASON_WITHDRAWN)) {
            stats_cluster_ranked(&engine->stats, decision->row->name);
        }
        if (!apply_decision(engine, decision)) {
            slot->again = true;
            slot->resync |= slot->catching_up;
        }
    }
    if (slot->again) {
        engine_make_due(engine, key, GATHER_DELAY);
    }
    slot->in_round = slot->again = false;

    bool was_failing = slot->failing;
    slot->failing = pool->failure != NULL;
    if (!slot->failing) {
        engine->stats
            .reconciles[pool->clusters.count > 0 ? RECONCILE_SUCCESS : RECONCILE_SKIPPED]++;
        slot->scored = scored;
        queue_forget(&engine->due, key);
        return false;
    }
    engine->stats.reconciles[RECONCILE_ERROR]++;
    slot->resync |= slot->catching_up;
    if (engine->options.job == JOB_RUN) {
        queue_retry(&engine->due, key, now);
    }
    return !was_failing;
}

static void follow(struct engine *engine, const char *key, struct clusters clusters,
                   const struct ranker *ranker)
{
    if (engine->follower != NULL) {
        follower_follow(engine->follower, key, clusters, ranker_digest(ranker, clusters));
    }
}

static void follow_fleet(struct engine *engine, const struct pass *pass,
                         const struct ranker *ranker)
{
    struct map seen = {0};
    struct {
        const char **items;
        size_t count, capacity;
    } names = {0};
    for (size_t i = 0; i < pass->pools.count; i++) {
        struct clusters clusters = pass->pools.items[i].clusters;
        for (size_t j = 0; j < clusters.count; j++) {
            if (map_put(&seen, slice_of(clusters.items[j]), &seen) == NULL) {
                *ARRAY_PUSH(&names) = clusters.items[j];
            }
        }
    }
    mem_sort(names.items, names.count, sizeof *names.items, text_compare_pointers);
    follow(engine, FLEET_KEY, (struct clusters){names.items, names.count}, ranker);
    free(names.items);
    map_free(&seen, NULL);
}

void apply_pass(struct engine *engine, const struct pass *pass, const struct ranker *ranker)
{
    const struct pass_pool *example = NULL;
    size_t failed = 0;
    nanos now = clock_now();
    for (size_t i = 0; i < pass->pools.count; i++) {
        const struct pass_pool *pool = &pass->pools.items[i];
        struct object_key key = object_key(pool->pool->namespace, pool->pool->name);
        struct slot *slot = store_slot(&engine->store, key.text);
        if (slot == NULL || slot->pool == NULL) {
            if (slot != NULL) {
                slot->in_round = slot->again = false;
            }
            engine_make_due(engine, key.text, GATHER_DELAY);
            continue;
        }
        if (apply_pool(engine, pool, key.text, slot, now)) {
            example = pool;
            failed++;
        }
        if (pass->settings.scope == SCOPE_POOL) {
            follow(engine, key.text, pool->clusters, ranker);
        }
    }
    if (pass->settings.scope == SCOPE_FLEET) {
        follow_fleet(engine, pass, ranker);
    }
    if (example != NULL) {
        ranker_log_failure(ranker, example, failed);
    }
    engine->totals.failed_pools += failed;
    engine_schedule(engine);
}
