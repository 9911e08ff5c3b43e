/* Which clusters can take a piece of new work, in what order, and why the others cannot. Pure. */
#ifndef FLEET_PLACEMENT_H
#define FLEET_PLACEMENT_H

#include "fleet/reservations.h"
#include "fleet/table.h"

struct label_list {
    const struct capacity_label *items;
    size_t count;
};

struct placement_request {
    struct work_size size;
    const char **candidates; /* sorted, without repeats; none means every cluster */
    size_t candidate_count;
    struct label_list required, preferred;
};

struct placement_row {
    const char *cluster;
    const char *reason;   /* NULL if the work fits */
    size_t label_matches; /* of the preferred labels */
    double load;          /* of the scarcest resource, with the work and all reservations */
};

struct placement {
    /* First those that fit: most preferred labels, then least load. Then the rest, by name. */
    struct placement_row *rows;
    size_t count, fitting;
    /* Some cluster was rejected only because the scheduler or Prometheus is down. */
    bool is_in_doubt;
};

/* The result lives in `arena`, and points into the table and the request. */
struct placement placement_choose(const struct fleet_table *table,
                                  const struct reservations *reservations,
                                  const struct placement_request *request, struct arena *arena);

#endif
