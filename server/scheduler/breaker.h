/*
 * When to leave a failing scheduler alone. It does no I/O and reads no clock.
 *
 * A request that keeps failing backs off by itself, and counts once towards the breaker however
 * often it is tried, so one set that the scheduler cannot handle shuts out no other. When several
 * different requests fail with no success between, the breaker opens: after each back-off a single
 * probe goes through, and the first success closes it.
 */
#ifndef SCHEDULER_BREAKER_H
#define SCHEDULER_BREAKER_H

#include "base/random.h"

#define BREAKER_THRESHOLD 5     /* failures that open it */
#define BREAKER_REQUEST_TRIES 3 /* failures before one request backs off */
#define BREAKER_BACKOFF_FIRST (500 * MILLISECOND)
#define BREAKER_BACKOFF_MOST (5 * SECOND)
#define BREAKER_RETRY_AFTER_MAX (10 * MINUTE)
/* How long others wait to learn how a probe went, so that a recovered scheduler gets them all. */
#define BREAKER_PROBE_WAIT (250 * MILLISECOND)
#define BREAKER_SUSPECTS 256

enum breaker_state {
    BREAKER_CLOSED,
    BREAKER_OPEN,
    BREAKER_HALF_OPEN, /* a probe is under way */
    BREAKER_STATE_COUNT,
};

/* A request that failed when it was last tried. */
struct breaker_suspect {
    uint64_t request;
    unsigned failures;
    bool was_rejected;
    uint64_t counted_at; /* the breaker's `successes` when it last counted */
    nanos until;
};

/* Zeroed but for `random`, it is closed. */
struct breaker {
    struct random random;
    enum breaker_state state;
    unsigned failures, failed_probes;
    uint64_t successes;
    nanos until;       /* of the back-off; or, when half open, of the wait for the probe */
    nanos retry_after; /* until when the scheduler asked to be left alone */
    struct breaker_suspect suspects[BREAKER_SUSPECTS];
};

enum breaker_advice {
    BREAKER_CALL,
    BREAKER_WAIT,   /* ask again at `until`, or when the probe ends */
    BREAKER_REFUSE, /* until `until` */
    BREAKER_REJECT, /* the scheduler keeps finding this request invalid */
};

enum breaker_result {
    BREAKER_SUCCEEDED,
    BREAKER_REJECTED,    /* the scheduler works, and finds the request invalid */
    BREAKER_FAILED,      /* perhaps only for this request */
    BREAKER_FAILED_ALL,  /* in a way that has nothing to do with the request */
    BREAKER_INCONCLUSIVE /* it was not given the time */
};

/* `request` is a hash that tells requests apart. */
enum breaker_advice breaker_advise(const struct breaker *breaker, uint64_t request, nanos now,
                                   nanos *until);
/* Notes a call that was advised. Returns whether it is the probe. */
bool breaker_begin(struct breaker *breaker, nanos now);
void breaker_end(struct breaker *breaker, uint64_t request, bool is_probe,
                 enum breaker_result result, nanos now);
/* Honours a Retry-After. */
void breaker_pause(struct breaker *breaker, nanos delay, nanos now);

#endif
