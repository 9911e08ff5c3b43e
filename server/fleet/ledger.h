/*
 * The ledger: all load that is promised and that the figures may not show. It is an index of the
 * stored reservations and reports, and changes only as their records do. Pure; times are by
 * clock_wall(). Results are valid until the records, the figures or the time next change.
 *
 * A reservation is firm until its hold ends, and then until its cluster has figures from after
 * that. With the default hold it counts only in the order once the figures should show the work.
 */
#ifndef FLEET_LEDGER_H
#define FLEET_LEDGER_H

#include "fleet/report.h"

struct ledger;

NEVER_NULL struct ledger *ledger_new(void);
void ledger_free(struct ledger *ledger);
/* Give this to the set of records, while that is empty. */
struct record_index ledger_index(struct ledger *ledger);

/* It borrows the figures, which may be NULL. */
void ledger_set_figures(struct ledger *ledger, const struct capacity *capacity, nanos now);
/* Starts and ends what is due. */
void ledger_advance(struct ledger *ledger, nanos now);
/* It rises with each change. */
uint64_t ledger_version(const struct ledger *ledger);

/* Both change `draft`, the set that the ledger mirrors. `reservation` may point into the ledger. */
void ledger_put(struct ledger *ledger, struct records *draft,
                const struct reservation *reservation);
/* Removes the records that have ended, but for the latest few. */
void ledger_prune(struct ledger *ledger, struct records *draft);

/* NULL unless it is live. */
const struct reservation *ledger_find(const struct ledger *ledger, const char *id);
/* Whether it counts against the limits of each of its clusters. */
bool ledger_is_firm(const struct ledger *ledger, const struct reservation *live);
/* The live reservations, oldest first, and then NULL. */
NEVER_NULL const struct reservation **ledger_list(const struct ledger *ledger, struct arena *arena);

struct ledger_counts {
    size_t reservations, bookings; /* that are live; the first includes the second */
    struct map owners;             /* of size_t: how many each has */
};

NEVER_NULL const struct ledger_counts *ledger_counts(const struct ledger *ledger);

/* For placement_inputs, whose context is the ledger. */
struct promise_list ledger_promised(void *context, const char *cluster);
/* What Place has reserved on a cluster now, and what Poolboy has promised there. */
struct work_size ledger_reserved(struct ledger *ledger, const char *cluster);
struct work_size ledger_committed(struct ledger *ledger, const char *cluster);

/* The live reports, by their records' keys. */
NEVER_NULL const struct map *ledger_reports(const struct ledger *ledger);
/* False if no report has the pool. Its waiting handles leave out those that are still reserved. */
MUST_CHECK bool ledger_pool(struct ledger *ledger, const char *name, struct report_pool *pool,
                            struct arena *arena);

#endif
