#include <ctype.h>

#include "base/map.h"
#include "base/mem.h"
#include "base/text.h"
#include "base/units.h"
#include "format.h"

static const char *or_dash(const char *text)
{
    return text[0] != '\0' ? text : "-";
}

/* Nothing, if `text` is empty. */
static void add_line(struct buf *out, const char *lead, const char *text)
{
    if (text[0] != '\0') {
        format_line(out, "%s%s", lead, text);
    }
}

static void add_names(struct buf *out, const char *const *names, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        buf_printf(out, "%s%s", i > 0 ? ", " : "", names[i]);
    }
}

/* Adds a cell, and empties `text` for the next. */
static void add_cell(struct table *table, struct buf *text)
{
    table_add(table, "%s", or_dash(buf_text(text)));
    text->len = 0;
}

static void add_drain(struct buf *out, const struct scoring_cluster_drain *drain)
{
    buf_add_text(out, "drained");
    if (drain->by[0] != '\0') {
        buf_printf(out, " by %s", drain->by);
    }
    if (drain->until_ns != 0) {
        buf_printf(out, " until %s", clock_format(drain->until_ns, 0).text);
    }
    if (drain->reason[0] != '\0') {
        buf_printf(out, ": %s", drain->reason);
    }
}

void format_drained(struct buf *out, const struct scoring_result *result, bool color)
{
    (void)color;
    AUTO_BUF struct buf state = {0};
    add_drain(&state, result->drain);
    format_line(out, "%s is %s", result->cluster, buf_text(&state));
}

static int by_resource(const void *a, const void *b)
{
    return strcmp((*(const struct scoring_size *const *)a)->resource,
                  (*(const struct scoring_size *const *)b)->resource);
}

/* A map comes in the order in which its caller happened to send it. */
static void add_size(struct buf *out, const struct scoring_size *const *given, size_t count)
{
    AUTO_FREE const struct scoring_size **sizes = mem_array(count, sizeof(void *));
    for (size_t i = 0; i < count; i++) {
        sizes[i] = given[i];
    }
    mem_sort(sizes, count, sizeof(void *), by_resource);
    for (size_t i = 0; i < count; i++) {
        buf_printf(out, "%s%s=%s", i > 0 ? "," : "", sizes[i]->resource,
                   units_format_quantity(sizes[i]->amount).text);
    }
}

static void add_load(struct table *table, const struct scoring_cluster *cluster, const char *name,
                     bool color)
{
    for (size_t i = 0; i < cluster->resource_count; i++) {
        const struct scoring_resource *resource = cluster->resources[i];
        if (!text_equal(resource->name, name) || !resource->has_used || resource->capacity <= 0) {
            continue;
        }
        double used = 100 * resource->used / resource->capacity;
        double reserved = 100 * (resource->reserved + resource->committed) / resource->capacity;
        table_add(table, reserved > 0 ? "%.0f+%.0f%%" : "%.0f%%", used, reserved);
        table_style(table, color && used + reserved >= resource->limit ? "31" : NULL);
        return;
    }
    table_add(table, "-");
}

static void add_status(struct table *table, const struct scoring_cluster *cluster, bool color)
{
    AUTO_BUF struct buf status = {0};
    const char *reason = cluster->ineligibility_reason;
    if (cluster->drain != NULL) {
        add_drain(&status, cluster->drain);
    } else if (cluster->has_eligible && !cluster->eligible) {
        buf_printf(&status, "excluded%s%s", reason[0] != '\0' ? ": " : "", reason);
    } else if (cluster->has_eligible && cluster->placement_error[0] != '\0') {
        buf_printf(&status, "no placements: %s", cluster->placement_error);
    } else {
        const char *doubt =
            cluster->figures_error[0] != '\0' ? cluster->figures_error : cluster->figures_warning;
        const char *state = cluster->figures_stale ? "stale" : "open";
        buf_printf(&status, "%s%s%s", cluster->has_eligible ? state : "not ranked",
                   doubt[0] != '\0' ? "; " : "", doubt);
    }
    table_add(table, "%s", buf_text(&status));
    table_style(table, color && !text_equal(buf_text(&status), "open") ? "33" : NULL);
}

/* A row for each cluster, with a column for each resource. */
static void add_loads(struct buf *out, const struct scoring_fleet *fleet, bool color)
{
    struct map resources = {0};
    for (size_t i = 0; i < fleet->cluster_count; i++) {
        for (size_t j = 0; j < fleet->clusters[i]->resource_count; j++) {
            map_put(&resources, slice_of(fleet->clusters[i]->resources[j]->name), &resources);
        }
    }
    AUTO_BUF struct buf text = {0};
    struct table table = {0};
    format_titles(&table, "CLUSTER,SCORE", color);
    MAP_EACH (resource, &resources) {
        for (const char *at = resource.key; *at != '\0'; at++) {
            buf_add_char(&text, (char)toupper((unsigned char)*at));
        }
        add_cell(&table, &text);
        table_style(&table, color ? "1" : NULL);
    }
    format_titles(&table, "AGE,STATUS", color);
    for (size_t i = 0; i < table.cells.count; i++) {
        buf_add_char(&text, i == 0 || i + 1 == table.cells.count ? 'l' : 'r');
    }
    table.align = buf_text(&text);

    nanos wall = clock_wall();
    for (size_t i = 0; i < fleet->cluster_count; i++) {
        const struct scoring_cluster *cluster = fleet->clusters[i];
        table_add(&table, "%s", cluster->name);
        table_add(&table, cluster->has_score ? "%.2f" : "-", cluster->score);
        MAP_EACH (resource, &resources) {
            add_load(&table, cluster, resource.key, color);
        }
        nanos observed = cluster->observed_at_ns;
        table_add(&table, "%s", observed > 0 ? format_time_since(observed, wall).text : "-");
        add_status(&table, cluster, color);
    }
    table_finish(&table, out);
    map_free(&resources, NULL);
}

static void add_room(struct table *table, const struct scoring_cluster *cluster)
{
    const struct scoring_nodes *nodes = cluster->nodes;
    AUTO_BUF struct buf text = {0};
    table_add(table, "%s", cluster->name);
    add_size(&text, cluster->largest_work, cluster->largest_work_count);
    add_cell(table, &text);
    table_add(table, nodes != NULL ? "%u" : "not known", nodes != NULL ? nodes->usable : 0);
    for (size_t i = 0; nodes != NULL && i < nodes->left_out_count; i++) {
        const struct scoring_left_out *group = nodes->left_out[i];
        buf_printf(&text, "%s%u %s (", i > 0 ? "; " : "", group->count, group->reason);
        add_names(&text, group->names, group->name_count);
        buf_add_text(&text, group->count > group->name_count ? ", ...)" : ")");
    }
    add_cell(table, &text);
    add_names(&text, cluster->missing_series, cluster->missing_series_count);
    add_cell(table, &text);
}

/* Nothing, if the totals in the first table are all that is known. */
static void add_rooms(struct buf *out, const struct scoring_fleet *fleet, bool color)
{
    bool says_more = false;
    for (size_t i = 0; i < fleet->cluster_count; i++) {
        says_more |=
            fleet->clusters[i]->nodes != NULL || fleet->clusters[i]->missing_series_count > 0;
    }
    if (says_more) {
        struct table table = {.align = "llrll"};
        format_titles(&table, "CLUSTER,LARGEST THAT FITS,NODES,LEFT OUT,MISSING SERIES", color);
        for (size_t i = 0; i < fleet->cluster_count; i++) {
            add_room(&table, fleet->clusters[i]);
        }
        buf_add_char(out, '\n');
        table_finish(&table, out);
    }
}

void format_fleet(struct buf *out, const struct scoring_result *result, bool color)
{
    const struct scoring_fleet *fleet = result->fleet;
    if (fleet->cluster_count == 0) {
        buf_add_text(out, "No cluster is known yet. One is once the scheduler has ranked it, or "
                          "the capacity file gives it.\n");
    } else {
        add_loads(out, fleet, color);
        add_rooms(out, fleet, color);
        add_line(out, "No scores: ", fleet->ranking_error);
    }
    if (fleet->cache_state == SCORING_CACHE_STALE) {
        buf_printf(out, "STALE: ranked %s ago.\n",
                   units_format_duration(fleet->age_seconds * SECOND).text);
    }
    add_line(out, "The capacity file: ", fleet->capacity_error);
}

static void add_counts(struct buf *out, const struct scoring_cluster_count *const *clusters,
                       size_t count)
{
    for (size_t i = 0; i < count; i++) {
        buf_printf(out, "%s%u on %s", i > 0 ? ", " : "", clusters[i]->count, clusters[i]->name);
    }
}

void format_placement(struct buf *out, const struct scoring_result *result, bool color)
{
    (void)color;
    const struct scoring_placement *placement = result->placement;
    AUTO_BUF struct buf text = {0};
    add_counts(&text, placement->clusters, placement->cluster_count);
    buf_add_text(&text, placement->cluster[0] == '\0' ? "none; every seat is taken" : "");
    add_line(out, "Clusters:      ", buf_text(&text));
    add_line(out, "Cluster:       ", text.len == 0 ? placement->cluster : "");
    if (placement->has_fits_node) {
        add_line(out, "Fits a node:   ",
                 placement->fits_node ? "yes" : "no; give --parts if it is several pods or VMs");
    }
    if (placement->id[0] == '\0') {
        buf_add_text(out, "Reservation:   none, in a dry run\n");
    } else {
        add_line(out, "Reservation:   ", placement->id);
        add_line(out, "Held until:    ", clock_format(placement->expires_at_ns, 0).text);
    }
    text.len = 0;
    add_names(&text, placement->alternatives, placement->alternative_count);
    add_line(out, "Alternatives:  ", buf_text(&text));
    for (size_t i = 0; i < placement->rejected_count; i++) {
        format_line(out, "%-15s%s: %s", i == 0 ? "Rejected:" : "", placement->rejected[i]->name,
                    placement->rejected[i]->reason);
    }
}

static void add_reservation(struct table *table, const struct scoring_reservation *held, bool color)
{
    AUTO_BUF struct buf text = {0};
    table_add(table, "%s", held->id);
    table_add(table, "%s", held->owner);
    table_add(table, "%s", or_dash(held->request_id));
    add_counts(&text, held->clusters, held->count > 0 ? held->cluster_count : 0);
    buf_add_text(&text, held->count > 0 ? "" : held->cluster);
    add_cell(table, &text);
    add_size(&text, held->resources, held->resource_count);
    add_cell(table, &text);
    table_add(table, "%s", held->start_ns != 0 ? clock_format(held->start_ns, 0).text : "-");
    table_add(table, "%s", clock_format(held->expires_at_ns, 0).text);

    uint32_t seats = 0;
    for (size_t i = 0; i < held->cluster_count; i++) {
        seats += held->clusters[i]->count;
    }
    if (held->fit_error[0] != '\0') {
        table_add(table, "no longer fits: %s", held->fit_error);
        table_style(table, color ? "31" : NULL);
    } else if (held->count > 0) {
        table_add(table, "%u of %u seats left", seats, held->count);
    } else if (held->booking[0] != '\0') {
        table_add(table, "a seat of %s", held->booking);
    } else if (held->pool[0] != '\0') {
        table_add(table, "a refill of %s", held->pool);
    } else {
        table_add(table, held->start_ns != 0 ? "booked" : "held");
    }
}

void format_reservations(struct buf *out, const struct scoring_result *result, bool color)
{
    if (result->reservation_count == 0) {
        buf_add_text(out, "Nothing is reserved or booked.\n");
        return;
    }
    struct table table = {.align = "llllllll"};
    format_titles(&table, "ID,KEY,REQUEST,CLUSTER,SIZE,START,UNTIL,STATUS", color);
    for (size_t i = 0; i < result->reservation_count; i++) {
        add_reservation(&table, result->reservations[i], color);
    }
    table_finish(&table, out);
}
