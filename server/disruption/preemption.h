/*
 * One extender call of Volcano or kube-scheduler: read it once, decide it against the offers as
 * often as those turn out to have changed, then write the answer. There are no sockets here.
 */
#ifndef DISRUPTION_PREEMPTION_H
#define DISRUPTION_PREEMPTION_H

#include "disruption/budget_store.h"

enum preemption_protocol {
    PREEMPTION_VOLCANO, /* preemptable and reclaimable */
    PREEMPTION_KUBE_SCHEDULER,
};

/* Start with `protocol` set and the rest zero. It points into the request, and into its arena. */
struct preemption {
    enum preemption_protocol protocol;
    size_t request_size;
    struct arena arena;
    struct arena verdicts; /* of the last decision alone */
    struct preemptor preemptor;
    struct node_victims *nodes; /* Volcano asks about one */
    size_t node_count;
    /*
     * A pod that kube-scheduler is refused may not be tried again for minutes. So while the owner
     * sets `may_wait`, a decision can set `must_wait` and offer nothing: decide again shortly.
     */
    bool may_wait, must_wait;
};

MUST_CHECK enum failure_kind preemption_read(struct preemption *call, struct slice request,
                                             struct error *error);
/* Adds what it offers to `offers`. It filters whatever the configuration says. */
MUST_CHECK enum failure_kind preemption_decide(struct preemption *call, struct budget_store *store,
                                               struct offers *offers, nanos now, nanos wall,
                                               struct error *error);
/* Appends the answer of the last decision, and counts its verdicts for the metrics. */
void preemption_write(const struct preemption *call, struct budget_store *store, struct buf *out);
void preemption_free(struct preemption *call);

#endif
