/*
 * The only code that patches a handle. Writes wait in line, handles with no score first, and leave
 * at the allowed rate. Each patch carries the resourceVersion that it was decided on, so none can
 * land on a handle that was bound since. Everything here belongs to the loop's thread.
 */
#ifndef ENGINE_WRITER_H
#define ENGINE_WRITER_H

#include "engine/stats.h"
#include "engine/store.h"
#include "kube/client.h"

enum write_outcome {
    WRITE_DONE,
    WRITE_STALE, /* the handle changed or vanished first, or the API server says so */
    WRITE_FAILED,
};

struct write_report {
    const char *key;
    enum write_outcome outcome;
    const char *failure; /* with WRITE_FAILED */
    /* It changed again, or another score was decided, while the write was under way. */
    bool overtaken;
    bool changed_score;
    struct score from, to;
    const char *cluster; /* the one that decided; or NULL */
};

/* No callback runs inside a function of this header, and none may free the writer. */
struct writer_options {
    struct kube_client *client;
    const struct store *store;
    struct stats *stats;
    double rate;
    /* Asked just before each patch is sent. While it says no, the writes wait. */
    bool (*may_write)(void *context);
    /* Takes the state that follows the store's, for the store; NULL if the handle is gone. */
    void (*on_handle)(void *context, const char *key, struct handle *fresh, bool ours);
    void (*on_report)(void *context, const struct write_report *report);
    void *context;
};

struct writer;

NEVER_NULL struct writer *writer_new(const struct writer_options *options);
/* Drops every write. A handle that got only the first of its patches is none the worse. */
void writer_free(struct writer *writer); /* NULL is fine */

/*
 * Replaces whatever waits for the decision's handle, in its place in line. Returns false if the
 * store has moved past the decision to another score, so that it must be made again.
 */
MUST_CHECK bool writer_submit(struct writer *writer, const struct decision *decision);
bool writer_holds(const struct writer *writer, const char *key);
/* Whether the handle's next version may come from a call of ours, whose report accounts for it. */
bool writer_expects_change(const struct writer *writer, const char *key);
size_t writer_pending(const struct writer *writer);

#endif
