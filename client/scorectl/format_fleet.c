#include "format_fleet.h"

#include <ctype.h>

#include "base/escape.h"
#include "base/map.h"
#include "base/number.h"
#include "base/table.h"
#include "base/text.h"
#include "base/units.h"
#include "format_ranking.h"

void format_drain(struct buf *out, const struct scoring_cluster_drain *drain)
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

static void add_size(struct buf *out, const struct scoring_size *const *sizes, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        buf_printf(out, "%s%s=%s", i > 0 ? "," : "", sizes[i]->resource,
                   number_format(sizes[i]->amount).text);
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
        if (reserved > 0) {
            table_add(table, "%.0f+%.0f%%", used, reserved);
        } else {
            table_add(table, "%.0f%%", used);
        }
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
        format_drain(&status, cluster->drain);
    } else if (cluster->has_eligible && !cluster->eligible) {
        buf_printf(&status, "excluded%s%s", reason[0] != '\0' ? ": " : "", reason);
    } else {
        buf_add_text(&status, cluster->has_eligible ? "open" : "not ranked");
        if (cluster->figures_error[0] != '\0') {
            buf_printf(&status, "; %s", cluster->figures_error);
        }
    }
    table_add(table, "%s", buf_text(&status));
    table_style(table, color && !cluster->eligible ? "33" : NULL);
}

static void add_cluster(struct table *table, const struct scoring_cluster *cluster,
                        const struct map *resources, nanos wall, bool color)
{
    table_add(table, "%s", cluster->name);
    if (cluster->has_score) {
        table_add(table, "%.2f", cluster->score);
    } else {
        table_add(table, "-");
    }
    MAP_EACH (resource, resources) {
        add_load(table, cluster, resource.key, color);
    }
    table_add(table, "%s",
              cluster->observed_at_ns > 0 ? format_time_since(cluster->observed_at_ns, wall).text
                                          : "-");
    add_status(table, cluster, color);
}

static void add_title(struct table *table, const char *title, bool color)
{
    AUTO_BUF struct buf capitals = {0};
    for (const char *at = title; *at != '\0'; at++) {
        buf_add_char(&capitals, (char)toupper((unsigned char)*at));
    }
    table_add(table, "%s", buf_text(&capitals));
    table_style(table, color ? "1" : NULL);
}

static void add_table(struct buf *out, const struct scoring_fleet *fleet, nanos wall, bool color)
{
    struct map resources = {0};
    for (size_t i = 0; i < fleet->cluster_count; i++) {
        for (size_t j = 0; j < fleet->clusters[i]->resource_count; j++) {
            map_put(&resources, slice_of(fleet->clusters[i]->resources[j]->name), &resources);
        }
    }
    AUTO_BUF struct buf align = {0};
    buf_add_text(&align, "lr");
    MAP_EACH (resource, &resources) {
        buf_add_char(&align, 'r');
    }
    buf_add_text(&align, "rl");

    struct table table = {.align = buf_text(&align)};
    add_title(&table, "cluster", color);
    add_title(&table, "score", color);
    MAP_EACH (resource, &resources) {
        add_title(&table, resource.key, color);
    }
    add_title(&table, "age", color);
    add_title(&table, "status", color);
    for (size_t i = 0; i < fleet->cluster_count; i++) {
        add_cluster(&table, fleet->clusters[i], &resources, wall, color);
    }
    table_finish(&table, out);
    map_free(&resources, NULL);
}

/* Nothing, if `text` is empty. */
static void add_line(struct buf *out, const char *lead, const char *text)
{
    if (text[0] != '\0') {
        buf_add_text(out, lead);
        escape_terminal(out, slice_of(text));
        buf_add_char(out, '\n');
    }
}

void format_fleet(struct buf *out, const struct scoring_fleet *fleet, nanos wall, bool color)
{
    if (fleet->cluster_count == 0) {
        buf_add_text(out, "No cluster is known yet. One is once the scheduler has ranked it, or "
                          "the capacity file gives it.\n");
    } else {
        add_table(out, fleet, wall, color);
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

void format_placement(struct buf *out, const struct scoring_placement *placement)
{
    AUTO_BUF struct buf text = {0};
    add_counts(&text, placement->clusters, placement->cluster_count);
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
    for (size_t i = 0; i < placement->alternative_count; i++) {
        buf_printf(&text, "%s%s", i > 0 ? ", " : "", placement->alternatives[i]);
    }
    add_line(out, "Alternatives:  ", buf_text(&text));
    for (size_t i = 0; i < placement->rejected_count; i++) {
        text.len = 0;
        buf_printf(&text, "%s: %s", placement->rejected[i]->name, placement->rejected[i]->reason);
        add_line(out, i == 0 ? "Rejected:      " : "               ", buf_text(&text));
    }
}

static void add_reservation(struct table *table, const struct scoring_reservation *held, bool color)
{
    AUTO_BUF struct buf where = {0};
    AUTO_BUF struct buf size = {0};
    add_counts(&where, held->clusters, held->cluster_count);
    add_size(&size, held->resources, held->resource_count);
    table_add(table, "%s", held->id);
    table_add(table, "%s", held->owner);
    table_add(table, "%s", held->request_id[0] != '\0' ? held->request_id : "-");
    table_add(table, "%s",
              where.len > 0     ? buf_text(&where)
              : held->count > 0 ? "-"
                                : held->cluster);
    table_add(table, "%s", buf_text(&size));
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
    } else {
        table_add(table, "%s%s", held->pool[0] != '\0' ? "a refill of " : "held", held->pool);
    }
}

void format_reservations(struct buf *out, const struct scoring_reservation *const *reservations,
                         size_t count, bool color)
{
    static const char *const titles[] = {"id",   "key",   "request", "cluster",
                                         "size", "start", "until",   "status"};
    if (count == 0) {
        buf_add_text(out, "Nothing is reserved or booked.\n");
        return;
    }
    struct table table = {.align = "llllllll"};
    for (size_t i = 0; i < ARRAY_LEN(titles); i++) {
        add_title(&table, titles[i], color);
    }
    for (size_t i = 0; i < count; i++) {
        add_reservation(&table, reservations[i], color);
    }
    table_finish(&table, out);
}
