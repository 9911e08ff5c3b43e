/* The status page: one HTML document that has no script and loads nothing. It does no I/O. */
#ifndef ADMIN_PAGE_H
#define ADMIN_PAGE_H

#include "admin/snapshot.h"

/* How many rankings to ask snapshot_take for. */
#define PAGE_RANKINGS_MAX 200
/* No further ranking is begun once they take this much of the page. */
#define PAGE_RANKINGS_BYTES_MAX (384 * KIB)

/* `wall` is the time of the snapshot, by clock_wall(). */
void page_write(struct buf *out, const struct snapshot *snapshot, nanos wall);

#endif
