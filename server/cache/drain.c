#include "cache/drain.h"

#include "base/config.h"
#include "ranking/ranking_json.h"

/* The value of every entry, in maps that are used as sets. */
static char present;

static bool read_document(const cJSON *document, struct drain *drain, struct error *error)
{
    const cJSON *names = NULL;
    if (!config_known(document, FIELDS("drain"), error) ||
        !config_list(document, "drain", &names, error)) {
        return false;
    }
    JSON_EACH (item, names) {
        struct slice name = slice_of(config_scalar(item));
        if (name.len == 0 || name.len > CANDIDATE_NAME_MAX) {
            return CONFIG_FAIL(error, item, "drain must list cluster names, of 1 to %d bytes",
                               CANDIDATE_NAME_MAX);
        }
        if (strpbrk(name.data, " \t\n,") != NULL) {
            return CONFIG_FAIL(error, item,
                               "\"%.60s\" is not one name: write a list, as in [east, west]",
                               name.data);
        }
        map_put(&drain->clusters, name, &present);
    }
    return true;
}

bool drain_parse(struct slice text, struct drain *drain, struct error *error)
{
    AUTO_JSON cJSON *documents = yaml_parse_all(text, error);
    if (documents == NULL) {
        return false;
    }
    JSON_EACH (document, documents) {
        if (!read_document(document, drain, error)) {
            drain_free(drain);
            return false;
        }
    }
    return true;
}

void drain_free(struct drain *drain)
{
    map_free(&drain->clusters, NULL);
}

static bool is_drained(const struct drain *drain, const char *cluster)
{
    return map_get(&drain->clusters, slice_of(cluster)) != NULL;
}

bool drain_touches(const struct drain *drain, struct slice key)
{
    if (map_count(&drain->clusters) == 0) {
        return false;
    }
    for (struct candidate candidate; candidate_set_next(&key, &candidate);) {
        if (is_drained(drain, candidate.name)) {
            return true;
        }
    }
    return false;
}

static void set_member(cJSON *object, const char *key, cJSON *value)
{
    if (!cJSON_ReplaceItemInObjectCaseSensitive(object, key, value)) {
        cJSON_AddItemToObject(object, key, value);
    }
}

static cJSON *list_of(cJSON *answer, const char *key)
{
    if (json_get(answer, key) == NULL) {
        set_member(answer, key, cJSON_CreateArray());
    }
    return cJSON_GetObjectItemCaseSensitive(answer, key);
}

static void exclude(cJSON *row, cJSON *excluded)
{
    set_member(row, "score", cJSON_CreateNumber(0));
    set_member(row, "eligible", cJSON_CreateFalse());
    set_member(row, "ineligibility_reason", cJSON_CreateString(DRAIN_REASON));
    cJSON_AddItemToArray(excluded, row);
}

void drain_apply(const struct drain *drain, struct slice key, cJSON *answer)
{
    cJSON *ranked = list_of(answer, "ranked");
    cJSON *excluded = list_of(answer, "excluded");
    for (cJSON *row = ranked->child, *next = NULL; row != NULL; row = next) {
        next = row->next;
        if (is_drained(drain, json_text(row, "name"))) {
            exclude(cJSON_DetachItemViaPointer(ranked, row), excluded);
        }
    }

    /* A cluster that the scheduler left out would otherwise keep its handles' scores. */
    struct map listed = {0};
    JSON_EACH (row, excluded) {
        map_put(&listed, slice_of(json_text(row, "name")), &present);
    }
    for (struct candidate candidate; candidate_set_next(&key, &candidate);) {
        if (is_drained(drain, candidate.name) &&
            map_get(&listed, slice_of(candidate.name)) == NULL) {
            struct ranking_row row = {.name = candidate.name,
                                      .handle_name = candidate.handle_name,
                                      .handle_namespace = candidate.handle_namespace};
            exclude(ranking_json_row(&row), excluded);
        }
    }
    map_free(&listed, NULL);
}
