/*
 * One pass over a collection, in pages. Objects are parsed one at a time as they arrive, so memory
 * does not grow with the collection. Everything here belongs to the loop's thread.
 */
#ifndef KUBE_LIST_H
#define KUBE_LIST_H

#include "kube/client.h"

/* Valid during the callback only. */
struct kube_list_result {
    const char *failure; /* NULL if every page was read */
    int status;          /* of the call that failed: 404 if the server has no such kind */
    nanos retry_after;
    const char *resource_version; /* to watch from; NULL after a failure */
};

struct kube_list_options {
    struct kube_resource resource;
    const char *namespace; /* copied; NULL for all */
    const char *name;      /* copied; to list one object, or NULL for all */
    size_t page_size;      /* 0 for the default */
    /*
     * When the server's snapshot expires between pages, the list goes on in a newer one. If this is
     * set it fails instead, with status 410.
     */
    bool one_snapshot;
    /*
     * Called once for each object, which has a metadata.name and is valid during the call only. One
     * that cannot be read is logged and skipped. It must not cancel the list.
     */
    void (*on_object)(void *context, const cJSON *object);
    /* Called once, never from inside kube_list_start. The list is already gone. */
    void (*on_done)(void *context, const struct kube_list_result *result);
    void *context;
};

struct kube_list;

/* A page that gets 429 is asked for again a few times; any other failure ends the list. */
NEVER_NULL struct kube_list *kube_list_start(struct kube_client *client,
                                             const struct kube_list_options *options);
/* Ends a list with no further callback. NULL is fine. */
void kube_list_cancel(struct kube_list *list);

#endif
