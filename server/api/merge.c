#include "api/merge.h"

#include "base/mem.h"
#include "ranking/candidate_set.h"
#include "ranking/unpack.h"
#include "ranking/wire.h"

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

static Scoring__V1__ClusterScore *row_at(const Scoring__V1__EvaluateResponse *response,
                                         size_t position)
{
    return position < response->n_ranked ? response->ranked[position]
                                         : response->excluded[position - response->n_ranked];
}

static int compare_rows(const void *a, const void *b)
{
    return candidate_compare(&((const struct merge_row *)a)->candidate,
                             &((const struct merge_row *)b)->candidate);
}

static void index_rows(struct merge *merge, const struct answer *answer)
{
    /* The bytes are our own, so this cannot fail. */
    struct error error;
    const Scoring__V1__EvaluateResponse *response =
        mem_check(unpack_message(&scoring__v1__evaluate_response__descriptor, answer->proto,
                                 SIZE_MAX, &merge->arena, &error));
    merge->response = response;
    merge->row_count = response->n_ranked + response->n_excluded;
    merge->rows = arena_array(&merge->arena, merge->row_count, sizeof *merge->rows);
    for (size_t i = 0; i < merge->row_count; i++) {
        const Scoring__V1__ClusterScore *row = row_at(response, i);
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

void merge_write_share(struct merge *merge, const struct answer *answer, struct slice key,
                       struct buf *out)
{
    if (merge->response == NULL) {
        index_rows(merge, answer);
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

    AUTO_FREE Scoring__V1__ClusterScore **rows = mem_array(found.count + 1, sizeof *rows);
    Scoring__V1__EvaluateResponse share = *merge->response;
    size_t count = 0;
    share.n_ranked = 0;
    for (size_t i = 0; i < found.count; i++) {
        if (i == 0 || found.items[i] != found.items[i - 1]) {
            rows[count++] = row_at(merge->response, found.items[i]);
            share.n_ranked += found.items[i] < merge->response->n_ranked ? 1 : 0;
        }
    }
    share.ranked = rows;
    share.excluded = rows + share.n_ranked;
    share.n_excluded = count - share.n_ranked;
    wire_add_packed(out, &share.base);
    free(found.items);
}

void merge_free(struct merge *merge)
{
    map_free(&merge->members, NULL);
    buf_free(&merge->candidates);
    arena_free(&merge->arena);
}
