#include "api/merge.h"

#include "base/mem.h"
#include "ranking/candidate_set.h"
#include "ranking/ranking_proto.h"

struct merge_row {
    struct candidate candidate;
    size_t position; /* among the ranked rows, and then the excluded */
};

struct positions {
    size_t *items;
    size_t count, capacity;
};

bool merge_add(struct merge *merge, struct slice key, struct error *error)
{
    for (struct candidate candidate; candidate_set_next(&key, &candidate);) {
        struct slice member = {candidate.name, (size_t)(key.data - candidate.name)};
        if (map_put(&merge->members, member, merge) == NULL) {
            buf_add_slice(&merge->candidates, member);
        }
    }
    if (map_count(&merge->members) > CANDIDATES_MAX) {
        return FAIL(error, "the merged sets hold more than %d candidates", CANDIDATES_MAX);
    }
    return true;
}

bool merge_key(struct merge *merge, struct buf *key, struct error *error)
{
    return candidate_set_key(candidate_set_list(buf_slice(&merge->candidates), &merge->arena), key,
                             error);
}

static const struct ranking_row *row_at(const struct ranking *ranking, size_t position)
{
    return position < ranking->ranked.count
               ? &ranking->ranked.items[position]
               : &ranking->excluded.items[position - ranking->ranked.count];
}

static int compare_rows(const void *a, const void *b)
{
    return candidate_compare(&((const struct merge_row *)a)->candidate,
                             &((const struct merge_row *)b)->candidate);
}

static void index_rows(struct merge *merge, const struct ranking *ranking)
{
    merge->row_count = ranking->ranked.count + ranking->excluded.count;
    merge->rows = arena_array(&merge->arena, merge->row_count, sizeof *merge->rows);
    for (size_t i = 0; i < merge->row_count; i++) {
        const struct ranking_row *row = row_at(ranking, i);
        merge->rows[i] =
            (struct merge_row){{row->name, row->handle_name, row->handle_namespace}, i};
    }
    mem_sort(merge->rows, merge->row_count, sizeof *merge->rows, compare_rows);
}

/* Adds the positions of the candidate's rows, and says whether it has any. */
static bool find_rows(const struct merge *merge, const struct candidate *candidate,
                      struct positions *found)
{
    size_t first = 0;
    for (size_t end = merge->row_count; first < end;) {
        size_t middle = first + (end - first) / 2;
        if (candidate_compare(&merge->rows[middle].candidate, candidate) < 0) {
            first = middle + 1;
        } else {
            end = middle;
        }
    }
    size_t at = first;
    while (at < merge->row_count && candidate_compare(&merge->rows[at].candidate, candidate) == 0) {
        *ARRAY_PUSH(found) = merge->rows[at++].position;
    }
    return at > first;
}

static int compare_positions(const void *a, const void *b)
{
    size_t first = *(const size_t *)a;
    size_t second = *(const size_t *)b;
    return (first > second) - (first < second);
}

void merge_write_share(struct merge *merge, const struct ranking *ranking, struct slice key,
                       struct buf *out)
{
    if (merge->rows == NULL) {
        index_rows(merge, ranking);
    }
    struct positions found = {0};
    const char *last_bare = "";
    for (struct candidate candidate; candidate_set_next(&key, &candidate);) {
        /* A scheduler that does not echo the handle fields has rows for the bare name. */
        if (!find_rows(merge, &candidate, &found) && strcmp(last_bare, candidate.name) != 0) {
            last_bare = candidate.name;
            find_rows(merge, &(struct candidate){.name = candidate.name}, &found);
        }
    }
    mem_sort(found.items, found.count, sizeof *found.items, compare_positions);

    AUTO_FREE struct ranking_row *rows = mem_array(found.count + 1, sizeof *rows);
    size_t count = 0;
    size_t ranked = 0;
    for (size_t i = 0; i < found.count; i++) {
        if (i == 0 || found.items[i] != found.items[i - 1]) {
            rows[count++] = *row_at(ranking, found.items[i]);
            ranked += found.items[i] < ranking->ranked.count ? 1 : 0;
        }
    }
    struct ranking share = *ranking;
    share.ranked = (struct ranking_rows){rows, ranked};
    share.excluded = (struct ranking_rows){rows + ranked, count - ranked};
    ranking_proto_write(out, &share);
    free(found.items);
}

void merge_free(struct merge *merge)
{
    map_free(&merge->members, NULL);
    buf_free(&merge->candidates);
    arena_free(&merge->arena);
}
