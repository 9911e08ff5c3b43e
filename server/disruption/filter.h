/* Decides which of a list of pods could be evicted, in order, within their budgets. Pure. */
#ifndef DISRUPTION_FILTER_H
#define DISRUPTION_FILTER_H

#include "disruption/offers.h"

#define FILTER_PODS_MAX 50000

enum protection {
    PROTECTION_NONE, /* a victim */
    PROTECTION_SYSTEM,
    PROTECTION_EXHAUSTED,
    PROTECTION_OFFERED,
    PROTECTION_OUTDATED,
    PROTECTION_MULTIPLE,
    PROTECTION_BACKLOGGED,
    PROTECTION_INVALID,
};

#define PROTECTION_COUNT (PROTECTION_INVALID + 1)

/* The API's `reason`; "" for PROTECTION_NONE. */
NEVER_NULL const char *protection_reason(enum protection protection);

struct verdict {
    enum protection protection;
    const char *budget;  /* the name of the one that protects the pod; or NULL */
    const char *charged; /* the id of the budget whose disruption it spends; or NULL */
    bool is_new_offer;
    bool may_go_soon; /* it is protected only by offers that have yet to settle */
};

struct filter_query {
    const struct pod *pods; /* which have passed pod_prepare */
    size_t count;
    const struct offers *offers; /* to count against the budgets; or NULL */
    struct preemptor preemptor;  /* if there are offers */
};

/*
 * Gives one verdict for each pod, in the arena. One that is listed again gets the same verdict, at
 * no charge; it is an error if the two listings differ.
 */
MUST_CHECK struct verdict *filter_victims(const struct budgets *budgets,
                                          const struct filter_query *query, struct arena *arena,
                                          struct error *error);

#endif
