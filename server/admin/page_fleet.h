/* Private: the status page's list of clusters. */
#ifndef ADMIN_PAGE_FLEET_H
#define ADMIN_PAGE_FLEET_H

#include "admin/snapshot.h"

/* No further row is begun past these. The excluded have their own share, so that they show. */
#define PAGE_CLUSTERS_BYTES_MAX (512 * KIB)
#define PAGE_EXCLUDED_BYTES_MAX (128 * KIB)

void page_write_fleet(struct buf *out, const struct snapshot *snapshot, nanos wall);

#endif
