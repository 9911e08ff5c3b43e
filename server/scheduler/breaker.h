/*
 * The circuit breaker: when to hold calls back from a failing scheduler. It does no I/O and reads
 * no clock.
 *
 * A request that keeps failing backs off alone. When several different requests fail with no
 * success between, the breaker opens: only probes go through, and the first success closes it.
 *
 * The fault may lie with those requests and not with the scheduler, and whoever asks most often
 * would win every probe. So requests are sorted into lanes by how they last fared, and each lane
 * has a probe and a back-off of its own.
 */
#ifndef SCHEDULER_BREAKER_H
#define SCHEDULER_BREAKER_H

#include "base/random.h"

#define BREAKER_THRESHOLD 5     /* failures that open it */
#define BREAKER_REQUEST_TRIES 3 /* failures before one request backs off */
#define BREAKER_BACKOFF_FIRST (500 * MILLISECOND)
#define BREAKER_BACKOFF_MOST (2 * SECOND)
#define BREAKER_RETRY_AFTER_MAX (10 * MINUTE)
#define BREAKER_RECORDS 2048

enum breaker_state {
    BREAKER_CLOSED,
    BREAKER_OPEN,
    BREAKER_HALF_OPEN, /* a probe is under way */
    BREAKER_STATE_COUNT,
};

enum breaker_result {
    BREAKER_UNKNOWN, /* only in a record: the request has not been tried lately */
    BREAKER_SUCCEEDED,
    BREAKER_REJECTED,   /* the scheduler works, and finds the request invalid */
    BREAKER_FAILED,     /* perhaps only for this request */
    BREAKER_FAILED_ALL, /* in a way that seldom has to do with the request */
};

enum breaker_standing {
    BREAKER_UNTRIED,
    BREAKER_PROVEN,  /* its last call succeeded */
    BREAKER_SUSPECT, /* its last call failed, a short while ago */
    BREAKER_STANDING_COUNT,
};

/* How a request fared when it was last tried. */
struct breaker_record {
    uint64_t request;
    enum breaker_result result;
    unsigned failures; /* in a row, with rejections */
    nanos ended;
    nanos until;       /* of its own back-off */
    nanos retry_after; /* until when the scheduler asked not to get it */
};

struct breaker_lane {
    unsigned backoffs;
    bool is_probing;
    nanos until; /* of the back-off; or of the wait for the probe */
};

/* What has happened since the scheduler last worked. */
struct breaker_streak {
    unsigned failures; /* BREAKER_THRESHOLD of them hold back the lane of suspects */
    unsigned evidence; /* those of requests that were not suspect; as many hold back every lane */
    struct breaker_lane lanes[BREAKER_STANDING_COUNT];
};

/* Zeroed but for `random`, it is closed. */
struct breaker {
    struct random random;
    struct breaker_streak streak;
    nanos retry_after; /* until when the scheduler asked to be left alone */
    struct breaker_record records[BREAKER_RECORDS];
};

enum breaker_advice {
    BREAKER_CALL,
    BREAKER_WAIT,   /* ask again at `until`, or when the probe ends */
    BREAKER_REFUSE, /* until `until` */
    BREAKER_REJECT, /* the scheduler keeps finding this request invalid */
};

struct breaker_call {
    uint64_t request;
    enum breaker_standing standing;
    bool is_probe;
};

enum breaker_state breaker_state(const struct breaker *breaker);
/* `request` is a hash that tells requests apart. */
enum breaker_advice breaker_advise(const struct breaker *breaker, uint64_t request, nanos now,
                                   nanos *until);
/*
 * Notes a call that was advised. If it is a probe, its lane waits up to `patience` to learn how it
 * went, so that a recovered scheduler gets them all.
 */
struct breaker_call breaker_begin(struct breaker *breaker, uint64_t request, nanos patience,
                                  nanos now);
void breaker_end(struct breaker *breaker, struct breaker_call call, enum breaker_result result,
                 nanos now);
/* These honour a Retry-After: for every request, or for one whose call has just ended. */
void breaker_pause(struct breaker *breaker, nanos delay, nanos now);
void breaker_pause_one(struct breaker *breaker, uint64_t request, nanos delay, nanos now);

#endif
