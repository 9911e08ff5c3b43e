/* Private: one ranking on the status page. */
#ifndef ADMIN_PAGE_RANKING_H
#define ADMIN_PAGE_RANKING_H

#include "admin/snapshot.h"

#define PAGE_ROWS_MAX 20    /* of the ranked, and again of the excluded */
#define PAGE_TEXT_BYTES 256 /* of a name or a reason */

void page_write_ranking(struct buf *out, const struct snapshot_ranking *cached);
/* In whole seconds, at the finest. */
struct clock_text page_age(nanos age);

#endif
