/*
 * Cuts the API server's answers into objects as the bytes arrive, wherever the reads happen to end.
 * Each object is parsed alone, so a bad one costs only itself. No sockets here.
 */
#ifndef KUBE_STREAM_H
#define KUBE_STREAM_H

#include "base/json.h"
#include "kube/nesting.h"

/* etcd stores at most 1.5 MiB, which JSON's escapes can make several times longer. */
#define KUBE_OBJECT_MAX (12 * MIB)
#define KUBE_DEPTH_MAX 64

/*
 * One JSON object, for the caller to own. A custom resource may hold anything, so what is nested
 * past KUBE_DEPTH_MAX reads as null, and \u0000 as U+FFFD.
 */
MUST_CHECK cJSON *kube_json_parse(struct slice text, struct error *error);
/* Frees a tree that held secrets, and sets the pointer to NULL. */
void kube_json_wipe(cJSON **tree);

/* Set the first three fields and leave the rest zero. */
struct kube_stream {
    enum {
        KUBE_STREAM_WATCH, /* an event on each line */
        KUBE_STREAM_LIST,  /* the items of one page */
    } kind;
    /* Gets a value that is valid during the call, or NULL and why it is unreadable. */
    void (*on_value)(void *context, const cJSON *value, const char *failure);
    void *context;

    struct kube_nesting nesting;
    bool in_array, in_item;
    struct buf value, envelope;
    bool value_too_large, envelope_too_large;
};

/* on_value must not reset the stream. */
void kube_stream_feed(struct kube_stream *stream, struct slice data);
/* At the end of a page: the list without its items, for the caller to own. */
MUST_CHECK cJSON *kube_stream_envelope(struct kube_stream *stream, struct error *error);
/* Frees what it holds, and makes it ready for another answer. */
void kube_stream_reset(struct kube_stream *stream);

#endif
