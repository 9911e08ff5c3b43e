/* Private: one ranking on the status page. */
#ifndef ADMIN_PAGE_RANKING_H
#define ADMIN_PAGE_RANKING_H

#include "admin/snapshot.h"

#define PAGE_ROWS_MAX 20 /* of the ranked, and again of the excluded */

void page_write_ranking(struct buf *out, const struct snapshot_ranking *cached);

#endif
