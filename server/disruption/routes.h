/* DisruptionService and its JSON form, on the proxy's main port. */
#ifndef DISRUPTION_ROUTES_H
#define DISRUPTION_ROUTES_H

#include "api/route.h"
#include "disruption/answers.h"

/* Their context is the store, or NULL when the filter is off. */
extern const struct route disruption_routes[];

/* Ends the exchange with `answer`, or with the failure that `outcome` and `error` describe. */
void disruption_respond(struct http_exchange *exchange, enum filter_outcome outcome,
                        struct slice answer, const struct error *error);

#endif
