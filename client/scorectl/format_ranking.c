#include "format_ranking.h"

#include "base/escape.h"
#include "base/mem.h"
#include "base/table.h"
#include "base/units.h"

enum {
    BAR_CELLS = 20
};

static void add_bar(struct table *table, double score, bool color)
{
    int cells = (int)(MIN(MAX(score, 0), 100) * BAR_CELLS / 100 + 0.5);
    AUTO_BUF struct buf bar = {0};
    for (int i = 0; i < BAR_CELLS; i++) {
        buf_add_text(&bar, i < cells ? "█" : "░");
    }
    table_add(table, "%s", buf_text(&bar));
    if (color) {
        table_style(table, score >= 50 ? "32" : score >= 25 ? "33" : "31");
    }
}

static void add_name(struct table *table, const struct scoring_row *row)
{
    if (row->handle_name[0] == '\0') {
        table_add(table, "%s", row->name);
    } else {
        table_add(table, "%s (%s%s%s)", row->name, row->handle_namespace,
                  row->handle_namespace[0] != '\0' ? "/" : "", row->handle_name);
    }
}

struct clock_text format_time_since(nanos then, nanos wall)
{
    return units_format_duration(then < wall ? (wall - then) / SECOND * SECOND : 0);
}

static void format_age(struct buf *out, const struct scoring_ranking *ranking, bool color)
{
    struct clock_text age = units_format_duration(ranking->age_seconds * SECOND);
    if (ranking->cache_state == SCORING_CACHE_STALE) {
        buf_printf(out, "%sSTALE%s: fetched %s ago", color ? "\033[1;33m" : "",
                   color ? "\033[0m" : "", age.text);
    } else if (ranking->cache_state == SCORING_CACHE_MISS) {
        buf_add_text(out, "Fetched just now");
    } else {
        buf_printf(out, "Cached, fetched %s ago", age.text);
    }
    nanos observed = 0;
    if (clock_parse(ranking->observed_at, &observed) && observed > 0) {
        /* Both times are by the proxy's clock. */
        nanos now = 0;
        (void)__builtin_add_overflow(ranking->fetched_at_ns, ranking->age_seconds * SECOND, &now);
        buf_printf(out, "; load measured %s ago", format_time_since(observed, now).text);
    }
    if (ranking->strategy[0] != '\0') {
        buf_add_text(out, "; strategy ");
        escape_terminal(out, slice_of(ranking->strategy));
    }
    buf_add_text(out, ".\n");
}

void format_ranking(struct buf *out, const struct scoring_ranking *ranking, bool color)
{
    struct table table = {.align = "lrl"};
    const char *const titles[] = {"CLUSTER", "SCORE", ""};
    for (size_t i = 0; i < ARRAY_LEN(titles); i++) {
        table_add(&table, "%s", titles[i]);
        table_style(&table, color && titles[i][0] != '\0' ? "1" : NULL);
    }
    for (size_t i = 0; i < ranking->ranked_count; i++) {
        const struct scoring_row *row = ranking->ranked[i];
        add_name(&table, row);
        table_add(&table, "%.2f", row->score);
        add_bar(&table, row->score, color);
    }
    for (size_t i = 0; i < ranking->excluded_count; i++) {
        const struct scoring_row *row = ranking->excluded[i];
        const char *reason = row->ineligibility_reason;
        add_name(&table, row);
        table_add(&table, "-");
        table_add(&table, "excluded%s%s", reason[0] != '\0' ? ": " : "", reason);
        table_style(&table, color ? "2" : NULL);
    }
    table_finish(&table, out);
    format_age(out, ranking, color);
}

static void add_unless_empty(cJSON *object, const char *key, const char *text)
{
    if (text[0] != '\0') {
        cJSON_AddStringToObject(object, key, text);
    }
}

static cJSON *add_candidate(cJSON *array, const char *name, const char *handle_name,
                            const char *handle_namespace)
{
    cJSON *object = json_add_object(array);
    cJSON_AddStringToObject(object, "name", name);
    add_unless_empty(object, "handle_name", handle_name);
    add_unless_empty(object, "handle_namespace", handle_namespace);
    return object;
}

static void add_rows(cJSON *array, const struct scoring_row *const *rows, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const struct scoring_row *row = rows[i];
        cJSON *object = add_candidate(array, row->name, row->handle_name, row->handle_namespace);
        if (row->has_score) {
            cJSON_AddNumberToObject(object, "score", row->score);
        }
        cJSON *parts = row->part_count > 0 ? cJSON_AddObjectToObject(object, "scores") : NULL;
        for (size_t j = 0; j < row->part_count; j++) {
            cJSON_AddNumberToObject(parts, row->parts[j]->name, row->parts[j]->value);
        }
        cJSON_AddBoolToObject(object, "eligible", row->eligible);
        add_unless_empty(object, "ineligibility_reason", row->ineligibility_reason);
    }
}

cJSON *format_ranking_json(const struct scoring_ranking *ranking)
{
    static const char *const states[] = {"UNSPECIFIED", "MISS", "HIT", "STALE"};
    cJSON *object = mem_check(cJSON_CreateObject());
    add_rows(cJSON_AddArrayToObject(object, "ranked"), ranking->ranked, ranking->ranked_count);
    add_rows(cJSON_AddArrayToObject(object, "excluded"), ranking->excluded,
             ranking->excluded_count);
    cJSON_AddStringToObject(object, "strategy", ranking->strategy);
    cJSON_AddStringToObject(object, "generated_at", ranking->generated_at);
    if (ranking->observed_at[0] != '\0') {
        cJSON_AddStringToObject(object, "observed_at", ranking->observed_at);
    }
    cJSON *cache = cJSON_AddObjectToObject(object, "cache");
    size_t state = (size_t)ranking->cache_state;
    cJSON_AddStringToObject(cache, "state", states[state < ARRAY_LEN(states) ? state : 0]);
    cJSON_AddStringToObject(cache, "fetched_at", clock_format(ranking->fetched_at_ns, 3).text);
    cJSON_AddNumberToObject(cache, "age_seconds", ranking->age_seconds);
    return object;
}

cJSON *format_listed_json(const struct scoring_ranking *ranking)
{
    cJSON *object = mem_check(cJSON_CreateObject());
    cJSON *candidates = cJSON_AddArrayToObject(object, "candidates");
    for (size_t i = 0; i < ranking->candidate_count; i++) {
        const struct scoring_candidate *each = ranking->candidates[i];
        add_candidate(candidates, each->name, each->handle_name, each->handle_namespace);
    }
    cJSON_AddItemToObject(object, "response", format_ranking_json(ranking));
    return object;
}
