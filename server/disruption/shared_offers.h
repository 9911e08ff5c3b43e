/*
 * Decides extender calls against the offers that all replicas share. One call at a time, it reads
 * them, decides, and writes them back if no replica has written since. It belongs to one loop.
 */
#ifndef DISRUPTION_SHARED_OFFERS_H
#define DISRUPTION_SHARED_OFFERS_H

#include <sys/queue.h>

#include "disruption/preemption.h"
#include "state/store.h"

/* Its owner keeps it until `done`, or until it has cancelled it. */
struct offer_request {
    struct preemption preemption;
    /* Runs once, and may do so inside shared_offers_decide. */
    void (*done)(struct offer_request *request, enum failure_kind failure,
                 const struct error *error);
    bool is_queued;
    TAILQ_ENTRY(offer_request) link;
};

struct shared_offers;

/* Takes `store` over. With no store, the offers are this process's alone. */
NEVER_NULL struct shared_offers *shared_offers_new(struct budget_store *budgets,
                                                   struct store *store);
void shared_offers_free(struct shared_offers *shared); /* once no request waits; NULL is fine */

void shared_offers_decide(struct shared_offers *shared, struct offer_request *request);
void shared_offers_cancel(struct shared_offers *shared, struct offer_request *request);

#endif
