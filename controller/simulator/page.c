/* A simulation's results as one HTML page, with charts in SVG. */
#include <math.h>

#include "base/escape.h"
#include "base/units.h"
#include "policy/policy.h"
#include "simulator/results.h"

/* A chart's plot area within its 400 by 200 box. */
#define LEFT 36.0
#define TOP 8.0
#define WIDTH 356.0
#define HEIGHT 170.0
#define GRID_LINES 4

static const char head[] =
    "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
    "<meta http-equiv=\"Content-Security-Policy\" "
    "content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
    "<style>\n"
    ":root{color-scheme:light dark;--ink:#1c2430;--soft:#5b6675;--rule:#dde2e9;--paper:#fff;"
    "--mark:#eaf3ff}\n"
    "@media(prefers-color-scheme:dark){:root{--ink:#e6e9ee;--soft:#a0aab8;--rule:#343c48;"
    "--paper:#14181e;--mark:#1c2b40}}\n"
    "body{font:15px/1.45 system-ui,sans-serif;color:var(--ink);background:var(--paper);"
    "max-width:78rem;margin:0 auto;padding:1rem 1.5rem;overflow-wrap:anywhere}\n"
    "h1{font-size:1.6rem;margin:.4rem 0}h2{font-size:1.15rem;margin:1.4rem 0 .4rem}p{margin:.4rem "
    "0}\n"
    ".note{color:var(--soft);font-size:.85rem}.scroll{overflow-x:auto}\n"
    "table{border-collapse:collapse;width:100%;font-size:.85rem;font-variant-numeric:tabular-nums}"
    "\n"
    "th,td{padding:.3rem .55rem;text-align:right;white-space:nowrap;"
    "border-bottom:1px solid var(--rule)}\n"
    "thead{color:var(--soft);font-size:.75rem}tr>:first-child,tr>:last-child{text-align:left}\n"
    ".balanced{background:var(--mark)}\n"
    ".legend{display:flex;flex-wrap:wrap;gap:.2rem 1.1rem;list-style:none;padding:0;margin:.5rem "
    "0}\n"
    ".legend i{display:inline-block;width:1.1rem;height:.25rem;margin:0 .35rem .2rem 0}\n"
    ".charts{display:grid;gap:.6rem;"
    "grid-template-columns:repeat(auto-fill,minmax(min(18rem,100%),1fr))}\n"
    "figure{margin:0;padding:.4rem;border-radius:6px}svg{display:block;width:100%}\n"
    "text{font-size:12px;fill:var(--soft)}line{stroke:var(--rule)}\n"
    "line.overload{stroke:var(--ink);stroke-dasharray:4 4}\n"
    "polyline{fill:none;stroke-width:1.5;stroke-linejoin:round}polyline:hover{stroke-width:3}\n"
    "rect{opacity:.13}\n"
    "</style>\n";

static void add_element(struct buf *out, const char *opening, const char *text, const char *closing)
{
    buf_add_text(out, opening);
    escape_html(out, slice_of(text));
    buf_add_text(out, closing);
}

/* Okabe and Ito's colours, which people with colour blindness can tell apart; then any hue. */
static void add_color(struct buf *out, size_t cluster)
{
    static const char *const colors[] = {"#0072b2", "#e69f00", "#009e73", "#cc79a7",
                                         "#56b4e9", "#d55e00", "#888888"};
    if (cluster < ARRAY_LEN(colors)) {
        buf_add_text(out, colors[cluster]);
    } else {
        buf_printf(out, "hsl(%zu,55%%,50%%)", cluster * 137 % 360);
    }
}

static const char *emphasis(const struct finding *finding)
{
    return policy_of(&finding->strategy->policy)->goes_by_fleet ? " class=\"balanced\"" : "";
}

static void add_table(struct buf *out, const struct study *study, struct arena *arena)
{
    buf_add_text(out, "<div class=\"scroll\"><table>\n<thead><tr>");
    struct results_row titles = results_titles(study);
    for (size_t column = 0; column < titles.count; column++) {
        add_element(out, "<th scope=\"col\">", titles.cells[column], "</th>");
    }
    buf_add_text(out, "</tr></thead>\n<tbody>\n");
    for (size_t i = 0; i < study->count; i++) {
        struct results_row row = results_row(study, &study->findings[i], arena);
        buf_printf(out, "<tr%s>", emphasis(&study->findings[i]));
        add_element(out, "<th scope=\"row\">", row.cells[0], "</th>");
        for (size_t column = 1; column < row.count; column++) {
            add_element(out, "<td>", row.cells[column], "</td>");
        }
        buf_add_text(out, "</tr>\n");
    }
    buf_add_text(out, "</tbody>\n</table></div>\n");
    add_element(out, "<p class=\"note\">", results_key(study, arena), "</p>\n");
}

/* The load at the top of every chart: the same for all, so that they can be compared. */
static double find_ceiling(const struct study *study)
{
    double highest = fmax(100, 100 * study->scenario->overload);
    for (size_t i = 0; i < study->count; i++) {
        highest = fmax(highest, study->findings[i].outcomes[0].measures[MEASURE_PEAK]);
    }
    return ceil(fmin(highest, 1000) / 20) * 20;
}

static double height_of(double load, double ceiling)
{
    return TOP + HEIGHT * (1 - fmin(load / ceiling, 1));
}

static void add_axes(struct buf *out, const struct scenario *scenario, double ceiling)
{
    for (int i = 0; i <= GRID_LINES; i++) {
        double load = ceiling * i / GRID_LINES;
        double y = height_of(load, ceiling);
        buf_printf(out, "<line x1=\"%g\" x2=\"%g\" y1=\"%.1f\" y2=\"%.1f\"/>", LEFT, LEFT + WIDTH,
                   y, y);
        buf_printf(out, "<text x=\"%g\" y=\"%.1f\" text-anchor=\"end\">%g%%</text>", LEFT - 2,
                   y + 4, load);
        buf_printf(out, "<text x=\"%g\" y=\"195\" text-anchor=\"%s\">%s</text>\n",
                   LEFT + WIDTH * i / GRID_LINES, i == GRID_LINES ? "end" : "middle",
                   i > 0 ? units_format_duration(scenario->duration / GRID_LINES * i).text : "0");
    }
    double mark = height_of(100 * scenario->overload, ceiling);
    buf_printf(out, "<line class=\"overload\" x1=\"%g\" x2=\"%g\" y1=\"%.1f\" y2=\"%.1f\"/>\n",
               LEFT, LEFT + WIDTH, mark, mark);
    for (size_t i = 0; i < scenario->closure_count; i++) {
        const struct closure *closure = &scenario->closures[i];
        double scale = WIDTH / (double)scenario->duration;
        nanos length = MIN(closure->end, scenario->duration) - closure->start;
        buf_printf(out, "<rect x=\"%.1f\" y=\"%g\" width=\"%.1f\" height=\"%g\" fill=\"",
                   LEFT + scale * (double)closure->start, TOP, scale * (double)length, HEIGHT);
        add_color(out, closure->cluster);
        add_element(out, "\"><title>", scenario->capacity.clusters[closure->cluster].name,
                    " is in maintenance</title></rect>\n");
    }
}

static void add_chart(struct buf *out, const struct study *study, const struct finding *finding,
                      double ceiling)
{
    const struct capacity *capacity = &study->scenario->capacity;
    buf_printf(out,
               "<figure%s><figcaption><b>%s</b> <span class=\"note\">peak %.1f%%</span>"
               "</figcaption>\n<svg viewBox=\"0 0 400 200\" role=\"img\" "
               "aria-label=\"Each cluster's load over time under %s\">\n",
               emphasis(finding), finding->strategy->name,
               finding->outcomes[0].measures[MEASURE_PEAK], finding->strategy->name);
    add_axes(out, study->scenario, ceiling);
    for (size_t cluster = 0; cluster < capacity->count && finding->traces[cluster].exists;
         cluster++) {
        buf_add_text(out, "<polyline stroke=\"");
        add_color(out, cluster);
        buf_add_text(out, "\" points=\"");
        for (size_t i = 0; i < TRACE_POINTS; i++) {
            buf_printf(out, "%.1f,%.1f ", LEFT + WIDTH * (double)i / (TRACE_POINTS - 1),
                       height_of(finding->traces[cluster].loads[i], ceiling));
        }
        add_element(out, "\"><title>", capacity->clusters[cluster].name, "</title></polyline>\n");
    }
    buf_add_text(out, "</svg></figure>\n");
}

void results_page(struct buf *out, const struct study *study)
{
    AUTO_ARENA struct arena arena = {0};
    const struct scenario *scenario = study->scenario;
    buf_add_text(out, head);
    add_element(out, "<title>", scenario->name, ": simulated placement</title>\n</head>\n<body>\n");
    add_element(out, "<h1>", scenario->name, "</h1>\n");
    add_element(out, "<p>", scenario->description, "</p>\n");
    add_element(out, "<p class=\"note\">", results_scope(study, &arena), "</p>\n");
    add_table(out, study, &arena);

    buf_printf(out,
               "<h2>Load over time</h2>\n<p class=\"note\">Seed %llu. The dashed line is the "
               "overload mark%s.</p>\n<ul class=\"legend\">",
               (unsigned long long)study->first_seed,
               scenario->closure_count > 0 ? ", and a shaded band is maintenance" : "");
    for (size_t i = 0; i < scenario->capacity.count && study->findings->traces[i].exists; i++) {
        buf_add_text(out, "<li><i style=\"background:");
        add_color(out, i);
        add_element(out, "\"></i>", scenario->capacity.clusters[i].name, "</li>");
    }
    buf_add_text(out, "</ul>\n<div class=\"charts\">\n");
    double ceiling = find_ceiling(study);
    for (size_t i = 0; i < study->count; i++) {
        add_chart(out, study, &study->findings[i], ceiling);
    }
    buf_add_text(out, "</div>\n</body>\n</html>\n");
}
