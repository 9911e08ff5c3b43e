/* Filling in a scoring_error. */
#ifndef LIBSCORING_FAILURE_H
#define LIBSCORING_FAILURE_H

#include <scoring.h>

#include "base/macros.h"
#include "base/slice.h"

/* The code follows from the cause. `error` may be NULL. */
void failure_set(struct scoring_error *error, enum scoring_cause cause, const char *format, ...)
    PRINTF_LIKE(3, 4);
/* As failure_set, with ": " and the text of an errno value after `what`. */
void failure_errno(struct scoring_error *error, enum scoring_cause cause, const char *what,
                   int number);
/* A status from the proxy, whose message may hold any bytes. A code we do not know is UNKNOWN. */
void failure_from_proxy(struct scoring_error *error, int64_t code, struct slice message);

#define FAILURE(error, ...) (failure_set((error), __VA_ARGS__), false)
#define FAILURE_MEMORY(error) FAILURE((error), SCORING_CAUSE_SYSTEM, "out of memory")
#define MALFORMED(error, what) FAILURE((error), SCORING_CAUSE_ANSWER, "malformed answer: %s", what)

#endif
