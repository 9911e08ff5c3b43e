#include "policy/pass.h"

#include "base/mem.h"
#include "policy/decide.h"
#include "ranking/candidate.h"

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
        .resync = pass->resync,
    };
}

size_t pass_handle_count(const struct pass *pass)
{
    size_t count = 0;
    for (size_t i = 0; i < pass->pools.count; i++) {
        count += pass->pools.items[i].count;
    }
    return count;
}

static struct set_answer ask(struct pass *pass, struct set_ranking *set, struct clusters clusters)
{
    static const struct ranking empty;
    struct set_answer answer = clusters.count > 0 ? pass->rank(pass->context, clusters)
                                                  : (struct set_answer){.ranking = &empty};
    set->is_pending |= answer.is_pending;
    if (answer.ranking == NULL) {
        set->failure = "the proxy gave no ranking";
        answer.ranking = &empty;
    }
    return answer;
}

/* Adds to `excluded` what the parts of a large set exclude, and returns the other clusters. */
static struct clusters sift(struct pass *pass, struct set_ranking *set,
                            struct ranking_rows *excluded)
{
    struct clusters all = set->clusters;
    const char **rest = arena_array(&pass->arena, all.count, sizeof *rest);
    size_t count = 0;
    for (size_t start = 0; start < all.count; start += CANDIDATES_MAX) {
        struct clusters part = {all.items + start, MIN(all.count - start, CANDIDATES_MAX)};
        struct ranking_index index = ranking_index_of(ask(pass, set, part).ranking, &pass->arena);
        for (size_t i = 0; i < part.count; i++) {
            const struct indexed_row *entry = ranking_index_find(&index, part.items[i]);
            if (entry != NULL && entry->excluded) {
                excluded->items[excluded->count++] = *entry->row;
            } else {
                rest[count++] = part.items[i];
            }
        }
    }
    return (struct clusters){rest, count};
}

static struct set_answer ask_in_parts(struct pass *pass, struct set_ranking *set)
{
    struct ranking *whole = arena_alloc(&pass->arena, sizeof *whole);
    struct ranking_rows *excluded = &whole->excluded;
    excluded->items = arena_array(&pass->arena, set->clusters.count, sizeof *excluded->items);
    struct clusters rest = sift(pass, set, excluded);
    if (set->failure == NULL && rest.count > CANDIDATES_MAX) {
        set->failure = "more clusters are eligible than one ranking can hold";
    }
    struct set_answer answer = ask(pass, set, set->failure == NULL ? rest : (struct clusters){0});
    whole->ranked = answer.ranking->ranked;
    for (size_t i = 0; i < MIN(answer.ranking->excluded.count, rest.count); i++) {
        excluded->items[excluded->count++] = answer.ranking->excluded.items[i];
    }
    answer.ranking = whole;
    return answer;
}

struct set_ranking pass_rank(struct pass *pass, struct clusters set)
{
    struct set_ranking result = {.clusters = set};
    struct set_answer answer =
        set.count <= CANDIDATES_MAX ? ask(pass, &result, set) : ask_in_parts(pass, &result);
    struct ranking_index *index = arena_alloc(&pass->arena, sizeof *index);
    *index = ranking_index_of(answer.ranking, &pass->arena);
    index->overrides_fleet = answer.overrides_fleet;
    result.index = result.failure == NULL ? index : NULL;
    return result;
}

struct clusters pass_clusters(struct pass *pass)
{
    /* Pools mostly repeat a few clusters, which a table drops faster than a sort would. */
    struct map seen = {0};
    for (size_t i = 0; i < pass->pools.count; i++) {
        struct clusters clusters = pass->pools.items[i].clusters;
        for (size_t j = 0; j < clusters.count; j++) {
            map_put(&seen, slice_of(clusters.items[j]), (void *)clusters.items[j]);
        }
    }
    return clusters_take(&seen, &pass->arena);
}

void pass_free(struct pass *pass)
{
    free(pass->pools.items);
    arena_free(&pass->arena);
    *pass = (struct pass){0};
}
