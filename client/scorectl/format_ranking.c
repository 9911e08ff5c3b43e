#include "base/escape.h"
#include "base/units.h"
#include "format.h"

#define BAR_CELLS 20

void format_line(struct buf *out, const char *format, ...)
{
    AUTO_BUF struct buf raw = {0};
    va_list args;
    va_start(args, format);
    buf_vprintf(&raw, format, args);
    va_end(args);
    escape_terminal(out, buf_slice(&raw));
    buf_add_char(out, '\n');
}

void format_titles(struct table *table, const char *titles, bool color)
{
    for (struct slice rest = slice_of(titles); rest.len > 0;) {
        struct slice title = slice_split(&rest, ',');
        table_add(table, "%.*s", SLICE_ARGS(title));
        table_style(table, color ? "1" : NULL);
    }
}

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
    format_line(out, "%s%s.", ranking->strategy[0] != '\0' ? "; strategy " : "", ranking->strategy);
}

static void add_ranking(struct buf *out, const struct scoring_ranking *ranking, bool color)
{
    struct table table = {.align = "lrl"};
    format_titles(&table, "CLUSTER,SCORE,,", color);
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

void format_ranking(struct buf *out, const struct scoring_result *result, bool color)
{
    add_ranking(out, result->ranking, color);
}

void format_rankings(struct buf *out, const struct scoring_result *result, bool color)
{
    for (size_t i = 0; i < result->ranking_count; i++) {
        buf_add_text(out, out->len > 0 ? "\n" : "");
        add_ranking(out, result->rankings[i], color);
    }
}
