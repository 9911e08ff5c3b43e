#include "policy/pass.h"

#include "base/mem.h"
#include "model/lists.h"
#include "policy/balanced.h"
#include "policy/spread.h"
#include "ranking/candidate.h"

/* The ranking of one set, which every pool with that set shares. */
struct set_ranking {
    struct clusters clusters;
    size_t first_question, question_count; /* in the current round */
    struct ranking_rows set_aside;         /* what the parts of a split set excluded */
    struct ranking_index index;
    const char *failure;
};

/* The clusters of the handles that need a ranking. */
static struct clusters wanted_clusters(const struct decision *decisions, size_t count,
                                       struct arena *arena)
{
    size_t total = 0;
    for (size_t i = 0; i < count; i++) {
        total += decisions[i].location.clusters.count;
    }
    const char **names = arena_array(arena, total, sizeof *names);
    size_t next = 0;
    for (size_t i = 0; i < count; i++) {
        for (size_t j = 0; j < decisions[i].location.clusters.count; j++) {
            names[next++] = decisions[i].location.clusters.items[j];
        }
    }
    return clusters_of(names, next);
}

void pass_add_pool(struct pass *pass, const struct pool *pool, const struct handle *const *handles,
                   size_t count, const struct map *subjects)
{
    struct decision *decisions = arena_array(&pass->arena, count, sizeof *decisions);
    for (size_t i = 0; i < count; i++) {
        decisions[i] = decide_start(handles[i], pool, subjects, &pass->arena);
    }
    *ARRAY_PUSH(&pass->pools) = (struct pass_pool){
        .pool = pool,
        .decisions = decisions,
        .count = count,
        .clusters = wanted_clusters(decisions, count, &pass->arena),
    };
}

static struct set_ranking *add_set(struct pass *pass, struct clusters clusters)
{
    struct set_ranking *set = arena_alloc(&pass->arena, sizeof *set);
    set->clusters = clusters;
    set->first_question = pass->questions.count;
    for (size_t start = 0; start < clusters.count; start += CANDIDATES_MAX) {
        size_t count = MIN(clusters.count - start, CANDIDATES_MAX);
        ARRAY_PUSH(&pass->questions)->clusters = (struct clusters){clusters.items + start, count};
        set->question_count++;
    }
    *ARRAY_PUSH(&pass->sets) = set;
    return set;
}

/* The balanced policy asks for a ranking only when the proxy's view of the fleet falls short. */
static bool view_is_enough(const struct pass *pass)
{
    bool is_enough = pass->settings.kind == POLICY_BALANCED;
    for (size_t i = 0; is_enough && i < pass->pools.count; i++) {
        is_enough = fleet_view_covers(&pass->fleet, pass->pools.items[i].clusters);
    }
    return is_enough;
}

static struct clusters all_clusters(struct pass *pass)
{
    /* Pools mostly repeat a few clusters, which a table drops faster than a sort would. */
    struct map seen = {0};
    for (size_t i = 0; i < pass->pools.count; i++) {
        struct clusters clusters = pass->pools.items[i].clusters;
        for (size_t j = 0; j < clusters.count; j++) {
            map_put(&seen, slice_of(clusters.items[j]), (void *)clusters.items[j]);
        }
    }
    const char **names = arena_array(&pass->arena, map_count(&seen), sizeof *names);
    size_t count = 0;
    MAP_EACH (entry, &seen) {
        names[count++] = entry.value;
    }
    map_free(&seen, NULL);
    return clusters_of(names, count);
}

static void ask_as_fleet(struct pass *pass)
{
    struct set_ranking *set =
        add_set(pass, view_is_enough(pass) ? (struct clusters){0} : all_clusters(pass));
    for (size_t i = 0; i < pass->pools.count; i++) {
        pass->pools.items[i].set = set;
    }
}

static int compare_pools_by_set(const void *a, const void *b)
{
    return clusters_compare((*(struct pass_pool *const *)a)->clusters,
                            (*(struct pass_pool *const *)b)->clusters);
}

static void ask_by_pool(struct pass *pass)
{
    size_t count = pass->pools.count;
    struct pass_pool **pools = arena_array(&pass->arena, count, sizeof *pools);
    for (size_t i = 0; i < count; i++) {
        pools[i] = &pass->pools.items[i];
    }
    mem_sort(pools, count, sizeof *pools, compare_pools_by_set);
    for (size_t i = 0; i < count; i++) {
        bool repeats = i > 0 && compare_pools_by_set(&pools[i - 1], &pools[i]) == 0;
        pools[i]->set = repeats ? pools[i - 1]->set : add_set(pass, pools[i]->clusters);
    }
}

/* Learns from the parts of a split set which clusters are left to rank. */
static struct clusters set_aside_excluded(struct set_ranking *set, const struct question *parts,
                                          struct arena *arena)
{
    struct ranking_rows *aside = &set->set_aside;
    aside->items = arena_array(arena, set->clusters.count, sizeof *aside->items);
    const char **names = arena_array(arena, set->clusters.count, sizeof *names);
    size_t count = 0;
    for (const struct question *part = parts; part < parts + set->question_count; part++) {
        struct ranking_index index = ranking_index_of(part->ranking, arena);
        for (size_t i = 0; i < part->clusters.count; i++) {
            const struct indexed_row *entry = ranking_index_find(&index, part->clusters.items[i]);
            if (entry != NULL && entry->excluded) {
                aside->items[aside->count++] = *entry->row;
            } else {
                names[count++] = part->clusters.items[i];
            }
        }
    }
    return (struct clusters){names, count};
}

static void index_ranking(struct set_ranking *set, struct ranking ranking, struct arena *arena)
{
    struct ranking_rows *aside = &set->set_aside;
    if (aside->count > 0) {
        struct ranking_row *rows =
            arena_array(arena, aside->count + ranking.excluded.count, sizeof *rows);
        memcpy(rows, aside->items, aside->count * sizeof *rows);
        for (size_t i = 0; i < ranking.excluded.count; i++) {
            rows[aside->count + i] = ranking.excluded.items[i];
        }
        ranking.excluded = (struct ranking_rows){rows, aside->count + ranking.excluded.count};
    }
    set->index = ranking_index_of(&ranking, arena);
}

/* Returns the clusters that it must ask about next; none once it has an answer or a failure. */
static struct clusters take_rankings(struct set_ranking *set, const struct question *questions,
                                     struct arena *arena)
{
    for (size_t i = 0; i < set->question_count; i++) {
        if (questions[i].ranking == NULL) {
            set->failure = "the proxy gave no ranking";
            return (struct clusters){0};
        }
    }
    if (set->question_count == 1) {
        index_ranking(set, *questions[0].ranking, arena);
        return (struct clusters){0};
    }
    struct clusters rest = set_aside_excluded(set, questions, arena);
    if (rest.count > CANDIDATES_MAX) {
        set->failure = "more clusters are eligible than one ranking can hold";
        return (struct clusters){0};
    }
    if (rest.count == 0) {
        index_ranking(set, (struct ranking){0}, arena);
    }
    return rest;
}

static void ask_again(struct pass *pass)
{
    struct question *answered = pass->questions.items;
    pass->questions.items = NULL;
    pass->questions.count = pass->questions.capacity = 0;
    for (size_t i = 0; i < pass->sets.count; i++) {
        struct set_ranking *set = pass->sets.items[i];
        if (set->question_count == 0) {
            continue;
        }
        struct clusters rest = take_rankings(set, &answered[set->first_question], &pass->arena);
        set->first_question = pass->questions.count;
        set->question_count = rest.count > 0 ? 1 : 0;
        if (rest.count > 0) {
            ARRAY_PUSH(&pass->questions)->clusters = rest;
        }
    }
    free(answered);
}

bool pass_ask(struct pass *pass)
{
    if (pass->round++ > 0) {
        ask_again(pass);
    } else if (policy_needs_every_pool(&pass->settings)) {
        ask_as_fleet(pass);
    } else {
        ask_by_pool(pass);
    }
    return pass->questions.count > 0;
}

/* NULL if the pool's set has no ranking. */
static const struct ranking_index *own_ranking(const struct pass_pool *pool)
{
    return pool->set->failure == NULL ? &pool->set->index : NULL;
}

static struct pool_decisions decisions_of(struct pass *pass, const struct pass_pool *pool,
                                          const struct ranking_index *ranking)
{
    return (struct pool_decisions){
        .settings = &pass->settings,
        .fleet = &pass->fleet,
        .ranking = ranking,
        .is_pending = pass->is_pending,
        .pool = pool->pool,
        .items = pool->decisions,
        .count = pool->count,
        .arena = &pass->arena,
    };
}

static void decide_exact(struct pass *pass, struct pass_pool *pool)
{
    if (pool->pool == NULL) {
        return;
    }
    struct pool_decisions decisions = decisions_of(pass, pool, own_ranking(pool));
    AUTO_FREE struct target *targets = mem_array(pool->count, sizeof *targets);
    size_t count = decide_targets(&decisions, targets);
    spread_targets(&pass->settings, pass->resync, pool->pool, targets, count);
    decide_finish(&decisions, targets, count);
    pool->failure = pool->clusters.count > 0 ? pool->set->failure : NULL;
}

static void decide_balanced(struct pass *pass)
{
    const struct pass_pool *first = pass->pools.items;
    const struct pass_pool *end = first + pass->pools.count;
    struct ranking_index index = fleet_view_ranking(&pass->fleet, own_ranking(first), &pass->arena);
    const struct ranking_index *ranking = index.count > 0 ? &index : own_ranking(first);
    struct load_model *model =
        load_model_new(&pass->settings, &pass->fleet, &index, pass->wall, &pass->arena);
    size_t total = 0;
    for (const struct pass_pool *pool = first; pool < end; pool++) {
        total += pool->count;
        load_model_add_binds(model, pool->pool, pool->decisions, pool->count);
    }
    AUTO_FREE struct target *targets = mem_array(total, sizeof *targets);
    AUTO_FREE size_t *starts = mem_array(pass->pools.count + 1, sizeof *starts);
    for (size_t i = 0; i < pass->pools.count; i++) {
        struct pool_decisions decisions = decisions_of(pass, &first[i], ranking);
        starts[i + 1] = starts[i] + decide_targets(&decisions, targets + starts[i]);
    }
    balanced_targets(&pass->settings, model, targets, starts[pass->pools.count], &pass->arena);
    for (size_t i = 0; i < pass->pools.count; i++) {
        struct pass_pool *pool = &pass->pools.items[i];
        struct pool_decisions decisions = decisions_of(pass, pool, ranking);
        decide_finish(&decisions, targets + starts[i], starts[i + 1] - starts[i]);
        pool->failure = fleet_view_covers(&pass->fleet, pool->clusters) ? NULL : pool->set->failure;
    }
}

void pass_decide(struct pass *pass)
{
    while (pass_ask(pass)) {
        /* Whatever the caller did not ask has no ranking. */
    }
    if (pass->settings.kind == POLICY_BALANCED && pass->pools.count > 0) {
        decide_balanced(pass);
        return;
    }
    for (size_t i = 0; i < pass->pools.count; i++) {
        decide_exact(pass, &pass->pools.items[i]);
    }
}

void pass_free(struct pass *pass)
{
    free(pass->pools.items);
    free(pass->questions.items);
    free(pass->sets.items);
    arena_free(&pass->arena);
    *pass = (struct pass){0};
}
