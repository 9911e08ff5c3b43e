/* DisruptionService and its JSON form, on the proxy's main port. */
#ifndef DISRUPTION_ROUTES_H
#define DISRUPTION_ROUTES_H

#include "api/route.h"
#include "disruption/answers.h"

/* Their context is the store, or NULL when the filter is off. */
extern const struct route disruption_routes[];

/* Ends the exchange with what `answer` makes of the body. False if that was a failure. */
bool disruption_respond(struct http_exchange *exchange, answer_function *answer,
                        struct budget_store *store, struct slice body, struct error *error);

#endif
