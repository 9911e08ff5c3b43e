#include "scheduler/breaker.h"

/* A request's record is forgotten when it has not failed for this long. */
#define SUSPICION_SPAN MINUTE

static bool is_suspect(const struct breaker_suspect *suspect, uint64_t request, nanos now)
{
    return suspect->failures > 0 && suspect->request == request &&
           now < suspect->until + SUSPICION_SPAN;
}

enum breaker_advice breaker_advise(const struct breaker *breaker, uint64_t request, nanos now,
                                   nanos *until)
{
    const struct breaker_suspect *suspect = &breaker->suspects[request % BREAKER_SUSPECTS];
    if (now < breaker->retry_after) {
        *until = breaker->retry_after;
        return BREAKER_REFUSE;
    }
    if (is_suspect(suspect, request, now) && now < suspect->until) {
        *until = suspect->until;
        return suspect->was_rejected ? BREAKER_REJECT : BREAKER_REFUSE;
    }
    *until = breaker->until;
    if (breaker->state == BREAKER_HALF_OPEN) {
        return now < breaker->until ? BREAKER_WAIT : BREAKER_REFUSE;
    }
    return breaker->state == BREAKER_OPEN && now < breaker->until ? BREAKER_REFUSE : BREAKER_CALL;
}

bool breaker_begin(struct breaker *breaker, nanos now)
{
    if (breaker->state == BREAKER_CLOSED) {
        return false;
    }
    breaker->state = BREAKER_HALF_OPEN;
    breaker->until = now + BREAKER_PROBE_WAIT;
    return true;
}

static nanos back_off(struct breaker *breaker, unsigned failures, nanos now)
{
    return now +
           random_backoff(&breaker->random, failures, BREAKER_BACKOFF_FIRST, BREAKER_BACKOFF_MOST);
}

/* Returns whether this is the request's first failure since the scheduler last worked. */
static bool accuse(struct breaker *breaker, uint64_t request, bool was_rejected, nanos now)
{
    struct breaker_suspect *suspect = &breaker->suspects[request % BREAKER_SUSPECTS];
    if (!is_suspect(suspect, request, now)) {
        *suspect = (struct breaker_suspect){.request = request};
    }
    bool is_first = suspect->failures == 0 || suspect->counted_at != breaker->successes;
    suspect->counted_at = breaker->successes;
    suspect->was_rejected = was_rejected;
    suspect->failures++;
    suspect->until = suspect->failures < BREAKER_REQUEST_TRIES
                         ? now
                         : back_off(breaker, suspect->failures - BREAKER_REQUEST_TRIES + 1, now);
    return is_first;
}

static void acquit(struct breaker *breaker, uint64_t request)
{
    struct breaker_suspect *suspect = &breaker->suspects[request % BREAKER_SUSPECTS];
    if (suspect->request == request) {
        suspect->failures = 0;
    }
}

static void close_breaker(struct breaker *breaker)
{
    breaker->state = BREAKER_CLOSED;
    breaker->failures = 0;
    breaker->failed_probes = 0;
    breaker->successes++;
}

static void open_breaker(struct breaker *breaker, nanos now)
{
    breaker->state = BREAKER_OPEN;
    breaker->until = back_off(breaker, breaker->failed_probes + 1, now);
}

void breaker_end(struct breaker *breaker, uint64_t request, bool is_probe,
                 enum breaker_result result, nanos now)
{
    bool counts = false;
    switch (result) {
    case BREAKER_SUCCEEDED:
        acquit(breaker, request);
        close_breaker(breaker);
        return;
    case BREAKER_REJECTED:
        accuse(breaker, request, true, now);
        close_breaker(breaker);
        return;
    case BREAKER_FAILED:
        counts = accuse(breaker, request, false, now);
        break;
    case BREAKER_FAILED_ALL:
        counts = true;
        break;
    case BREAKER_INCONCLUSIVE:
        break;
    }
    if (is_probe && breaker->state == BREAKER_HALF_OPEN) {
        breaker->failed_probes++;
        open_breaker(breaker, now);
    } else if (counts && breaker->state == BREAKER_CLOSED &&
               ++breaker->failures >= BREAKER_THRESHOLD) {
        open_breaker(breaker, now);
    }
}

void breaker_pause(struct breaker *breaker, nanos delay, nanos now)
{
    breaker->retry_after = MAX(breaker->retry_after, now + MIN(delay, BREAKER_RETRY_AFTER_MAX));
}
