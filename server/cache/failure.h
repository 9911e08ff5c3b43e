/* Why a call fails. The API turns each kind into an HTTP status and a gRPC code. */
#ifndef CACHE_FAILURE_H
#define CACHE_FAILURE_H

#include "base/clock.h"

enum failure_kind {
    FAILURE_NONE,
    FAILURE_UNAUTHENTICATED,
    FAILURE_FORBIDDEN,
    FAILURE_INVALID, /* by our rules or by the scheduler's */
    FAILURE_TOO_LARGE,
    FAILURE_NO_ROUTE,
    FAILURE_NOT_FOUND, /* the cluster or reservation that the request names */
    FAILURE_NO_ROOM,   /* no cluster fits */
    FAILURE_UNSUPPORTED,
    FAILURE_OVER_LIMIT, /* the caller asks for too much */
    FAILURE_SCHEDULER,  /* it is down, refuses our key or answers nonsense */
    FAILURE_HELD_BACK,  /* we did not ask it, or cannot answer for now */
    FAILURE_TIMEOUT,
};

struct failure {
    enum failure_kind kind;
    nanos retry_after; /* or 0 */
    char message[240]; /* for the caller; valid UTF-8 */
};

struct failure failure_of(enum failure_kind kind, const char *format, ...) PRINTF_LIKE(2, 3);

#endif
