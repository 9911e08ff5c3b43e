/*
 * FilterVictims, in both its forms: a request's bytes in, the answer's bytes appended
 * to `out`. There are no sockets here, and any thread may call. After a failure, `out` means
 * nothing.
 */
#ifndef DISRUPTION_ANSWERS_H
#define DISRUPTION_ANSWERS_H

#include "disruption/budget_store.h"

typedef enum filter_outcome answer_function(struct budget_store *store, struct slice request,
                                            nanos now, struct buf *out, struct error *error);

MUST_CHECK answer_function answer_victims_proto;
MUST_CHECK answer_function answer_victims_json;

#endif
