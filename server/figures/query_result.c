#include "figures/query_result.h"

#include <math.h>

#include "base/json.h"
#include "base/number.h"
#include "base/text.h"

#define HTTP_OK 200
/* Enough for the most series, with five labels each. */
#define JSON_VALUES_MAX (10 * (size_t)QUERY_RESULT_SERIES_MAX)
/* No real amount comes near it, and sums of such amounts stay finite. */
#define AMOUNT_MAX 1e24

static double amount_of(const char *text)
{
    double amount = NAN;
    return text != NULL && number_parse(text, &amount) && amount >= 0 && amount <= AMOUNT_MAX
               ? amount
               : NAN;
}

/* A sample is [time, "value"]. */
static bool read_sample(const cJSON *sample, struct query_result *result, struct error *error)
{
    const char *text = cJSON_IsArray(sample) && json_count(sample) == 2
                           ? cJSON_GetStringValue(json_first(sample)->next)
                           : NULL;
    if (text == NULL) {
        return FAIL(error, "a series of the answer has no plain value");
    }
    result->series[result->count++].value = amount_of(text);
    result->time = json_first(sample)->valuedouble;
    return true;
}

/* To Prometheus, an empty label is no label. */
static const char *label_of(const cJSON *metric, const char *name, struct arena *arena)
{
    const char *value = cJSON_GetStringValue(json_get(metric, name));
    return text_equal(value, "") ? NULL : arena_text(arena, value);
}

static bool read_vector(const cJSON *list, const char *cluster_label, struct arena *arena,
                        struct query_result *result, struct error *error)
{
    if (json_count(list) > QUERY_RESULT_SERIES_MAX) {
        return FAIL(error, "the answer has over %d series", QUERY_RESULT_SERIES_MAX);
    }
    result->series = arena_array(arena, json_count(list), sizeof *result->series);
    JSON_EACH (item, list) {
        const cJSON *metric = json_get(item, "metric");
        struct query_series *series = &result->series[result->count];
        series->cluster = label_of(metric, cluster_label, arena);
        series->node = label_of(metric, "node", arena);
        series->name =
            label_of(metric, json_get(metric, "key") != NULL ? "key" : "resource", arena);
        series->shape = label_of(metric, "shape", arena);
        series->amount = amount_of(json_text(metric, "amount"));
        if (!read_sample(json_get(item, "value"), result, error)) {
            return false;
        }
    }
    return true;
}

static struct name_list read_warnings(const cJSON *list, struct arena *arena)
{
    const char **texts = arena_array(arena, json_count(list), sizeof *texts);
    size_t count = 0;
    JSON_EACH (item, list) {
        struct slice text = slice_of(cJSON_GetStringValue(item));
        /* Some versions put advice on a query's style among the warnings. */
        if (!slice_skip(&text, "PromQL info")) {
            texts[count++] = arena_copy(arena, text);
        }
    }
    return (struct name_list){texts, count};
}

bool query_result_parse(int status, struct slice body, const char *cluster_label,
                        struct arena *arena, struct query_result *result, struct error *error)
{
    const struct json_rules rules = {.max_values = JSON_VALUES_MAX};
    AUTO_ARENA struct arena tree = {0};
    const cJSON *root = json_parse_in(&tree, body, &rules, error);
    struct slice start = slice_trim(body);
    if (root == NULL && status == HTTP_OK && slice_skip(&start, "{")) {
        return FAIL_WRAP(error, "the answer cannot be read");
    }
    if (status != HTTP_OK || !text_equal(json_text(root, "status"), "success")) {
        /* Grafana's gateways use the second. */
        const char *words = json_text(root, json_get(root, "error") != NULL ? "error" : "message");
        result->refusal = words != NULL ? slice_of(arena_text(arena, words)) : body;
        return FAIL(error, "HTTP %d%s", status,
                    status == HTTP_OK ? ", but not a query's result" : "");
    }

    *result = (struct query_result){.warnings = read_warnings(json_get(root, "warnings"), arena),
                                    .is_partial = cJSON_IsTrue(json_get(root, "isPartial"))};
    const char *type = json_text(root, "data.resultType");
    const cJSON *data = json_at(root, "data.result");
    if (text_equal(type, "scalar")) {
        result->series = arena_alloc(arena, sizeof *result->series);
        return read_sample(data, result, error);
    }
    if (!text_equal(type, "vector") || !cJSON_IsArray(data)) {
        return FAIL(error, "the result is of type \"%.10s\", not an instant vector",
                    text_is_token(slice_of(type)) ? type : "");
    }
    return read_vector(data, cluster_label, arena, result, error);
}
