#include "ranking/candidate_set.h"

#include "base/mem.h"
#include "base/text.h"

int candidate_compare(const struct candidate *a, const struct candidate *b)
{
    int order = text_compare(a->name, b->name);
    if (order == 0) {
        order = text_compare(a->handle_name, b->handle_name);
    }
    if (order == 0) {
        order = text_compare(a->handle_namespace, b->handle_namespace);
    }
    return order;
}

static int compare_items(const void *a, const void *b)
{
    return candidate_compare(a, b);
}

static bool check_candidate(const struct candidate *candidate, size_t index, struct error *error)
{
    if (slice_of(candidate->name).len == 0) {
        return FAIL(error, "candidates[%zu] has no name", index);
    }
    static const char *const fields[] = {"name", "handle_name", "handle_namespace"};
    const char *texts[] = {candidate->name, candidate->handle_name, candidate->handle_namespace};
    for (size_t i = 0; i < ARRAY_LEN(texts); i++) {
        if (slice_of(texts[i]).len > CANDIDATE_NAME_MAX) {
            return FAIL(error, "candidates[%zu].%s is longer than %d bytes", index, fields[i],
                        CANDIDATE_NAME_MAX);
        }
    }
    return true;
}

static void add_field(struct buf *key, const char *text)
{
    buf_add_text(key, text);
    buf_add_char(key, '\0');
}

bool candidate_set_key(struct candidates candidates, struct buf *key, struct error *error)
{
    if (candidates.count == 0) {
        return FAIL(error, "no candidates: name at least one cluster");
    }
    if (candidates.count > CANDIDATES_MAX) {
        return FAIL(error, "%zu candidates: the limit is %d", candidates.count, CANDIDATES_MAX);
    }
    for (size_t i = 0; i < candidates.count; i++) {
        if (!check_candidate(&candidates.items[i], i, error)) {
            return false;
        }
    }
    mem_sort(candidates.items, candidates.count, sizeof *candidates.items, compare_items);
    for (size_t i = 0; i < candidates.count; i++) {
        const struct candidate *candidate = &candidates.items[i];
        if (i == 0 || candidate_compare(candidate - 1, candidate) != 0) {
            add_field(key, candidate->name);
            add_field(key, candidate->handle_name);
            add_field(key, candidate->handle_namespace);
        }
    }
    return true;
}

static const char *next_optional(struct slice *rest)
{
    struct slice text = slice_split(rest, '\0');
    return text.len > 0 ? text.data : NULL;
}

bool candidate_set_next(struct slice *rest, struct candidate *candidate)
{
    if (rest->len == 0) {
        return false;
    }
    candidate->name = slice_split(rest, '\0').data;
    candidate->handle_name = next_optional(rest);
    candidate->handle_namespace = next_optional(rest);
    return true;
}

struct candidates candidate_set_list(struct slice key, struct arena *arena)
{
    struct candidates list = {0};
    struct candidate candidate;
    size_t count = 0;
    for (struct slice rest = key; candidate_set_next(&rest, &candidate);) {
        count++;
    }
    list.items = arena_array(arena, count, sizeof *list.items);
    while (candidate_set_next(&key, &candidate)) {
        list.items[list.count++] = candidate;
    }
    return list;
}

bool candidate_set_has(struct slice key, const char *cluster)
{
    for (struct candidate candidate; candidate_set_next(&key, &candidate);) {
        if (strcmp(candidate.name, cluster) == 0) {
            return true;
        }
    }
    return false;
}

bool candidate_set_is_key(struct slice bytes)
{
    if (bytes.len == 0 || bytes.data[bytes.len - 1] != '\0') {
        return false;
    }
    size_t fields = 0;
    for (struct slice rest = bytes; rest.len > 0; fields++) {
        if (fields == (size_t)3 * CANDIDATES_MAX || !text_is_valid(slice_split(&rest, '\0'))) {
            return false;
        }
    }
    AUTO_ARENA struct arena arena = {0};
    AUTO_BUF struct buf key = {0};
    struct error error;
    return candidate_set_key(candidate_set_list(bytes, &arena), &key, &error) &&
           slice_equal(buf_slice(&key), bytes);
}
