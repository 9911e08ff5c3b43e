#include "admin/page_ranking.h"

#include "admin/html.h"
#include "base/text.h"

#define FULL_SCORE 100.0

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

void page_write_ranking(struct buf *out, const struct snapshot_ranking *cached)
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
