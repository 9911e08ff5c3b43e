/*
 * The only code that patches a handle. It takes decisions, sends their patches at the allowed rate,
 * and reports how each write ended; trying again is up to its user. Each patch carries the
 * resourceVersion that it was decided on, so none can land on a handle that was bound since.
 * Everything here belongs to the loop's thread.
 */
#ifndef ENGINE_WRITER_H
#define ENGINE_WRITER_H

#include "base/log.h"
#include "engine/environment.h"
#include "policy/decision.h"

enum write_outcome {
    WRITE_DONE,
    WRITE_CONFLICT, /* 409 or 404: the handle changed or vanished first */
    WRITE_FAILED,
};

/* A write is at most two patches, so it sees at most three versions. */
#define WRITE_VERSIONS_MAX 3

/* Valid during the callback only. */
struct write_report {
    const char *key;
    enum write_outcome outcome;
    const char *failure; /* unless it is WRITE_DONE */
    int status;          /* of the last patch */
    /* The version that it was decided on, then the one that each stored patch made. */
    char *const *versions;
    size_t version_count;
    struct score score; /* that it set out to write */
    bool is_superseded; /* another score was decided after it began */
    nanos submitted_at;
};

/* It is never called inside a function of this header, and must not free the writer. */
typedef void write_listener(void *context, const struct write_report *report);

struct writer;

/* Each changed score is logged at `change_level`; in a dry run, at once and in place of a patch. */
NEVER_NULL struct writer *writer_new(struct environment *env, enum log_level change_level,
                                     write_listener *on_report, void *context);
/* Drops every write. A handle that got only the first of its patches is none the worse. */
void writer_free(struct writer *writer);

/*
 * Replaces the write that waits for the decision's handle, keeping its turn, or cancels it if the
 * decision writes nothing. A write that has begun goes on. The decision is not kept.
 */
void writer_submit(struct writer *writer, const struct decision *decision, bool has_failed);
/* Cancels the handle's write, unless it has begun. */
void writer_cancel(struct writer *writer, const char *key);

bool writer_holds(const struct writer *writer, const char *key);
bool writer_has_begun(const struct writer *writer, const char *key);
size_t writer_pending(const struct writer *writer);
/* The scores that it changed, or would have in a dry run. */
size_t writer_changed(const struct writer *writer);
/* When the oldest write was submitted, by clock_now(); or 0. */
nanos writer_oldest(const struct writer *writer);

#endif
