/* The status page's list of clusters. */
#include <math.h>
#include <stdlib.h>

#include "admin/page.h"
#include "base/text.h"
#include "base/units.h"
#include "fleet/listing.h"
#include "fleet/placements.h"

/* No further row is begun past these. The excluded have their own share, so that they show. */
#define PAGE_CLUSTERS_BYTES_MAX (512 * KIB)
#define PAGE_EXCLUDED_BYTES_MAX (128 * KIB)
#define REASONS_SHOWN 6 /* for leaving nodes out */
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
        buf_printf(out, "<i class=reserved style=\"width:%.1f%%\" title=\"%.3g%% promised\"></i>",
                   MIN(reserved, 100 - used_width), reserved);
    }
    if (limit < CAPACITY_NO_LIMIT) {
        buf_printf(out, "<i class=limit style=\"left:%.1f%%\" title=\"limit %g%%\"></i>", limit,
                   limit);
    }
    buf_add_text(out, "</div>");
}

static void write_resource(struct page *page, const char *cluster,
                           const struct capacity_resource *resource)
{
    struct buf *out = page->out;
    struct ledger *ledger = fleet_ledger(page->sources->fleet);
    double reserved = work_size_amount(ledger_reserved(ledger, cluster), resource->name);
    double committed = work_size_amount(ledger_committed(ledger, cluster), resource->name);
    buf_printf(out, "<div class=resource><div><span>%s</span>", html_text(page, resource->name));
    if (capacity_resource_counts(resource)) {
        double used = 100 * resource->used / resource->capacity;
        buf_printf(out, "<b>%.0f%%</b></div>", MIN(used, 100 * CAPACITY_OVERCOMMIT_MAX));
        write_meter(out, used, 100 * (reserved + committed) / resource->capacity, resource->limit);
    } else {
        buf_add_text(out, "</div><div class=meter></div>");
    }
    buf_add_text(out, "<small>");
    write_amounts(out, resource);
    if (reserved > 0 && resource->capacity > 0) {
        buf_printf(out, ", +%.0f%%&nbsp;reserved", ceil(100 * reserved / resource->capacity));
    }
    if (committed > 0 && resource->capacity > 0) {
        buf_printf(out, ", +%.0f%%&nbsp;committed", ceil(100 * committed / resource->capacity));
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

static void write_drain(struct page *page, const struct fleet_drain *drain)
{
    struct buf *out = page->out;
    buf_printf(out, "<p class=why><b>drained</b> by %s",
               text_equal(drain->by, "") ? "the overrides file" : html_text(page, drain->by));
    if (drain->since != 0) {
        buf_printf(out, " %s ago", html_age(page->wall - drain->since).text);
    }
    if (drain->until != 0) {
        buf_printf(out, ", ends in <time title=%s>%s</time>", clock_format(drain->until, 0).text,
                   html_age(drain->until - page->wall).text);
    }
    buf_printf(out, "%s%s</p>", text_equal(drain->reason, "") ? "" : ": ",
               html_text(page, drain->reason));
}

/* Nothing, if `text` is NULL. */
static void write_note(struct page *page, const char *class, const char *word, const char *text)
{
    if (text != NULL) {
        buf_printf(page->out, "<p class=%s><b>%s</b> %s</p>", class, word, html_text(page, text));
    }
}

static const char *joined(struct page *page, const char *const *names, size_t count)
{
    AUTO_BUF struct buf text = {0};
    for (size_t i = 0; i < count; i++) {
        buf_printf(&text, "%s%s", i > 0 ? ", " : "", names[i]);
    }
    return count > 0 ? arena_copy(&page->arena, buf_slice(&text)) : NULL;
}

static void write_room(struct page *page, const struct capacity_cluster *figures,
                       struct work_size largest)
{
    struct buf *out = page->out;
    for (size_t i = 0; i < largest.count; i++) {
        buf_printf(out, "%s%s&nbsp;%s", i == 0 ? "<p class=largest>fits up to " : ", ",
                   units_format_quantity(largest.items[i].amount).text,
                   html_text(page, largest.items[i].resource));
    }
    if (largest.count > 0) {
        buf_printf(out, " %s</p>",
                   figures->nodes != NULL ? "on one node" : "in all; nodes are not known");
    }
    if (figures->nodes == NULL) {
        return;
    }
    const Scoring__V1__ClusterNodes *nodes = listing_nodes(figures->nodes, &page->arena);
    buf_printf(out, "<p class=nodes>%u of %zu nodes usable", nodes->usable, figures->nodes->count);
    for (size_t i = 0; i < MIN(nodes->n_left_out, REASONS_SHOWN); i++) {
        const Scoring__V1__LeftOutNodes *group = nodes->left_out[i];
        buf_printf(out, "; %u %s (%s%s)", group->count, html_text(page, group->reason),
                   html_text(page, joined(page, (const char *const *)group->names, group->n_names)),
                   group->count > group->n_names ? ", &hellip;" : "");
    }
    buf_add_text(out, nodes->n_left_out > REASONS_SHOWN ? "; &hellip;</p>" : "</p>");
}

static void write_notes(struct page *page, const struct fleet_cluster *row,
                        struct placement_room room)
{
    const struct capacity_cluster *figures = row->figures;
    if (row->drain != NULL) {
        write_drain(page, row->drain);
    } else if (row->eligibility == FLEET_EXCLUDED) {
        write_note(page, "why", "excluded", row->reason);
    } else {
        write_note(page, "refusal", "no placements", room.refusal);
    }
    if (figures != NULL) {
        write_note(page, "doubt", figures->is_stale ? "stale" : "in doubt", figures->doubt);
        write_room(page, figures, room.largest);
        write_note(page, "lacks", "lacks",
                   joined(page, figures->lacks.items, figures->lacks.count));
    }
    const struct buf *bookings = map_get(&page->bookings, slice_of(row->name));
    buf_add_slice(page->out, bookings != NULL ? buf_slice(bookings) : SLICE(""));
}

static void write_cluster(struct page *page, const struct fleet_cluster *row,
                          struct placement_room room)
{
    struct buf *out = page->out;
    if (row->eligibility == FLEET_ELIGIBLE) {
        buf_printf(out, "<li><div class=points title=score>%.5g</div>", row->score);
    } else {
        buf_printf(out, "<li%s><div class=points>&ndash;</div>",
                   row->eligibility == FLEET_EXCLUDED ? " class=closed" : "");
    }
    buf_printf(out, "<div class=name><h3>%s</h3>", html_text(page, row->name));
    size_t count = row->figures != NULL ? row->figures->label_count : 0;
    for (size_t i = 0; i < MIN(count, LABELS_SHOWN); i++) {
        const struct capacity_label *label = &row->figures->labels[i];
        buf_printf(out, "<span class=label>%s=%s</span>", html_text(page, label->name),
                   html_text(page, label->value));
    }
    if (count > LABELS_SHOWN) {
        buf_printf(out, "<span class=label>%zu more</span>", count - LABELS_SHOWN);
    }
    buf_add_text(out, "</div><div class=resources>");
    for (size_t i = 0; row->figures != NULL && i < row->figures->resource_count; i++) {
        write_resource(page, row->name, &row->figures->resources[i]);
    }
    write_notes(page, row, room);
    buf_add_text(out, "</div>");
    write_trend(out, row, fleet_history(page->sources->fleet, row->name), page->wall);
    buf_add_text(out, "</li>\n");
}

static void write_heading(struct page *page, const struct fleet_table *table,
                          const struct placement_room *rooms)
{
    struct buf *out = page->out;
    size_t open = 0;
    for (size_t i = 0; i < table->count; i++) {
        open += table->clusters[i].eligibility == FLEET_ELIGIBLE && rooms[i].refusal == NULL;
    }
    buf_add_text(out, "<header><h2>Clusters <small id=summary>");
    if (table->ranked_at != 0) {
        buf_printf(out, "%zu of %zu can take work", open, table->count);
    } else if (table->ranking_error != NULL) {
        buf_printf(out, "no scores: %s", html_text(page, table->ranking_error));
    }
    if (table->ranked_at != 0 && table->is_stale) {
        buf_printf(out, ", <span class=warn>by scores that are %s old</span>",
                   html_age(table->ranking_age).text);
    }
    buf_add_text(out, "</small></h2>");
    if (page->sources->figures != NULL) {
        buf_add_text(out, "<p class=legend><i class=used></i>used <i class=reserved></i>promised "
                          "<i class=limit></i>limit</p>");
    }
    buf_add_text(out, "</header>\n");
    if (table->capacity_error != NULL) {
        page_write_notice(page, "class=notice id=figures",
                          table->has_outage ? "No figures" : "Figures", table->capacity_error);
    }
}

static void write_clusters(struct page *page, const struct fleet_table *table,
                           const struct placement_room *rooms)
{
    struct buf *out = page->out;
    bool has_figures = page->sources->figures != NULL;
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
            write_cluster(page, &table->clusters[i], rooms[i]);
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

static void free_html(void *html)
{
    buf_free(html);
    free(html);
}

void page_write_fleet(struct page *page)
{
    struct fleet *fleet = page->sources->fleet;
    const Scoring__V1__ListPlacementsResponse *placements = placements_listing(fleet, &page->arena);
    struct placement_inputs inputs = fleet_placement_inputs(fleet);
    struct placement_room *rooms = arena_array(&page->arena, inputs.table->count, sizeof *rooms);
    for (size_t i = 0; i < inputs.table->count; i++) {
        rooms[i] = listing_room(fleet, &inputs, &inputs.table->clusters[i], &page->arena);
    }
    write_heading(page, inputs.table, rooms);
    page_note_bookings(page, placements);
    if (inputs.table->count > 0) {
        write_clusters(page, inputs.table, rooms);
    }
    page_write_placements(page, placements);
    map_free(&page->bookings, free_html);
}
