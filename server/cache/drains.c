#include "cache/drains.h"

#include "base/field.h"
#include "base/hash.h"
#include "base/mem.h"
#include "ranking/candidate_set.h"

struct drains *drains_new(void)
{
    struct drains *drains = mem_alloc(sizeof *drains);
    atomic_init(&drains->references, 1);
    return drains;
}

struct drains *drains_hold(struct drains *drains)
{
    drains->references++;
    return drains;
}

void drains_release(struct drains *drains)
{
    if (drains != NULL && --drains->references == 0) {
        map_free(&drains->clusters, free);
        free(drains);
    }
}

void drains_add(struct drains *drains, const char *cluster, const char *reason)
{
    char *text =
        slice_of(reason).len > 0 ? mem_format(DRAIN_REASON ": %s", reason) : mem_text(DRAIN_REASON);
    free(map_put(&drains->clusters, slice_of(cluster), text));
}

static bool read_document(const cJSON *document, struct drains *drains, struct error *error)
{
    const cJSON *names = NULL;
    if (!field_known(document, FIELDS("drain"), error) ||
        !field_list(document, "drain", &names, error)) {
        return false;
    }
    JSON_EACH (item, names) {
        struct slice name = slice_of(field_scalar(item));
        if (name.len == 0 || name.len > CANDIDATE_NAME_MAX) {
            return FIELD_FAIL(error, item, "drain must list cluster names, of 1 to %d bytes",
                              CANDIDATE_NAME_MAX);
        }
        if (strpbrk(name.data, " \t\n,") != NULL) {
            return FIELD_FAIL(error, item,
                              "\"%.60s\" is not one name: write a list, as in [east, west]",
                              name.data);
        }
        drains_add(drains, name.data, NULL);
    }
    return true;
}

struct drains *drains_parse(struct slice text, struct error *error)
{
    AUTO_JSON cJSON *documents = yaml_parse_all(text, error);
    if (documents == NULL) {
        return NULL;
    }
    struct drains *drains = drains_new();
    JSON_EACH (document, documents) {
        if (!read_document(document, drains, error)) {
            drains_release(drains);
            return NULL;
        }
    }
    return drains;
}

/* NULL unless the cluster is drained. */
static const char *reason_for(const struct drains *drains, const char *cluster)
{
    return map_get(&drains->clusters, slice_of(cluster));
}

uint64_t drains_digest(const struct drains *drains, struct slice key)
{
    if (map_count(&drains->clusters) == 0) {
        return 0;
    }
    AUTO_BUF struct buf found = {0};
    for (struct candidate candidate; candidate_set_next(&key, &candidate);) {
        const char *reason = reason_for(drains, candidate.name);
        if (reason != NULL) {
            buf_printf(&found, "%s%c%s%c", candidate.name, '\0', reason, '\0');
        }
    }
    return found.len > 0 ? hash_bytes(found.data, found.len) | 1 : 0;
}

static void exclude(struct ranking_rows *excluded, struct ranking_row row, const char *reason)
{
    row.eligible = false;
    row.has_score = true;
    row.score = 0;
    row.reason = reason;
    excluded->items[excluded->count++] = row;
}

/* A drained cluster that the scheduler left out gets a row, or its handles would keep a score. */
static void exclude_unlisted(const struct drains *drains, struct candidates candidates,
                             struct ranking_rows *excluded)
{
    struct map listed = {0};
    for (size_t i = 0; i < excluded->count; i++) {
        map_put(&listed, slice_of(excluded->items[i].name), excluded);
    }
    for (size_t i = 0; i < candidates.count; i++) {
        const struct candidate *candidate = &candidates.items[i];
        const char *reason = reason_for(drains, candidate->name);
        if (reason != NULL && map_get(&listed, slice_of(candidate->name)) == NULL) {
            struct ranking_row row = {.name = candidate->name,
                                      .handle_name = candidate->handle_name,
                                      .handle_namespace = candidate->handle_namespace};
            exclude(excluded, row, reason);
        }
    }
    map_free(&listed, NULL);
}

struct ranking drains_apply(const struct drains *drains, struct slice key,
                            const struct ranking *ranking, struct arena *arena)
{
    struct candidates candidates = candidate_set_list(key, arena);
    size_t most = ranking->ranked.count + ranking->excluded.count + candidates.count;
    struct ranking result = *ranking;
    result.ranked = (struct ranking_rows){
        .items = arena_array(arena, ranking->ranked.count, sizeof(struct ranking_row))};
    result.excluded.items = arena_array(arena, most, sizeof(struct ranking_row));
    for (size_t i = 0; i < ranking->excluded.count; i++) {
        result.excluded.items[i] = ranking->excluded.items[i];
    }
    for (size_t i = 0; i < ranking->ranked.count; i++) {
        const struct ranking_row *row = &ranking->ranked.items[i];
        const char *reason = reason_for(drains, row->name);
        if (reason != NULL) {
            exclude(&result.excluded, *row, reason);
        } else {
            result.ranked.items[result.ranked.count++] = *row;
        }
    }
    exclude_unlisted(drains, candidates, &result.excluded);
    return result;
}
