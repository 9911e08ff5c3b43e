#include "admin/page.h"

#include <inttypes.h>

#include "base/escape.h"
#include "base/program.h"
#include "base/text.h"
#include "base/units.h"

#define REFRESH_SECONDS 5
#define PAGE_ROWS_MAX 20 /* of a ranking's ranked rows, and again of its excluded */
#define PAGE_RANKINGS_MAX 200
#define PAGE_RANKINGS_BYTES_MAX (384 * KIB) /* no further ranking is begun past this */
#define HTML_TEXT_MAX 256                   /* bytes of a name or a reason */
#define FULL_SCORE 100.0

static const unsigned char style[] = {
#include "page_style.inc"
};

/* <bdi> keeps a right-to-left mark in the text from reordering its neighbours. */
const char *html_text(struct page *page, const char *text)
{
    struct slice rest = slice_of(text);
    struct slice shown = slice_take(&rest, HTML_TEXT_MAX);
    shown.len = text_valid_len(shown); /* the cut may have split a character */
    AUTO_BUF struct buf html = {0};
    buf_add_text(&html, "<bdi>");
    escape_html(&html, shown);
    buf_add_text(&html, rest.len > 0 ? "&hellip;</bdi>" : "</bdi>");
    return arena_copy(&page->arena, buf_slice(&html));
}

struct clock_text html_age(nanos age)
{
    return age < SECOND ? (struct clock_text){"0s"} : units_format_duration(age - age % SECOND);
}

void page_write_notice(struct page *page, const char *attributes, const char *title,
                       const char *text)
{
    buf_printf(page->out, "<p %s><b>%s:</b> ", attributes, title);
    escape_html(page->out, slice_of(text));
    buf_add_text(page->out, "</p>\n");
}

static void write_head(struct buf *out, bool is_shutting_down, nanos wall)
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
               is_shutting_down ? "<b class=warn>Shutting down</b> " : "",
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

static void write_row(struct page *page, const struct ranking_row *row, bool is_ranked)
{
    struct buf *out = page->out;
    buf_printf(out, "<tr class=%s><th scope=row>%s", is_ranked ? "ranked" : "excluded",
               html_text(page, row->name));
    if (!text_equal(row->handle_name, "")) {
        buf_printf(out, "<small>%s</small>", html_text(page, row->handle_name));
    }
    if (is_ranked) {
        /* Nothing holds a scheduler to its range. */
        buf_printf(out,
                   "<td><div class=bar><i style=\"width:%.1f%%\"></i></div>"
                   "<td class=score>%.5g</tr>\n",
                   MIN(MAX(row->score, 0), FULL_SCORE), row->score);
    } else {
        buf_printf(out, "<td colspan=2><b>excluded</b> %s</tr>\n", html_text(page, row->reason));
    }
}

static void write_rows(struct page *page, const struct ranking_rows *rows, bool is_ranked)
{
    for (size_t i = 0; i < MIN(rows->count, PAGE_ROWS_MAX); i++) {
        write_row(page, &rows->items[i], is_ranked);
    }
    if (rows->count > PAGE_ROWS_MAX) {
        buf_printf(page->out, "<tr class=more><td colspan=3>and %zu more %s</tr>\n",
                   rows->count - PAGE_ROWS_MAX, is_ranked ? "ranked" : "excluded");
    }
}

static void write_ranking(struct page *page, const struct answer *answer, nanos now)
{
    size_t count = answer->ranking.ranked.count + answer->ranking.excluded.count;
    bool is_stale = broker_state_of(page->sources->broker, answer, now) == CACHE_STALE;
    buf_printf(page->out,
               "<article><header><h3>%zu candidate%s</h3>"
               "<span class=\"age %s\">%s, %s old</span></header>\n<table>\n",
               count, count == 1 ? "" : "s", is_stale ? "warn" : "good",
               is_stale ? "stale" : "fresh", html_age(answer_age(answer, now)).text);
    write_rows(page, &answer->ranking.ranked, true);
    write_rows(page, &answer->ranking.excluded, false);
    buf_add_text(page->out, "</table></article>\n");
}

static void write_rankings(struct page *page, size_t entries)
{
    struct buf *out = page->out;
    buf_printf(out, "<h2>Cached rankings</h2>\n<p>%s</p>\n<div class=rankings>\n",
               entries > 0 ? "A score compares only with those in the same ranking."
                           : "Nothing is cached. A ranking appears when a caller asks for it.");
    nanos now = clock_now();
    size_t shown = 0;
    size_t cursor = 0;
    size_t first = out->len;
    bool goes_on = true;
    while (goes_on && shown < PAGE_RANKINGS_MAX && out->len - first < PAGE_RANKINGS_BYTES_MAX) {
        struct answer *answer = NULL;
        goes_on = broker_walk(page->sources->broker, &cursor, NULL, now, &answer);
        if (answer != NULL) {
            write_ranking(page, answer, now);
            answer_release(answer);
            shown++;
        }
    }
    buf_add_text(out, "</div>\n");
    if (shown < entries) {
        buf_printf(out, "<p id=rest>Showing %zu of %zu. <code>scorectl list</code> has all.</p>\n",
                   shown, entries);
    }
}

void admin_write_page(struct buf *out, const struct admin_sources *sources)
{
    struct page page = {.out = out, .sources = sources, .wall = clock_wall()};
    const struct scheduler_health *health = broker_health(sources->broker);
    struct cache_stats cache = broker_stats(sources->broker);
    write_head(out, api_is_shutting_down(sources->api), page.wall);
    buf_add_text(out, "<main>");
    page_write_fleet(&page);
    buf_add_text(out, "<h2>This proxy</h2>\n<div class=tiles>\n");
    write_scheduler(out, health, page.wall);
    write_hit_rate(out, api_answer_totals(sources->api, clock_now()).by_state);
    write_cache(out, &cache);
    buf_add_text(out, "</div>\n");
    if (health->consecutive_failures > 0) {
        const char *title = arena_format(&page.arena, "A call failed %s ago (%" PRIu64 " in a row)",
                                         html_age(page.wall - health->last_failure).text,
                                         health->consecutive_failures);
        page_write_notice(&page, "class=notice id=failure", title, health->failure.message);
    }
    write_rankings(&page, cache.entries);
    buf_add_text(out, "</main></body></html>\n");
    arena_free(&page.arena);
}
