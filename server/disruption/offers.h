/*
 * The pods that schedulers were told they may delete. A budget's status shows a deletion only some
 * time later, so each offer counts against its budget until the status falls, or OFFER_HOLD passes.
 * A status does not say why it fell, so no fall ends an offer before OFFER_SETTLE: by then the
 * offer's own fall has come too, on top of any for a pod that failed or was evicted meanwhile.
 * Pure. Replicas share the offers, so their times are by the wall clock.
 */
#ifndef DISRUPTION_OFFERS_H
#define DISRUPTION_OFFERS_H

#include "base/buf.h"
#include "disruption/budget.h"

#define OFFER_HOLD (10 * SECOND)
#define OFFER_SETTLE (2 * SECOND)
#define OFFERS_MAX 4096

/* Neither scheduler says what it did with an offer, but Volcano's later calls can show it. */
enum offer_state {
    OFFER_TAKEN,    /* kube-scheduler deletes all that we offer */
    OFFER_POSSIBLE, /* Volcano deletes some of it, if the whole gang then fits */
    OFFER_LATEST,   /* the same, from Volcano's last call, whose node it may yet pass over */
};

/* Zeroed is empty and ready. */
struct offers {
    struct map budgets; /* by the budget's id */
    size_t count;
    char *latest_task; /* that Volcano last asked for */
    bool changed;      /* by more than time; the owner clears it */
};

/* Who is asking. Only Volcano names a task and its job. */
struct preemptor {
    const char *task, *job;
    nanos wall;
};

void offers_expire(struct offers *offers, nanos wall);
/* Takes back what a call from Volcano about these pods shows that it has not used. */
void offers_withdraw(struct offers *offers, const struct preemptor *preemptor,
                     const struct pod *pods, size_t count);

/* Those against one budget. NULL if there are none, which the next two calls take. */
const struct budget_offers *offers_against(const struct offers *offers,
                                           const struct budget *budget);
/* How many more pods the budget has room for at `wall`, for a task of `job`, which may be NULL. */
int64_t offers_room(const struct budget_offers *offered, const struct budget *budget,
                    const char *job, nanos wall);
struct offer *offers_find(const struct budget_offers *offered, const struct pod *pod); /* or NULL */

void offers_add(struct offers *offers, const struct preemptor *preemptor, const char *budget_id,
                const struct pod *pod, enum offer_state state);

void offers_write(const struct offers *offers, struct buf *out);
/* Replaces them with what offers_write wrote. It skips whatever it cannot read. */
void offers_read(struct offers *offers, struct slice text);
void offers_free(struct offers *offers); /* leaves it empty and ready */

#endif
