/* What a controller has reported of Poolboy's promises, and its stored record. Pure. */
#ifndef FLEET_REPORT_H
#define FLEET_REPORT_H

#include "fleet/reservation.h"
#include "scoring/v1/fleet.pb-c.h"

/* Its key is the name of the caller's key, a space and the reporter. */
#define KIND_REPORT "report"

/* It points into the message. */
struct report_pool {
    struct work_size claim;
    struct cluster_counts waiting;
};

/* One pool's waiting handles on one cluster. */
struct report_waiting {
    const struct report_pool *pool;
    size_t count;
    const struct report_waiting *next; /* another pool's on that cluster, or NULL */
};

/* Zeroed, it is empty and ready. */
struct report {
    const Scoring__V1__ReportRequest *message;
    nanos lifetime;
    struct map committed; /* by cluster, a struct promise */
    struct map pools;     /* by NAMESPACE/NAME, a struct report_pool */
    struct map waiting;   /* by cluster, the first struct report_waiting */
    struct arena arena;
};

/* Both fill the zeroed `report`, which the caller frees whatever the result. */
MUST_CHECK bool report_read(struct report *report, const Scoring__V1__ReportRequest *message,
                            struct error *error);
MUST_CHECK bool report_of_record(struct report *report, const struct record *record,
                                 struct error *error);
void report_free(struct report *report);

NEVER_NULL struct record *report_record_new(const struct report *report, const char *key,
                                            nanos written, nanos now);

/*
 * Finds the reservations whose work has become one of the report's handles, so that it counts once.
 * `reservations` ends with NULL, and has the oldest first. `last` is the reporter's last report, or
 * NULL. The result has a state for each reservation, and lives in `arena`.
 */
NEVER_NULL enum handle_state *report_match(const struct report *report, const struct report *last,
                                           const struct reservation *const *reservations, nanos now,
                                           struct arena *arena);

#endif
