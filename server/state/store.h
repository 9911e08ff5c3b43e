/*
 * Where one document is kept: a file or a ConfigMap. A store moves bytes, and refuses a write if
 * somebody else wrote since our last read or write. It belongs to the loop's thread, takes one
 * operation at a time, and never calls back from inside a call to it.
 */
#ifndef STATE_STORE_H
#define STATE_STORE_H

#include <uv.h>

#include "base/error.h"
#include "base/slice.h"
#include "kube/client.h"

enum store_outcome {
    STORE_DONE,
    STORE_CONFLICT, /* nothing was written: read again */
    STORE_FAILED,   /* a write may or may not have landed */
};

/* Valid during the callback only. */
struct store_result {
    enum store_outcome outcome;
    const char *failure; /* for STORE_FAILED */
    struct slice bytes;  /* what a read found; empty if there is no document */
};

struct store_listener {
    /* Ends each read and each write. It may start the next. */
    void (*on_done)(void *context, const struct store_result *result);
    /* Somebody else may have written. */
    void (*on_change)(void *context);
    void *context;
};

struct store {
    char *name;                     /* for messages: a path, or "ConfigMap NAMESPACE/NAME" */
    bool is_blind;                  /* on_change may be missing changes; the store has logged why */
    struct store_listener listener; /* the owner sets it before the loop runs */
    void (*read)(struct store *store);
    /* Follows a read or a write that succeeded. It copies `bytes`. */
    void (*write)(struct store *store, struct slice bytes);
    /* Abandons what is under way, with no further callback. */
    void (*free)(struct store *store);
};

/* Fails unless the folder exists, and `path` is a regular file or nothing yet. */
MUST_CHECK struct store *file_store_new(uv_loop_t *loop, const char *path, struct error *error);
/* The document is one key of the ConfigMap. `key` is static. */
NEVER_NULL struct store *configmap_store_new(struct kube_client *client, const char *namespace,
                                             const char *name, const char *key, bool is_binary);

#endif
