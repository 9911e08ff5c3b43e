#include "ranking/ranking_json.h"

#include "base/escape.h"
#include "base/field.h"
#include "base/mem.h"
#include "base/number.h"

static bool read_candidate(const cJSON *item, struct candidate *candidate, struct error *error)
{
    if (!cJSON_IsObject(item)) {
        return FAIL(error, "not an object");
    }
    return field_text(item, "name", &candidate->name, error) &&
           field_text(item, "handle_name", &candidate->handle_name, error) &&
           field_text(item, "handle_namespace", &candidate->handle_namespace, error);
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
    AUTO_ARENA struct arena arena = {0};
    const cJSON *tree = json_parse_in(&arena, body, &rules, error);
    if (tree == NULL) {
        return FAIL_WRAP(error, "the body is not valid JSON");
    }
    const cJSON *list = json_get(tree, "candidates");
    if (!cJSON_IsArray(list)) {
        return FAIL(error, "the body must be an object with a list of \"candidates\"");
    }
    *extended = json_count(tree) > 1;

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
        !field_text(item, "ineligibility_reason", &row->reason, error)) {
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
    const cJSON *list = NULL;
    if (!field_list(tree, key, &list, error)) {
        return false;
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
    *ranking = (struct ranking){0};
    if (!cJSON_IsObject(tree)) {
        return FAIL(error, "not an object, so it neither ranks nor excludes any cluster");
    }
    /* A scheduler may have a field of this name with another meaning, so a bad one is no error. */
    const char *observed = json_text(tree, "observed_at");
    if (observed == NULL || !clock_parse(observed, &ranking->observed)) {
        ranking->observed = 0;
    }
    if (!read_rows(tree, true, arena, &ranking->ranked, error) ||
        !read_rows(tree, false, arena, &ranking->excluded, error) ||
        !field_text(tree, "strategy", &ranking->strategy, error) ||
        !field_text(tree, "generated_at", &ranking->generated_at, error)) {
        return false;
    }
    if (ranking->ranked.count + ranking->excluded.count == 0) {
        return FAIL(error, "it neither ranks nor excludes any cluster");
    }
    return true;
}

static void write_row(struct buf *out, const struct ranking_row *row)
{
    write_field(out, "{\"name\":", row->name);
    write_field(out, ",\"handle_name\":", row->handle_name);
    write_field(out, ",\"handle_namespace\":", row->handle_namespace);
    buf_add_text(out, ",\"score\":");
    buf_add_text(out, row->has_score ? number_format(row->score).text : "null");
    for (size_t i = 0; i < row->part_count; i++) {
        write_field(out, i == 0 ? ",\"scores\":{" : ",", row->parts[i].name);
        buf_add_char(out, ':');
        buf_add_text(out, number_format(row->parts[i].value).text);
    }
    buf_add_text(out, row->part_count > 0 ? "}" : "");
    buf_add_text(out, row->eligible ? ",\"eligible\":true" : ",\"eligible\":false");
    write_field(out, ",\"ineligibility_reason\":", row->reason);
    buf_add_char(out, '}');
}

static void write_rows(struct buf *out, const char *prefix, const struct ranking_rows *rows)
{
    buf_add_text(out, prefix);
    for (size_t i = 0; i < rows->count; i++) {
        buf_add_text(out, i > 0 ? "," : "");
        write_row(out, &rows->items[i]);
    }
    buf_add_char(out, ']');
}

/* This is on the path of each miss, where a cJSON tree would cost more than all the rest. */
void ranking_json_write(struct buf *out, const struct ranking *ranking)
{
    write_rows(out, "{\"ranked\":[", &ranking->ranked);
    write_rows(out, ",\"excluded\":[", &ranking->excluded);
    write_field(out, ",\"strategy\":", ranking->strategy);
    write_field(out, ",\"generated_at\":", ranking->generated_at);
    if (ranking->observed != 0) {
        write_field(out, ",\"observed_at\":", clock_format(ranking->observed, 0).text);
    }
    buf_add_char(out, '}');
}

static void set_member(cJSON *object, const char *key, cJSON *value)
{
    if (!cJSON_ReplaceItemInObjectCaseSensitive(object, key, value)) {
        cJSON_AddItemToObject(object, key, value);
    }
}

static cJSON *list_of(cJSON *tree, const char *key)
{
    if (json_get(tree, key) == NULL) {
        set_member(tree, key, cJSON_CreateArray());
    }
    return cJSON_GetObjectItemCaseSensitive(tree, key);
}

void ranking_json_rewrite(struct buf *out, struct slice original, const struct ranking *ranking)
{
    struct error error;
    AUTO_JSON cJSON *tree = mem_check(ranking_json_parse(original, &error));
    cJSON *ranked = list_of(tree, "ranked");
    cJSON *excluded = list_of(tree, "excluded");
    const struct ranking_rows *rows = &ranking->excluded;
    size_t done = json_count(excluded);
    for (cJSON *item = ranked->child, *next = NULL; item != NULL && done < rows->count;
         item = next) {
        next = item->next;
        const struct ranking_row *row = &rows->items[done];
        if (strcmp(json_text(item, "name"), row->name) == 0) {
            set_member(item, "score", cJSON_CreateNumber(row->score));
            set_member(item, "eligible", cJSON_CreateBool(row->eligible));
            set_member(item, "ineligibility_reason", cJSON_CreateString(row->reason));
            cJSON_AddItemToArray(excluded, cJSON_DetachItemViaPointer(ranked, item));
            done++;
        }
    }
    for (; done < rows->count; done++) {
        AUTO_BUF struct buf row = {0};
        write_row(&row, &rows->items[done]);
        cJSON_AddItemToArray(excluded, cJSON_CreateRaw(buf_text(&row)));
    }
    json_write(out, tree);
}
