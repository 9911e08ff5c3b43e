/* DisruptionService and its JSON form, on the proxy's main port. */
#ifndef DISRUPTION_ROUTES_H
#define DISRUPTION_ROUTES_H

#include "api/route.h"
#include "disruption/budget_store.h"

/* Their context is the store, or NULL when the filter is off. */
extern const struct route disruption_routes[];

/*
 * Each form of FilterVictims takes a request's bytes and appends the answer's, which mean nothing
 * after a failure. Any thread may call.
 */
typedef enum failure_kind answer_function(struct budget_store *store, struct slice request,
                                          nanos now, struct buf *out, struct error *error);
MUST_CHECK answer_function answer_victims_proto;
MUST_CHECK answer_function answer_victims_json;

/* Ends the exchange with `answer`, or with `failure` and its `error`. */
void disruption_respond(struct http_exchange *exchange, enum failure_kind failure,
                        struct slice answer, const struct error *error);

#endif
