#include "ranking/ranking_json.h"

#include "base/escape.h"

static bool read_text(const cJSON *object, const char *key, const char **text, struct error *error)
{
    const cJSON *value = json_get(object, key);
    if (value != NULL && !cJSON_IsString(value)) {
        return FAIL(error, "%s is not a string", key);
    }
    *text = value != NULL ? value->valuestring : NULL;
    return true;
}

static bool read_candidate(const cJSON *item, struct candidate *candidate, struct error *error)
{
    if (!cJSON_IsObject(item)) {
        return FAIL(error, "not an object");
    }
    return read_text(item, "name", &candidate->name, error) &&
           read_text(item, "handle_name", &candidate->handle_name, error) &&
           read_text(item, "handle_namespace", &candidate->handle_namespace, error);
}

static bool has_other_fields(const cJSON *candidate)
{
    JSON_EACH (field, candidate) {
        if (strcmp(field->string, "name") != 0 && strcmp(field->string, "handle_name") != 0 &&
            strcmp(field->string, "handle_namespace") != 0) {
            return true;
        }
    }
    return false;
}

bool ranking_json_read_request(struct slice body, struct buf *key, bool *extended,
                               struct error *error)
{
    static const struct json_rules rules = {.max_values = RANKING_REQUEST_VALUES_MAX};
    AUTO_JSON cJSON *tree = json_parse(body, &rules, error);
    if (tree == NULL) {
        return FAIL_WRAP(error, "the body is not valid JSON");
    }
    const cJSON *list = json_get(tree, "candidates");
    if (!cJSON_IsArray(list)) {
        return FAIL(error, "the body must be an object with a list of \"candidates\"");
    }
    *extended = json_count(tree) > 1;

    AUTO_ARENA struct arena arena = {0};
    struct candidates candidates = {
        .items = arena_array(&arena, json_count(list), sizeof *candidates.items)};
    JSON_EACH (item, list) {
        if (!read_candidate(item, &candidates.items[candidates.count], error)) {
            return FAIL_WRAP(error, "candidates[%zu]", candidates.count);
        }
        *extended = *extended || has_other_fields(item);
        candidates.count++;
    }
    return candidate_set_key(candidates, key, error);
}

static void write_field(struct buf *out, const char *prefix, const char *text)
{
    if (text != NULL) {
        buf_add_text(out, prefix);
        escape_json(out, slice_of(text));
    }
}

void ranking_json_write_candidates(struct buf *out, struct slice key)
{
    buf_add_char(out, '[');
    for (struct candidate candidate; candidate_set_next(&key, &candidate);) {
        write_field(out, "{\"name\":", candidate.name);
        write_field(out, ",\"handle_name\":", candidate.handle_name);
        write_field(out, ",\"handle_namespace\":", candidate.handle_namespace);
        buf_add_text(out, key.len > 0 ? "}," : "}");
    }
    buf_add_char(out, ']');
}

cJSON *ranking_json_parse(struct slice body, struct error *error)
{
    static const struct json_rules rules = {.max_values = RANKING_ANSWER_VALUES_MAX,
                                            .keep_number_text = true};
    return json_parse(body, &rules, error);
}

/* Parts are only informative, so one that is not a number is left out rather than refused. */
static void read_parts(const cJSON *scores, struct arena *arena, struct ranking_row *row)
{
    if (!cJSON_IsObject(scores)) {
        return;
    }
    row->parts = arena_array(arena, json_count(scores), sizeof *row->parts);
    JSON_EACH (part, scores) {
        if (cJSON_IsNumber(part)) {
            row->parts[row->part_count++] = (struct ranking_part){part->string, part->valuedouble};
        }
    }
}

static bool read_row(const cJSON *item, bool ranked, struct arena *arena, struct ranking_row *row,
                     struct error *error)
{
    struct candidate candidate = {0};
    if (!read_candidate(item, &candidate, error) ||
        !read_text(item, "ineligibility_reason", &row->reason, error)) {
        return false;
    }
    if (slice_of(candidate.name).len == 0) {
        return FAIL(error, "no name");
    }
    row->name = candidate.name;
    row->handle_name = candidate.handle_name;
    row->handle_namespace = candidate.handle_namespace;

    row->has_score = json_number(item, "score", &row->score);
    if (!row->has_score && (ranked || json_get(item, "score") != NULL)) {
        return FAIL(error, "score is not a number");
    }
    if (json_get(item, "eligible") == NULL) {
        row->eligible = ranked;
    } else if (!json_bool(item, "eligible", &row->eligible)) {
        return FAIL(error, "eligible is not true or false");
    }
    read_parts(json_get(item, "scores"), arena, row);
    return true;
}

static bool read_rows(const cJSON *tree, bool ranked, struct arena *arena,
                      struct ranking_rows *rows, struct error *error)
{
    const char *key = ranked ? "ranked" : "excluded";
    const cJSON *list = json_get(tree, key);
    if (list != NULL && !cJSON_IsArray(list)) {
        return FAIL(error, "%s is not a list", key);
    }
    *rows = (struct ranking_rows){arena_array(arena, json_count(list), sizeof *rows->items), 0};
    JSON_EACH (item, list) {
        if (!read_row(item, ranked, arena, &rows->items[rows->count], error)) {
            return FAIL_WRAP(error, "%s[%zu]", key, rows->count);
        }
        rows->count++;
    }
    return true;
}

bool ranking_json_read(const cJSON *tree, struct arena *arena, struct ranking *ranking,
                       struct error *error)
{
    if (!read_rows(tree, true, arena, &ranking->ranked, error) ||
        !read_rows(tree, false, arena, &ranking->excluded, error) ||
        !read_text(tree, "strategy", &ranking->strategy, error) ||
        !read_text(tree, "generated_at", &ranking->generated_at, error)) {
        return false;
    }
    if (ranking->ranked.count + ranking->excluded.count == 0) {
        return FAIL(error, "it neither ranks nor excludes any cluster");
    }
    return true;
}

static void add_text(cJSON *object, const char *key, const char *text)
{
    if (text != NULL) {
        cJSON_AddStringToObject(object, key, text);
    }
}

cJSON *ranking_json_row(const struct ranking_row *row)
{
    cJSON *item = cJSON_CreateObject();
    add_text(item, "name", row->name);
    add_text(item, "handle_name", row->handle_name);
    add_text(item, "handle_namespace", row->handle_namespace);
    cJSON_AddItemToObject(item, "score",
                          row->has_score ? cJSON_CreateNumber(row->score) : cJSON_CreateNull());
    if (row->part_count > 0) {
        cJSON *parts = cJSON_AddObjectToObject(item, "scores");
        for (size_t i = 0; i < row->part_count; i++) {
            cJSON_AddNumberToObject(parts, row->parts[i].name, row->parts[i].value);
        }
    }
    cJSON_AddBoolToObject(item, "eligible", row->eligible);
    add_text(item, "ineligibility_reason", row->reason);
    return item;
}

static void add_rows(cJSON *tree, const char *key, const struct ranking_rows *rows)
{
    cJSON *list = cJSON_AddArrayToObject(tree, key);
    for (size_t i = 0; i < rows->count; i++) {
        cJSON_AddItemToArray(list, ranking_json_row(&rows->items[i]));
    }
}

void ranking_json_write(struct buf *out, const struct ranking *ranking)
{
    AUTO_JSON cJSON *tree = cJSON_CreateObject();
    add_rows(tree, "ranked", &ranking->ranked);
    add_rows(tree, "excluded", &ranking->excluded);
    add_text(tree, "strategy", ranking->strategy);
    add_text(tree, "generated_at", ranking->generated_at);
    json_write(out, tree);
}
