#include "figures/query_result.h"

#include <math.h>

#include "base/json.h"
#include "base/number.h"
#include "base/text.h"

#define HTTP_OK 200
#define WORDS_MAX 240
/* Enough for the most series, with 60 labels each. */
#define JSON_VALUES_MAX (64 * (size_t)QUERY_RESULT_SERIES_MAX)
/* No real amount comes near it, and sums of such amounts stay finite. */
#define AMOUNT_MAX 1e24

/* The start of someone else's text, as valid UTF-8 on one line. */
static const char *excerpt(struct slice text, struct arena *arena)
{
    text = slice_trim(text);
    text.len = text_valid_len((struct slice){text.data, MIN(text.len, WORDS_MAX)});
    char *copy = arena_copy(arena, text);
    for (char *byte = copy; *byte != '\0'; byte++) {
        if ((unsigned char)*byte < ' ') {
            *byte = ' ';
        }
    }
    return copy;
}

/* A sample is [time, "value"]. */
static bool read_sample(const cJSON *sample, double *value, struct error *error)
{
    const char *text = cJSON_IsArray(sample) && json_count(sample) == 2
                           ? cJSON_GetStringValue(json_first(sample)->next)
                           : NULL;
    if (text == NULL) {
        return FAIL(error, "a series of the answer has no plain value");
    }
    if (!number_parse(text, value) || *value < 0 || *value > AMOUNT_MAX) {
        *value = NAN;
    }
    return true;
}

static bool read_vector(const cJSON *list, const char *cluster_label, struct arena *arena,
                        struct query_result *result, struct error *error)
{
    if (json_count(list) > QUERY_RESULT_SERIES_MAX) {
        return FAIL(error, "the answer has over %d series; it needs one for each cluster",
                    QUERY_RESULT_SERIES_MAX);
    }
    result->series = arena_array(arena, json_count(list), sizeof *result->series);
    JSON_EACH (item, list) {
        struct query_series *series = &result->series[result->count++];
        const char *cluster =
            cJSON_GetStringValue(json_get(json_get(item, "metric"), cluster_label));
        series->cluster = text_equal(cluster, "") ? NULL : cluster;
        if (!read_sample(json_get(item, "value"), &series->value, error)) {
            return false;
        }
    }
    return true;
}

static const char *first_warning(const cJSON *root, struct arena *arena)
{
    JSON_EACH (item, json_get(root, "warnings")) {
        struct slice text = slice_of(cJSON_GetStringValue(item));
        /* Some versions put advice on a query's style among the warnings. */
        if (!slice_skip(&text, "PromQL info")) {
            return excerpt(text, arena);
        }
    }
    return NULL;
}

bool query_result_parse(int status, struct slice body, const char *cluster_label,
                        struct arena *arena, struct query_result *result, struct error *error)
{
    const struct json_rules rules = {.max_values = JSON_VALUES_MAX};
    const cJSON *root = json_parse_in(arena, body, &rules, error);
    struct slice start = slice_trim(body);
    if (root == NULL && status == HTTP_OK && slice_skip(&start, "{")) {
        return FAIL_WRAP(error, "the answer cannot be read");
    }
    if (status != HTTP_OK || !text_equal(json_text(root, "status"), "success")) {
        const char *words = json_text(root, "error");
        return FAIL(error, "HTTP %d%s: %s", status,
                    status == HTTP_OK ? ", but not a query's result" : "",
                    excerpt(words != NULL ? slice_of(words) : body, arena));
    }

    *result = (struct query_result){.warning = first_warning(root, arena)};
    const char *type = json_text(root, "data.resultType");
    const cJSON *data = json_at(root, "data.result");
    if (text_equal(type, "scalar")) {
        result->series = arena_alloc(arena, sizeof *result->series);
        result->count = 1;
        return read_sample(data, &result->series->value, error);
    }
    if (!text_equal(type, "vector") || !cJSON_IsArray(data)) {
        return FAIL(error, "the result is of type \"%s\", not an instant vector",
                    excerpt(slice_of(type), arena));
    }
    return read_vector(data, cluster_label, arena, result, error);
}
