#include "engine/sets.h"

#include "base/hash.h"

void sets_key(struct buf *key, struct clusters clusters)
{
    for (size_t i = 0; i < clusters.count; i++) {
        buf_add(key, clusters.items[i], strlen(clusters.items[i]) + 1);
    }
}

struct scoring_set sets_request(struct clusters clusters, struct arena *arena)
{
    struct scoring_candidate *candidates = arena_array(arena, clusters.count, sizeof *candidates);
    for (size_t i = 0; i < clusters.count; i++) {
        candidates[i].name = clusters.items[i];
    }
    return (struct scoring_set){candidates, clusters.count};
}

static const char *copy_optional(const char *text, struct arena *arena)
{
    return text[0] != '\0' ? arena_text(arena, text) : NULL;
}

static struct ranking_rows copy_rows(const struct scoring_row *const *rows, size_t count,
                                     struct arena *arena)
{
    struct ranking_row *copies = arena_array(arena, count, sizeof *copies);
    for (size_t i = 0; i < count; i++) {
        copies[i] = (struct ranking_row){
            .name = arena_text(arena, rows[i]->name),
            .has_score = rows[i]->has_score,
            .score = rows[i]->score,
            .eligible = rows[i]->eligible,
            .reason = copy_optional(rows[i]->ineligibility_reason, arena),
        };
    }
    return (struct ranking_rows){copies, count};
}

struct ranking *sets_ranking(const struct scoring_ranking *answer, struct arena *arena)
{
    struct ranking *ranking = arena_alloc(arena, sizeof *ranking);
    ranking->ranked = copy_rows(answer->ranked, answer->ranked_count, arena);
    ranking->excluded = copy_rows(answer->excluded, answer->excluded_count, arena);
    ranking->strategy = copy_optional(answer->strategy, arena);
    ranking->generated_at = copy_optional(answer->generated_at, arena);
    return ranking;
}

uint64_t sets_digest(const struct scoring_ranking *answer)
{
    /* A sum, since the order of equal scores means nothing. */
    uint64_t sum = 0;
    for (size_t i = 0; i < answer->ranked_count; i++) {
        const struct scoring_row *row = answer->ranked[i];
        uint64_t pair[] = {hash_bytes(row->name, strlen(row->name)),
                           hash_bytes(&row->score, sizeof row->score)};
        sum += hash_bytes(pair, sizeof pair);
    }
    for (size_t i = 0; i < answer->excluded_count; i++) {
        sum += hash_bytes(answer->excluded[i]->name, strlen(answer->excluded[i]->name));
    }
    return sum | 1U;
}
