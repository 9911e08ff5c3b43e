/* Private: what the parts of the status page share. */
#ifndef ADMIN_PAGE_H
#define ADMIN_PAGE_H

#include "admin/admin.h"
#include "scoring/v1/fleet.pb-c.h"

struct page {
    struct buf *out;
    const struct admin_sources *sources;
    nanos wall;
    struct arena arena;
    struct map bookings; /* by cluster, of struct buf: the HTML of those in the coming week */
};

/* Someone else's text as HTML, cut short if it is long. NULL is "". It lives in the arena. */
NEVER_NULL const char *html_text(struct page *page, const char *text);
/* A duration in whole seconds, at the finest. */
struct clock_text html_age(nanos age);
/* A box that draws the eye. `text` is escaped, and never cut. */
void page_write_notice(struct page *page, const char *attributes, const char *title,
                       const char *text);

/* The clusters, and then the placements. */
void page_write_fleet(struct page *page);
/* Writes a notice for each booking that no longer fits, and fills `bookings`. */
void page_note_bookings(struct page *page, const Scoring__V1__ListPlacementsResponse *listing);
void page_write_placements(struct page *page, const Scoring__V1__ListPlacementsResponse *listing);

#endif
