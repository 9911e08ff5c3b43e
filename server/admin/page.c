#include "admin/page.h"

#include <inttypes.h>

#include "admin/html.h"
#include "admin/page_fleet.h"
#include "base/escape.h"
#include "base/program.h"
#include "base/text.h"

#define REFRESH_SECONDS 5
#define PAGE_ROWS_MAX 20 /* of a ranking's ranked rows, and again of its excluded */
#define FULL_SCORE 100.0

static const unsigned char style[] = {
#include "page_style.inc"
};

static void write_head(struct buf *out, const struct snapshot *snapshot, nanos wall)
{
    /* The empty icon stops browsers from asking for one. */
    buf_printf(out,
               "<!doctype html>\n<html lang=en><head><meta charset=utf-8>\n"
               "<meta name=viewport content=\"width=device-width, initial-scale=1\">\n"
               "<meta http-equiv=refresh content=%d>\n<link rel=icon href=\"data:,\">\n"
               "<title>scoring-proxy</title>\n<style>\n",
               REFRESH_SECONDS);
    buf_add(out, style, sizeof style);
    buf_add_text(out, "</style></head><body>\n<header><h1>scoring-proxy <small>");
    escape_html(out, slice_of(program_version()));
    buf_printf(out, "</small></h1><p>%s<time>%s</time></p></header>\n",
               snapshot->is_shutting_down ? "<b class=warn>Shutting down</b> " : "",
               clock_format(wall, 0).text);
}

/* A tile is a title, a figure and a line of detail. The caller adds the last two, and TILE_END. */
static void start_tile(struct buf *out, const char *id, const char *title)
{
    buf_printf(out, "<section id=%s><h2>%s</h2>", id, title);
}

#define TILE_END "</p></section>\n"

static const char *scheduler_state(const struct scheduler_health *health)
{
    if (text_equal(health->kind, "none")) {
        return "<strong>None</strong>";
    }
    if (health->breaker != BREAKER_CLOSED) {
        return "<strong class=bad>Down</strong>";
    }
    if (health->consecutive_failures > 0) {
        return "<strong class=warn>Failing</strong>";
    }
    return health->last_success != 0 ? "<strong class=good>Healthy</strong>"
                                     : "<strong>Not asked yet</strong>";
}

static void write_scheduler(struct buf *out, const struct scheduler_health *health, nanos wall)
{
    start_tile(out, "scheduler", "Scheduler");
    buf_add_text(out, scheduler_state(health));
    if (text_equal(health->kind, "none")) {
        buf_add_text(out, "<p>this proxy only filters victims" TILE_END);
    } else if (health->last_success == 0) {
        buf_printf(out, "<p>%s, no success so far" TILE_END, health->kind);
    } else {
        buf_printf(out, "<p>%s, last success %s ago" TILE_END, health->kind,
                   html_age(wall - health->last_success).text);
    }
}

static void write_hit_rate(struct buf *out, const uint64_t *answers)
{
    uint64_t total = answers[CACHE_HIT] + answers[CACHE_STALE] + answers[CACHE_MISS];
    start_tile(out, "hit-rate", "Hit rate");
    if (total == 0) {
        buf_add_text(out, "<strong>&ndash;</strong>");
    } else {
        buf_printf(out, "<strong>%.1f%%</strong>",
                   100 * (double)answers[CACHE_HIT] / (double)total);
    }
    buf_printf(out, "<p>%" PRIu64 " hit, %" PRIu64 " stale, %" PRIu64 " missed" TILE_END,
               answers[CACHE_HIT], answers[CACHE_STALE], answers[CACHE_MISS]);
}

static void write_size(struct buf *out, size_t bytes)
{
    bool is_large = bytes >= MIB;
    buf_printf(out, "%.1f&nbsp;%s", (double)bytes / (double)(is_large ? MIB : KIB),
               is_large ? "MiB" : "KiB");
}

static void write_cache(struct buf *out, const struct cache_stats *cache)
{
    start_tile(out, "cache", "Cached sets");
    buf_printf(out, "<strong>%zu</strong><p>%zu watched, ", cache->entries, cache->watched_sets);
    write_size(out, cache->bytes);
    buf_add_text(out, " of ");
    write_size(out, cache->limit);
    buf_add_text(out, TILE_END);

    start_tile(out, "drained", "Drained clusters");
    buf_printf(out, "<strong%s>%zu</strong><p>excluded from every ranking" TILE_END,
               cache->drained > 0 ? " class=warn" : "", cache->drained);
}

static void write_failure(struct buf *out, const struct scheduler_health *health, nanos wall)
{
    if (health->consecutive_failures > 0) {
        buf_printf(
            out, "<p class=notice id=failure><b>A call failed %s ago (%" PRIu64 " in a row):</b> ",
            html_age(wall - health->last_failure).text, health->consecutive_failures);
        escape_html(out, slice_of(health->failure.message));
        buf_add_text(out, "</p>\n");
    }
}

static void write_name(struct buf *out, const struct ranking_row *row)
{
    buf_add_text(out, "<th scope=row>");
    html_text(out, row->name);
    if (!text_equal(row->handle_name, "")) {
        buf_add_text(out, "<small>");
        html_text(out, row->handle_name);
        buf_add_text(out, "</small>");
    }
    buf_add_text(out, "</th>");
}

static void write_ranked(struct buf *out, const struct ranking_row *row)
{
    buf_add_text(out, "<tr class=ranked>");
    write_name(out, row);
    /* Nothing holds a scheduler to its range. */
    double width = MIN(MAX(row->score, 0), FULL_SCORE);
    buf_printf(out, "<td><div class=bar><i style=\"width:%.1f%%\"></i></div></td>", width);
    buf_printf(out, "<td class=score>%.5g</td></tr>\n", row->score);
}

static void write_excluded(struct buf *out, const struct ranking_row *row)
{
    buf_add_text(out, "<tr class=excluded>");
    write_name(out, row);
    buf_add_text(out, "<td colspan=2><b>excluded</b> ");
    html_text(out, row->reason);
    buf_add_text(out, "</td></tr>\n");
}

static void write_rows(struct buf *out, const struct ranking_rows *rows, const char *kind,
                       void (*write_row)(struct buf *, const struct ranking_row *))
{
    for (size_t i = 0; i < MIN(rows->count, PAGE_ROWS_MAX); i++) {
        write_row(out, &rows->items[i]);
    }
    if (rows->count > PAGE_ROWS_MAX) {
        buf_printf(out, "<tr class=more><td colspan=3>and %zu more %s</td></tr>\n",
                   rows->count - PAGE_ROWS_MAX, kind);
    }
}

static void write_ranking(struct buf *out, const struct snapshot_ranking *cached)
{
    const struct ranking *ranking = &cached->ranking;
    size_t count = ranking->ranked.count + ranking->excluded.count;
    bool is_stale = cached->state == CACHE_STALE;
    buf_printf(out,
               "<article><header><h3>%zu candidate%s</h3>"
               "<span class=\"age %s\">%s, %s old</span></header>\n<table>\n",
               count, count == 1 ? "" : "s", is_stale ? "warn" : "good",
               is_stale ? "stale" : "fresh", html_age(cached->age).text);
    write_rows(out, &ranking->ranked, "ranked", write_ranked);
    write_rows(out, &ranking->excluded, "excluded", write_excluded);
    buf_add_text(out, "</table></article>\n");
}

static void write_rankings(struct buf *out, const struct snapshot *snapshot)
{
    buf_add_text(out, "<h2>Cached rankings</h2>\n");
    if (snapshot->cache.entries == 0) {
        buf_add_text(out,
                     "<p>Nothing is cached. A ranking appears when a caller asks for it.</p>\n");
        return;
    }
    buf_add_text(out, "<p>A score compares only with those in the same ranking.</p>\n"
                      "<div class=rankings>\n");
    size_t shown = 0;
    size_t start = out->len;
    for (; shown < snapshot->ranking_count && out->len - start < PAGE_RANKINGS_BYTES_MAX; shown++) {
        write_ranking(out, &snapshot->rankings[shown]);
    }
    buf_add_text(out, "</div>\n");
    if (shown < snapshot->cache.entries) {
        buf_printf(out, "<p id=rest>Showing %zu of %zu. <code>scorectl list</code> has all.</p>\n",
                   shown, snapshot->cache.entries);
    }
}

void page_write(struct buf *out, const struct snapshot *snapshot, nanos wall)
{
    write_head(out, snapshot, wall);
    buf_add_text(out, "<main>");
    page_write_fleet(out, snapshot, wall);
    buf_add_text(out, "<h2>This proxy</h2>\n<div class=tiles>\n");
    write_scheduler(out, snapshot->scheduler, wall);
    write_hit_rate(out, snapshot->answers.by_state);
    write_cache(out, &snapshot->cache);
    buf_add_text(out, "</div>\n");
    write_failure(out, snapshot->scheduler, wall);
    write_rankings(out, snapshot);
    buf_add_text(out, "</main></body></html>\n");
}
