#include "scheduler/breaker.h"

/* A request is suspect for this long after a failure, so its lane cannot starve it for longer. */
#define SUSPICION_SPAN (10 * SECOND)
/* A record may sit in any of this many places, so that requests which collide all stay known. */
#define WAYS 4

/* Where the request's record is; or else the oldest record, which would make room for it. */
static size_t place_of(const struct breaker *breaker, uint64_t request)
{
    size_t oldest = request % BREAKER_RECORDS;
    for (size_t i = 0; i < WAYS; i++) {
        size_t place = (request + i) % BREAKER_RECORDS;
        if (breaker->records[place].request == request) {
            return place;
        }
        if (breaker->records[place].ended < breaker->records[oldest].ended) {
            oldest = place;
        }
    }
    return oldest;
}

static struct breaker_record record_of(const struct breaker *breaker, uint64_t request, nanos now)
{
    struct breaker_record record = breaker->records[place_of(breaker, request)];
    bool has_lapsed =
        record.failures > 0 && now >= MAX(record.ended + SUSPICION_SPAN, record.retry_after);
    return record.request == request && !has_lapsed ? record
                                                    : (struct breaker_record){.request = request};
}

static enum breaker_standing standing_of(const struct breaker_record *record)
{
    if (record->result == BREAKER_FAILED || record->result == BREAKER_FAILED_ALL) {
        return BREAKER_SUSPECT;
    }
    return record->result == BREAKER_SUCCEEDED ? BREAKER_PROVEN : BREAKER_UNTRIED;
}

static bool is_held_back(const struct breaker_streak *streak, enum breaker_standing standing)
{
    return (standing == BREAKER_SUSPECT ? streak->failures : streak->evidence) >= BREAKER_THRESHOLD;
}

enum breaker_state breaker_state(const struct breaker *breaker)
{
    if (breaker->streak.evidence < BREAKER_THRESHOLD) {
        return BREAKER_CLOSED;
    }
    for (size_t i = 0; i < BREAKER_STANDING_COUNT; i++) {
        if (breaker->streak.lanes[i].is_probing) {
            return BREAKER_HALF_OPEN;
        }
    }
    return BREAKER_OPEN;
}

enum breaker_advice breaker_advise(const struct breaker *breaker, uint64_t request, nanos now,
                                   nanos *until)
{
    struct breaker_record record = record_of(breaker, request, now);
    *until = MAX(breaker->retry_after, record.retry_after);
    if (now < *until) {
        return BREAKER_REFUSE;
    }
    if (now < record.until) {
        *until = record.until;
        return record.result == BREAKER_REJECTED ? BREAKER_REJECT : BREAKER_REFUSE;
    }
    const struct breaker_lane *lane = &breaker->streak.lanes[standing_of(&record)];
    *until = lane->until;
    if (lane->is_probing) {
        return now < lane->until ? BREAKER_WAIT : BREAKER_REFUSE;
    }
    return now < lane->until ? BREAKER_REFUSE : BREAKER_CALL;
}

struct breaker_call breaker_begin(struct breaker *breaker, uint64_t request, nanos patience,
                                  nanos now)
{
    struct breaker_record record = record_of(breaker, request, now);
    struct breaker_call call = {.request = request, .standing = standing_of(&record)};
    call.is_probe = is_held_back(&breaker->streak, call.standing);
    if (call.is_probe) {
        breaker->streak.lanes[call.standing].is_probing = true;
        breaker->streak.lanes[call.standing].until = now + patience;
    } else if (call.standing == BREAKER_SUSPECT && record.failures >= BREAKER_REQUEST_TRIES) {
        /* Copies of a forwarded request share no call, and could stall in every place at once. */
        breaker->records[place_of(breaker, request)].until = now + BREAKER_BACKOFF_MOST;
    }
    return call;
}

static nanos back_off(struct breaker *breaker, unsigned failures, nanos now)
{
    return now +
           random_backoff(&breaker->random, failures, BREAKER_BACKOFF_FIRST, BREAKER_BACKOFF_MOST);
}

static void store_record(struct breaker *breaker, struct breaker_record record,
                         enum breaker_result result, nanos now)
{
    record.result = result;
    record.ended = now;
    record.failures = result == BREAKER_SUCCEEDED ? 0 : record.failures + 1;
    record.until = record.failures < BREAKER_REQUEST_TRIES
                       ? 0
                       : back_off(breaker, record.failures - BREAKER_REQUEST_TRIES + 1, now);
    breaker->records[place_of(breaker, record.request)] = record;
}

/* What failed during an outage deserves another try as soon as it is over. */
static void end_backoffs(struct breaker *breaker)
{
    for (size_t i = 0; i < BREAKER_RECORDS; i++) {
        if (standing_of(&breaker->records[i]) == BREAKER_SUSPECT) {
            breaker->records[i].until = 0;
        }
    }
}

void breaker_end(struct breaker *breaker, struct breaker_call call, enum breaker_result result,
                 nanos now)
{
    struct breaker_streak *streak = &breaker->streak;
    struct breaker_record record = record_of(breaker, call.request, now);
    bool was_suspect = call.standing == BREAKER_SUSPECT || standing_of(&record) == BREAKER_SUSPECT;
    store_record(breaker, record, result, now);
    if (result == BREAKER_SUCCEEDED || result == BREAKER_REJECTED) {
        if (was_suspect || breaker_state(breaker) != BREAKER_CLOSED) {
            end_backoffs(breaker);
        }
        *streak = (struct breaker_streak){0};
        return;
    }
    streak->failures++;
    streak->evidence += result == BREAKER_FAILED_ALL || !was_suspect ? 1 : 0;
    /* A call that began before the probe neither ends a probe nor lengthens a back-off. */
    struct breaker_lane *lane = &streak->lanes[call.standing];
    if (lane->is_probing ? call.is_probe
                         : lane->backoffs == 0 && is_held_back(streak, call.standing)) {
        lane->is_probing = false;
        lane->until = back_off(breaker, ++lane->backoffs, now);
    }
}

static void extend(nanos *retry_after, nanos delay, nanos now)
{
    *retry_after = MAX(*retry_after, now + MIN(delay, BREAKER_RETRY_AFTER_MAX));
}

void breaker_pause(struct breaker *breaker, nanos delay, nanos now)
{
    extend(&breaker->retry_after, delay, now);
}

void breaker_pause_one(struct breaker *breaker, uint64_t request, nanos delay, nanos now)
{
    struct breaker_record *record = &breaker->records[place_of(breaker, request)];
    if (record->request == request) {
        extend(&record->retry_after, delay, now);
    }
}
