/*
 * The capacity file:
 *
 *     clusters:
 *       - name: east
 *         cpu: {capacity: 512, used: 140500m}
 *         memory: {capacity: 2Ti, used: 600Gi}
 *         maintenance: true
 *         reason: upgrade to 4.18
 */
#ifndef CAPACITY_CAPACITY_FILE_H
#define CAPACITY_CAPACITY_FILE_H

#include "base/json.h"
#include "capacity/capacity.h"

#define CAPACITY_FILE_MAX (4 * MIB)

/* The result lives in `arena`. Several documents add up. An error names the line. */
MUST_CHECK bool capacity_parse(struct slice text, struct arena *arena, struct capacity *capacity,
                               struct error *error);
/* The same for a `clusters` list inside another YAML file. */
MUST_CHECK bool capacity_read_clusters(const cJSON *list, struct arena *arena,
                                       struct capacity *capacity, struct error *error);

#endif
