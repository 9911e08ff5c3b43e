#include "admin/page_fleet.h"

#include <math.h>

#include "admin/html.h"
#include "base/escape.h"
#include "base/text.h"

#define LABELS_SHOWN 6
/* The share of its limit from which a resource is shown as nearly full. */
#define NEAR_LIMIT 0.9

/* Memory is in bytes. So, by the look of it, is anything else that runs to billions. */
static void write_amounts(struct buf *out, const struct capacity_resource *resource)
{
    static const char *const units[] = {"", " KiB", " MiB", " GiB", " TiB", " PiB"};
    double largest = fmax(resource->capacity, resource->used);
    bool is_bytes = text_equal(resource->name, "memory") || largest >= 1e9;
    size_t unit = 0;
    double scale = 1;
    for (; is_bytes && largest / scale >= 10 * KIB && unit + 1 < ARRAY_LEN(units); unit++) {
        scale *= KIB;
    }
    const double amounts[] = {resource->used / scale, resource->capacity / scale};
    for (size_t i = 0; i < ARRAY_LEN(amounts); i++) {
        buf_add_text(out, i > 0 ? " of " : "");
        if (isnan(amounts[i])) {
            buf_add_text(out, "?");
        } else {
            buf_printf(out, "%.*g", amounts[i] < 100 ? 3 : 9,
                       amounts[i] < 100 ? amounts[i] : round(amounts[i]));
        }
    }
    buf_add_text(out, units[unit]);
}

/* Each argument is a percentage of the capacity. */
static void write_meter(struct buf *out, double used, double reserved, double limit)
{
    const char *level = used + reserved > limit                ? " over"
                        : used + reserved > limit * NEAR_LIMIT ? " near"
                                                               : "";
    double used_width = MIN(used, 100);
    buf_printf(out, "<div class=\"meter%s\"><i class=used style=\"width:%.1f%%\"></i>", level,
               used_width);
    if (reserved > 0) {
        buf_printf(out, "<i class=reserved style=\"width:%.1f%%\" title=\"%.3g%% reserved\"></i>",
                   MIN(reserved, 100 - used_width), reserved);
    }
    if (limit < CAPACITY_NO_LIMIT) {
        buf_printf(out, "<i class=limit style=\"left:%.1f%%\" title=\"limit %g%%\"></i>", limit,
                   limit);
    }
    buf_add_text(out, "</div>");
}

static void write_resource(struct buf *out, const struct capacity_resource *resource,
                           double reserved)
{
    buf_add_text(out, "<div class=resource><div><span>");
    html_text(out, resource->name);
    buf_add_text(out, "</span>");
    if (capacity_resource_counts(resource)) {
        double used = 100 * resource->used / resource->capacity;
        buf_printf(out, "<b>%.0f%%</b></div>", MIN(used, 100 * CAPACITY_OVERCOMMIT_MAX));
        write_meter(out, used, 100 * reserved / resource->capacity, resource->limit);
    } else {
        buf_add_text(out, "</div><div class=meter></div>");
    }
    buf_add_text(out, "<small>");
    write_amounts(out, resource);
    if (reserved > 0 && resource->capacity > 0) {
        buf_printf(out, ", +%.0f%%&nbsp;reserved", ceil(100 * reserved / resource->capacity));
    }
    buf_add_text(out, "</small></div>");
}

/* A line through `points`, where `full` is the top of the chart. It has a gap for each NaN. */
static void write_chart(struct buf *out, const char *what, const float *points, double full)
{
    buf_printf(out,
               "<svg viewBox=\"0 0 %d 100\" preserveAspectRatio=none role=img>"
               "<title>%s over the last hour</title><path d=\"",
               HISTORY_POINTS - 1, what);
    for (int i = 0; i < HISTORY_POINTS; i++) {
        if (isnan(points[i])) {
            continue;
        }
        double height = 100 - 100 * MIN(MAX(points[i] / full, 0), 1);
        bool starts_line = i == 0 || isnan(points[i - 1]);
        /* The empty stroke makes a lone point a dot. */
        buf_printf(out, "%s%d %.0f%s", starts_line ? "M" : "L", i, height, starts_line ? "h0" : "");
    }
    buf_add_text(out, "\"/></svg>");
}

static void write_trend(struct buf *out, const struct fleet_cluster *row,
                        const struct cluster_history *history, nanos wall)
{
    buf_add_text(out, "<div class=trend>");
    if (history != NULL && row->figures != NULL) {
        write_chart(out, "Load", history->load, 1);
    } else if (history != NULL) {
        write_chart(out, "Score", history->score, 100);
    }
    if (row->figures != NULL && row->figures->observed != 0) {
        nanos age = wall - row->figures->observed;
        bool is_old = fleet_figures_error(row) != NULL || age >= CAPACITY_FIGURES_OLD;
        buf_printf(out, "<small class=\"observed%s\">figures ", is_old ? " warn" : "");
        if (age >= 48 * HOUR) {
            buf_printf(out, "%d days old</small>", (int)(age / (24 * HOUR)));
        } else {
            buf_printf(out, "%s old</small>", html_age(age).text);
        }
    }
    buf_add_text(out, "</div>");
}

static void write_drain(struct buf *out, const struct fleet_drain *drain, nanos wall)
{
    buf_add_text(out, "<p class=why><b>drained</b> ");
    if (drain->by != NULL && drain->by[0] != '\0') {
        buf_add_text(out, "by ");
        html_text(out, drain->by);
    } else {
        buf_add_text(out, "by the overrides file");
    }
    if (drain->since != 0) {
        buf_printf(out, " %s ago", html_age(wall - drain->since).text);
    }
    if (drain->until != 0) {
        buf_printf(out, ", ends in <time title=%s>%s</time>", clock_format(drain->until, 0).text,
                   html_age(drain->until - wall).text);
    }
    if (!text_equal(drain->reason, "")) {
        buf_add_text(out, ": ");
        html_text(out, drain->reason);
    }
    buf_add_text(out, "</p>");
}

static void write_why(struct buf *out, const struct fleet_cluster *row, nanos wall)
{
    if (row->drain != NULL) {
        write_drain(out, row->drain, wall);
        return;
    }
    /* With a remote scheduler, a cluster can be ranked although its figures rule it out. */
    bool is_excluded = row->eligibility == FLEET_EXCLUDED;
    const char *reason = is_excluded            ? row->reason
                         : row->figures != NULL ? row->figures->reason
                                                : NULL;
    if (reason != NULL) {
        buf_printf(out, "<p class=why><b>%s</b> ", is_excluded ? "excluded" : "no placements");
        html_text(out, reason);
        buf_add_text(out, "</p>");
    }
}

static void write_name(struct buf *out, const struct fleet_cluster *row)
{
    buf_add_text(out, "<div class=name><h3>");
    html_text(out, row->name);
    buf_add_text(out, "</h3>");
    size_t count = row->figures != NULL ? row->figures->label_count : 0;
    for (size_t i = 0; i < MIN(count, LABELS_SHOWN); i++) {
        buf_add_text(out, "<span class=label>");
        html_text(out, row->figures->labels[i].name);
        buf_add_char(out, '=');
        html_text(out, row->figures->labels[i].value);
        buf_add_text(out, "</span>");
    }
    if (count > LABELS_SHOWN) {
        buf_printf(out, "<span class=label>%zu more</span>", count - LABELS_SHOWN);
    }
    buf_add_text(out, "</div>");
}

static void write_cluster(struct buf *out, struct fleet *fleet, const struct fleet_cluster *row,
                          nanos wall)
{
    if (row->eligibility == FLEET_ELIGIBLE) {
        buf_printf(out, "<li><div class=points title=score>%.5g</div>", row->score);
    } else {
        buf_printf(out, "<li%s><div class=points>&ndash;</div>",
                   row->eligibility == FLEET_EXCLUDED ? " class=closed" : "");
    }
    write_name(out, row);
    buf_add_text(out, "<div class=resources>");
    for (size_t i = 0; row->figures != NULL && i < row->figures->resource_count; i++) {
        const struct capacity_resource *resource = &row->figures->resources[i];
        write_resource(
            out, resource,
            work_size_amount(ledger_reserved(fleet_ledger(fleet), row->name), resource->name));
    }
    write_why(out, row, wall);
    buf_add_text(out, "</div>");
    write_trend(out, row, fleet_history(fleet, row->name), wall);
    buf_add_text(out, "</li>\n");
}

static void write_notice(struct buf *out, const char *id, const char *title, const char *text)
{
    buf_printf(out, "<p class=notice id=%s><b>%s:</b> ", id, title);
    escape_html(out, slice_of(text));
    buf_add_text(out, "</p>\n");
}

static void write_heading(struct buf *out, const struct fleet_table *table, bool has_figures)
{
    size_t eligible = 0;
    for (size_t i = 0; i < table->count; i++) {
        eligible += table->clusters[i].eligibility == FLEET_ELIGIBLE ? 1 : 0;
    }
    buf_add_text(out, "<header><h2>Clusters <small id=summary>");
    if (table->ranked_at != 0) {
        buf_printf(out, "%zu of %zu can take work", eligible, table->count);
    } else if (table->ranking_error != NULL) {
        buf_add_text(out, "no scores: ");
        html_text(out, table->ranking_error);
    }
    if (table->ranked_at != 0 && table->is_stale) {
        buf_printf(out, ", <span class=warn>by scores that are %s old</span>",
                   html_age(table->ranking_age).text);
    }
    buf_add_text(out, "</small></h2>");
    if (has_figures) {
        buf_add_text(out, "<p class=legend><i class=used></i>used <i class=reserved></i>reserved "
                          "<i class=limit></i>limit</p>");
    }
    buf_add_text(out, "</header>\n");
}

void page_write_fleet(struct buf *out, const struct snapshot *snapshot, nanos wall)
{
    const struct fleet_table *table = fleet_table(snapshot->fleet);
    bool has_figures = snapshot->figures != NULL;
    write_heading(out, table, has_figures);
    if (table->capacity_error != NULL) {
        write_notice(out, "figures", table->has_outage ? "No figures" : "Figures",
                     table->capacity_error);
    }
    if (table->count == 0) {
        return;
    }
    buf_printf(out,
               "<ul id=fleet><li class=columns aria-hidden=true><div>Score</div><div>Cluster</div>"
               "<div>%s</div><div>%s, last hour</div></li>\n",
               has_figures ? "Resources" : "", has_figures ? "Load" : "Score");
    size_t shown = 0;
    size_t bytes[2] = {0}; /* of the other rows, and of the excluded */
    for (size_t i = 0; i < table->count; i++) {
        bool is_excluded = table->clusters[i].eligibility == FLEET_EXCLUDED;
        if (bytes[is_excluded] <
            (is_excluded ? PAGE_EXCLUDED_BYTES_MAX : PAGE_CLUSTERS_BYTES_MAX)) {
            size_t start = out->len;
            write_cluster(out, snapshot->fleet, &table->clusters[i], wall);
            bytes[is_excluded] += out->len - start;
            shown++;
        }
    }
    buf_add_text(out, "</ul>\n");
    if (shown < table->count) {
        buf_printf(out,
                   "<p id=other-clusters>%zu more are not shown. <code>scorectl clusters</code> "
                   "has all.</p>\n",
                   table->count - shown);
    }
}
