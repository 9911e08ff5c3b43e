/* The status page's placements and bookings. */
#include <time.h>

#include "admin/page.h"
#include "base/units.h"

#define WEEK (7 * 24 * HOUR)
/* No further item is begun past these. */
#define PLACEMENTS_BYTES_MAX (16 * KIB)
#define UNFIT_BYTES_MAX (16 * KIB)
#define BOOKINGS_BYTES_MAX (2 * KIB) /* of one cluster */

static const char *name_of(const Scoring__V1__Placement *placement)
{
    return placement->request_id[0] != '\0' ? placement->request_id : placement->id;
}

/* "Tue 02 Mar 09:00 UTC for 4h" */
static const char *when_of(struct page *page, const Scoring__V1__Placement *booking)
{
    struct tm parts;
    char start[32];
    strftime(start, sizeof start, "%a %d %b %H:%M",
             gmtime_r(&(time_t){booking->start->seconds}, &parts));
    return arena_format(
        &page->arena, "%s UTC for %s", start,
        html_age((booking->expires_at->seconds - booking->start->seconds) * SECOND).text);
}

void page_note_bookings(struct page *page, const Scoring__V1__ListPlacementsResponse *listing)
{
    size_t first = page->out->len;
    for (size_t i = 0; i < listing->n_placements; i++) {
        const Scoring__V1__Placement *booking = listing->placements[i];
        if (booking->start == NULL) {
            continue;
        }
        const char *when = when_of(page, booking);
        const char *name = html_text(page, name_of(booking));
        if (booking->fit_error[0] != '\0' && page->out->len - first < UNFIT_BYTES_MAX) {
            page_write_notice(page, "class=\"notice unfit\"", "A booking no longer fits",
                              arena_format(&page->arena, "%s, %s: %s", name_of(booking), when,
                                           booking->fit_error));
        }
        bool is_near = booking->start->seconds * SECOND < page->wall + WEEK;
        for (size_t j = 0; is_near && j < booking->n_clusters; j++) {
            const Scoring__V1__ClusterCount *seats = booking->clusters[j];
            struct buf *out = map_get_or_add(&page->bookings, slice_of(seats->name), sizeof *out);
            if (out->len < BOOKINGS_BYTES_MAX) {
                buf_printf(out, "<p class=booking><b>booked</b> %s: %u seat%s of %s</p>", when,
                           seats->count, seats->count == 1 ? "" : "s", name);
                buf_add_text(out, out->len < BOOKINGS_BYTES_MAX ? "" : "<p>&hellip;</p>");
            }
        }
    }
}

static void write_placement(struct page *page, const Scoring__V1__Placement *placement)
{
    AUTO_BUF struct buf where = {0};
    AUTO_BUF struct buf size = {0};
    buf_add_text(&where, placement->count == 0 ? placement->cluster : "");
    for (size_t i = 0; placement->count > 0 && i < placement->n_clusters; i++) {
        buf_printf(&where, "%s%u on %s", i > 0 ? ", " : "", placement->clusters[i]->count,
                   placement->clusters[i]->name);
    }
    for (size_t i = 0; i < placement->n_resources; i++) {
        buf_printf(&size, "%s%s %s", i > 0 ? ", " : "",
                   units_format_quantity(placement->resources[i]->value).text,
                   placement->resources[i]->key);
    }
    nanos left = placement->expires_at->seconds * SECOND - page->wall;
    buf_printf(page->out, "<tr><td>%s<td>%s<td>%s<td>%s<td>%s%s</tr>\n",
               html_text(page, name_of(placement)), html_text(page, placement->owner),
               html_text(page, where.len > 0 ? buf_text(&where) : "no seats left"),
               html_text(page, buf_text(&size)),
               placement->start != NULL ? when_of(page, placement)
               : left > 0               ? html_age(left).text
                                        : "until the next figures",
               placement->start == NULL && left > 0 ? " more" : "");
}

void page_write_placements(struct page *page, const Scoring__V1__ListPlacementsResponse *listing)
{
    struct buf *out = page->out;
    if (listing->n_placements == 0) {
        return;
    }
    buf_add_text(out, "<h2>Placements</h2>\n<table id=placements>"
                      "<tr><th>Request<th>Key<th>Cluster<th>Size<th>Held</tr>\n");
    size_t shown = 0;
    size_t first = out->len;
    for (; shown < listing->n_placements && out->len - first < PLACEMENTS_BYTES_MAX; shown++) {
        write_placement(page, listing->placements[shown]);
    }
    buf_add_text(out, "</table>\n");
    if (shown < listing->n_placements) {
        buf_printf(out,
                   "<p id=other-placements>%zu more end later. <code>scorectl placements</code> "
                   "has all.</p>\n",
                   listing->n_placements - shown);
    }
}
