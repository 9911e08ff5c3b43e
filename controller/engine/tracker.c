#include "engine/tracker.h"

#include <assert.h>

#include "base/mem.h"
#include "base/text.h"
#include "model/record.h"

#define FIRST_YIELD (100 * MILLISECOND)
#define FIRST_REREAD SECOND
/* Once or twice may be a person at work. */
#define OVERWRITES_TO_WARN 3
/* A conflict is usually just a change that the watch has yet to show. */
#define CONFLICTS_TO_FAIL 3

enum phase {
    HANDLE_IDLE,     /* it may be written to */
    HANDLE_UNSEEN,   /* the watch has not shown our last write */
    HANDLE_RETRYING, /* that write failed */
    HANDLE_YIELDING, /* someone else undid it */
};

struct handle_state {
    enum phase phase;
    nanos due; /* when the phase ends; 0 while it is idle */

    struct score score; /* that the last write set out to give it */
    char *versions[WRITE_VERSIONS_MAX];
    size_t version_count; /* 0 unless it is unseen */
    bool is_superseded;

    unsigned failures, overwrites, rereads; /* each in a row */
    bool has_failed;                        /* false while it has only had a conflict or two */
    nanos failing_since, reread_at;
};

static struct handle_state *find(const struct tracker *tracker, const char *key)
{
    return map_get(&tracker->handles, slice_of(key));
}

static struct handle_state *find_or_add(struct tracker *tracker, const char *key)
{
    return map_get_or_add(&tracker->handles, slice_of(key), sizeof(struct handle_state));
}

static void drop_versions(struct handle_state *state)
{
    while (state->version_count > 0) {
        free(state->versions[--state->version_count]);
    }
}

static void free_state(void *state)
{
    if (state != NULL) {
        drop_versions(state);
        free(state);
    }
}

void tracker_free(struct tracker *tracker)
{
    map_free(&tracker->handles, free_state);
}

void tracker_forget(struct tracker *tracker, const char *key)
{
    free_state(map_remove(&tracker->handles, slice_of(key)));
}

void tracker_resync(struct tracker *tracker)
{
    MAP_EACH (entry, &tracker->handles) {
        struct handle_state *state = entry.value;
        state->overwrites = state->phase == HANDLE_YIELDING ? state->overwrites : 0;
    }
}

static nanos back_off(struct tracker *tracker, unsigned count, nanos first, nanos now)
{
    return now + random_backoff(&tracker->random, count, MIN(first, tracker->longest_backoff),
                                tracker->longest_backoff);
}

static void enter(struct tracker *tracker, struct handle_state *state, enum phase phase, nanos due)
{
    assert((phase == HANDLE_IDLE) == (due == 0));
    drop_versions(state);
    state->phase = phase;
    state->due = due;
    tracker->next_due = earliest(tracker->next_due, due);
}

static void end_failures(struct handle_state *state)
{
    state->failures = 0;
    state->has_failed = false;
    state->failing_since = 0;
}

/*
 * Each patch required the version before it, so nobody else's change lies between the write's
 * versions. Any other version is therefore someone else's, and came after them.
 */
static bool see_version(struct tracker *tracker, struct handle_state *state, const char *version,
                        nanos now)
{
    assert(state->phase == HANDLE_UNSEEN && state->version_count > 0);
    bool is_last = text_equal(version, state->versions[state->version_count - 1]);
    for (size_t i = 0; !is_last && i < state->version_count; i++) {
        if (text_equal(version, state->versions[i])) {
            return false;
        }
    }
    if (state->failures > 0) {
        enter(tracker, state, HANDLE_RETRYING,
              back_off(tracker, state->failures, FIRST_RETRY, now));
    } else {
        enter(tracker, state, HANDLE_IDLE, 0);
    }
    return !is_last || state->is_superseded;
}

static void note_failure(struct handle_state *state, const struct write_report *report)
{
    state->failing_since = earliest(state->failing_since, report->submitted_at);
    if (++state->failures < CONFLICTS_TO_FAIL && report->outcome == WRITE_CONFLICT) {
        log_debug("a handle changed before our patch; deciding again",
                  LOG_TEXT("handle", report->key));
    } else if (!state->has_failed) {
        state->has_failed = true;
        log_error("cannot patch a handle", LOG_TEXT("handle", report->key),
                  LOG_TEXT("error", report->failure));
    }
}

bool tracker_on_report(struct tracker *tracker, const struct write_report *report,
                       const struct handle *current, nanos now)
{
    if (current == NULL || current->bound) {
        return false;
    }
    struct handle_state *state = find_or_add(tracker, report->key);
    if (report->outcome == WRITE_DONE) {
        end_failures(state);
    } else {
        note_failure(state, report);
    }
    enter(tracker, state, HANDLE_UNSEEN, now + WATCH_WAIT);
    state->score = report->score;
    state->is_superseded = report->is_superseded;
    for (size_t i = 0; i < report->version_count; i++) {
        state->versions[state->version_count++] = mem_text(report->versions[i]);
    }
    return see_version(tracker, state, current->resource_version, now);
}

static bool undoes_our_write(const struct handle *old, const struct handle *fresh)
{
    return old != NULL && old->record.state == RECORD_PRESENT &&
           (!score_equal(old->score, fresh->score) || !record_equal(&old->record, &fresh->record) ||
            (old->cached.count > 0 && fresh->cached.count == 0));
}

bool tracker_on_change(struct tracker *tracker, const char *key, const struct handle *old,
                       const struct handle *fresh, nanos now)
{
    struct handle_state *state = find(tracker, key);
    if (state != NULL && state->phase == HANDLE_UNSEEN) {
        return see_version(tracker, state, fresh->resource_version, now);
    }
    /* Two writers that answered each other at once would keep Poolboy busy for ever. */
    if (undoes_our_write(old, fresh) && (state == NULL || state->phase == HANDLE_IDLE)) {
        state = find_or_add(tracker, key);
        enter(tracker, state, HANDLE_YIELDING,
              back_off(tracker, ++state->overwrites, FIRST_YIELD, now));
        if (state->overwrites == OVERWRITES_TO_WARN) {
            log_warn("another writer keeps undoing our patches; slowing down",
                     LOG_TEXT("handle", key));
        }
    }
    return true;
}

bool tracker_admits(struct tracker *tracker, const char *key, const struct decision *decision)
{
    struct handle_state *state = find(tracker, key);
    if (state == NULL) {
        return true;
    }
    bool is_new = !score_equal(state->score, decision->score);
    if (state->phase == HANDLE_UNSEEN || state->phase == HANDLE_YIELDING) {
        state->is_superseded |= is_new;
        return false;
    }
    /* A new withdrawal may well succeed where the other write failed, and it cannot wait. */
    if (is_new && decision_is_withdrawal(decision)) {
        enter(tracker, state, HANDLE_IDLE, 0);
        end_failures(state);
    } else if (state->phase == HANDLE_IDLE && !decision_writes(decision)) {
        end_failures(state);
    }
    return state->phase == HANDLE_IDLE;
}

bool tracker_has_failed(const struct tracker *tracker, const char *key)
{
    const struct handle_state *state = find(tracker, key);
    return state != NULL && state->has_failed;
}

void tracker_reread(struct tracker *tracker, const char *key, bool is_wanted, nanos now)
{
    struct handle_state *state = is_wanted ? find_or_add(tracker, key) : find(tracker, key);
    if (is_wanted && state->reread_at == 0) {
        state->reread_at = back_off(tracker, ++state->rereads, FIRST_REREAD, now);
        tracker->next_due = earliest(tracker->next_due, state->reread_at);
    } else if (!is_wanted && state != NULL) {
        state->rereads = 0;
    }
}

bool tracker_take_due(struct tracker *tracker, nanos now,
                      void (*reread)(void *context, const char *key), void *context)
{
    if (tracker->next_due == 0 || now < tracker->next_due) {
        return false;
    }
    bool must_decide = false;
    tracker->next_due = 0;
    MAP_EACH (entry, &tracker->handles) {
        struct handle_state *state = entry.value;
        if (state->phase != HANDLE_IDLE && state->due <= now) {
            enter(tracker, state, HANDLE_IDLE, 0);
            must_decide = true;
        }
        if (state->reread_at != 0 && state->reread_at <= now) {
            state->reread_at = 0;
            reread(context, entry.key);
        }
        nanos due = earliest(state->due, state->reread_at);
        tracker->next_due = earliest(tracker->next_due, due);
        if (due == 0 && state->failures + state->overwrites + state->rereads == 0) {
            tracker_forget(tracker, entry.key);
        }
    }
    return must_decide;
}

void tracker_measure(const struct tracker *tracker, struct gauges *gauges)
{
    MAP_EACH (entry, &tracker->handles) {
        const struct handle_state *state = entry.value;
        gauges->failing_handles += state->has_failed;
        gauges->oldest_due = earliest(gauges->oldest_due, state->failing_since);
    }
}
