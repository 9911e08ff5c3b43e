/* A lab is what a bound handle runs. These say how much of its load the figures show. Pure. */
#ifndef MODEL_LAB_H
#define MODEL_LAB_H

#include "model/model.h"

/* A lab's load is taken to reach the figures evenly, over this time from its start. */
#define LAB_SHOW_TIME (5 * MINUTE)

/* By status.summary.state. If that is NULL or unknown, a lab is starting until it is ready. */
enum lab_state lab_state_of(const char *state, enum condition ready);

/* Whether its next run is still to come, as for a seat that is claimed before its class. */
bool lab_is_awaited(const struct handle *handle, nanos wall);
/* Whether it has been running for at least `span`. */
bool lab_has_run_for(const struct handle *handle, nanos span, nanos wall);
/* The share of its load that figures measured at `observed` do not show. */
double lab_unseen_share(const struct handle *handle, nanos observed, nanos wall);

/* Whether it started so lately that such figures may show anything from none of it to all. */
bool lab_may_partly_show(const struct handle *handle, nanos observed);

/*
 * For a caller that watches handles, and so can date a start better than the handle itself, whose
 * times Poolboy's later edits move forward. `known` is the version before `fresh`.
 */
void lab_follow(struct handle *fresh, const struct handle *known, nanos wall);

#endif
