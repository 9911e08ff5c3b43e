#include "engine/write_tracker.h"

#include "base/mem.h"
#include "base/text.h"
#include "model/record.h"

#define FIRST_OVERWRITE_BACKOFF (100 * MILLISECOND)
/* Once or twice may be a person at work. */
#define OVERWRITES_TO_WARN 3
/* A conflict is usually just a change that the watch has yet to show. */
#define CONFLICTS_TO_FAIL 3

struct unseen_write {
    char *versions[WRITE_VERSIONS_MAX];
    size_t version_count;
    struct score score;
    bool is_superseded;
};

struct failing_write {
    nanos due_since;
    struct score score;
    bool has_failed; /* false while it has only had a conflict or two */
};

struct write_tracker write_tracker_make(nanos longest_backoff, uint64_t seed)
{
    return (struct write_tracker){
        .unseen_ends = queue_make(WATCH_WAIT, WATCH_WAIT, seed),
        .retries = queue_make(FIRST_RETRY, longest_backoff, seed),
        .overwritten = queue_make(FIRST_OVERWRITE_BACKOFF, longest_backoff, seed),
    };
}

static void free_unseen(void *pointer)
{
    struct unseen_write *write = pointer;
    for (size_t i = 0; write != NULL && i < write->version_count; i++) {
        free(write->versions[i]);
    }
    free(write);
}

void write_tracker_free(struct write_tracker *tracker)
{
    map_free(&tracker->unseen, free_unseen);
    map_free(&tracker->failing, free);
    queue_free(&tracker->unseen_ends);
    queue_free(&tracker->retries);
    queue_free(&tracker->overwritten);
}

static void end_unseen(struct write_tracker *tracker, const char *key)
{
    queue_drop(&tracker->unseen_ends, key);
    free_unseen(map_remove(&tracker->unseen, slice_of(key)));
}

static void end_failing(struct write_tracker *tracker, const char *key)
{
    queue_drop(&tracker->retries, key);
    free(map_remove(&tracker->failing, slice_of(key)));
}

void write_tracker_forget(struct write_tracker *tracker, const char *key)
{
    end_unseen(tracker, key);
    end_failing(tracker, key);
    queue_drop(&tracker->overwritten, key);
}

void write_tracker_resync(struct write_tracker *tracker)
{
    queue_forget_idle(&tracker->overwritten);
}

/*
 * Each patch required the version before it, so nobody else's change lies between the write's
 * versions. Any other version is therefore someone else's, and came after them.
 */
static bool see_version(struct write_tracker *tracker, const char *key,
                        const struct unseen_write *write, const char *version)
{
    bool is_last = text_equal(version, write->versions[write->version_count - 1]);
    for (size_t i = 0; !is_last && i < write->version_count; i++) {
        if (text_equal(version, write->versions[i])) {
            return false;
        }
    }
    bool must_decide = !is_last || write->is_superseded;
    end_unseen(tracker, key);
    return must_decide;
}

static void note_failure(struct write_tracker *tracker, const struct write_report *report,
                         nanos now)
{
    struct failing_write *write = map_get(&tracker->failing, slice_of(report->key));
    if (write == NULL) {
        write = mem_alloc(sizeof *write);
        write->due_since = report->submitted_at;
        map_put(&tracker->failing, slice_of(report->key), write);
    }
    write->score = report->score;
    unsigned failures = queue_retry(&tracker->retries, report->key, now);
    if (report->outcome == WRITE_CONFLICT && failures < CONFLICTS_TO_FAIL) {
        log_debug("a handle changed before our patch; deciding again",
                  LOG_TEXT("handle", report->key));
    } else if (!write->has_failed) {
        write->has_failed = true;
        log_error("cannot patch a handle", LOG_TEXT("handle", report->key),
                  LOG_TEXT("error", report->failure));
    }
}

bool write_tracker_on_report(struct write_tracker *tracker, const struct write_report *report,
                             const struct handle *current, nanos now)
{
    if (current == NULL || current->bound) {
        return false;
    }
    if (report->outcome == WRITE_DONE) {
        end_failing(tracker, report->key);
    } else {
        note_failure(tracker, report, now);
    }
    struct unseen_write *write = mem_alloc(sizeof *write);
    *write = (struct unseen_write){
        .version_count = report->version_count,
        .score = report->score,
        .is_superseded = report->is_superseded,
    };
    for (size_t i = 0; i < report->version_count; i++) {
        write->versions[i] = mem_text(report->versions[i]);
    }
    free_unseen(map_put(&tracker->unseen, slice_of(report->key), write));
    queue_add(&tracker->unseen_ends, report->key, now + WATCH_WAIT);
    return see_version(tracker, report->key, write, current->resource_version);
}

static bool undoes_our_write(const struct handle *old, const struct handle *fresh)
{
    return old != NULL && old->record.state == RECORD_PRESENT &&
           (!score_equal(old->score, fresh->score) || !record_equal(&old->record, &fresh->record) ||
            (old->cached.count > 0 && fresh->cached.count == 0));
}

bool write_tracker_on_change(struct write_tracker *tracker, const char *key,
                             const struct handle *old, const struct handle *fresh, nanos now)
{
    const struct unseen_write *write = map_get(&tracker->unseen, slice_of(key));
    if (write != NULL) {
        return see_version(tracker, key, write, fresh->resource_version);
    }
    /* Two writers that answered each other at once would keep Poolboy busy for ever. */
    if (undoes_our_write(old, fresh) && !queue_holds(&tracker->overwritten, key) &&
        queue_retry(&tracker->overwritten, key, now) == OVERWRITES_TO_WARN) {
        log_warn("another writer keeps undoing our patches; slowing down", LOG_TEXT("handle", key));
    }
    return true;
}

bool write_tracker_admits(struct write_tracker *tracker, const char *key,
                          const struct decision *decision)
{
    struct unseen_write *unseen = map_get(&tracker->unseen, slice_of(key));
    if (unseen != NULL) {
        unseen->is_superseded |= !score_equal(unseen->score, decision->score);
        return false;
    }
    const struct failing_write *failing = map_get(&tracker->failing, slice_of(key));
    if (failing != NULL && decision_is_withdrawal(decision) &&
        !score_equal(failing->score, decision->score)) {
        /* It may well succeed where the other write failed, and it cannot wait. */
        end_failing(tracker, key);
    }
    if (queue_holds(&tracker->retries, key) || queue_holds(&tracker->overwritten, key)) {
        return false;
    }
    if (!decision_writes(decision)) {
        end_failing(tracker, key);
    }
    return true;
}

bool write_tracker_has_failed(const struct write_tracker *tracker, const char *key)
{
    const struct failing_write *write = map_get(&tracker->failing, slice_of(key));
    return write != NULL && write->has_failed;
}

struct visitor {
    struct write_tracker *tracker;
    void (*visit)(void *context, const char *key);
    void *context;
};

static void stop_waiting(void *context, const char *key)
{
    const struct visitor *visitor = context;
    end_unseen(visitor->tracker, key);
    visitor->visit(visitor->context, key);
}

void write_tracker_take_due(struct write_tracker *tracker, nanos now,
                            void (*visit)(void *context, const char *key), void *context)
{
    queue_take(&tracker->unseen_ends, now, stop_waiting,
               &(struct visitor){tracker, visit, context});
    queue_take(&tracker->retries, now, visit, context);
    queue_take(&tracker->overwritten, now, visit, context);
}

nanos write_tracker_next_due(const struct write_tracker *tracker)
{
    nanos backoff = MIN(tracker->retries.next_due, tracker->overwritten.next_due);
    return MIN(backoff, tracker->unseen_ends.next_due);
}

void write_tracker_measure(const struct write_tracker *tracker, struct gauges *gauges)
{
    MAP_EACH (entry, &tracker->failing) {
        const struct failing_write *write = entry.value;
        gauges->failing_handles += write->has_failed;
        gauges->oldest_due = earliest(gauges->oldest_due, write->due_since);
    }
}
