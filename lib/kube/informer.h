/*
 * Follows a collection for ever: lists it, watches it, and recovers from whatever goes wrong, with
 * back-off and a line in the log. It keeps only the objects' names and versions. Everything here
 * belongs to the loop's thread.
 *
 * A watch can also miss changes and report no failure. So after each watch that said nothing, it
 * checks that the server's version has not gone back, and after ten --watch-timeouts it lists again
 * and passes on what differs.
 */
#ifndef KUBE_INFORMER_H
#define KUBE_INFORMER_H

#include "kube/client.h"

struct kube_informer_state {
    bool synced; /* a whole list has been passed on; it never turns false again */
    /* NULL while all is well. Else why we may be missing changes, and since when by clock_now(). */
    const char *failure;
    nanos broken_since;
    int status; /* the HTTP status of that failure: 404 if the server has no such kind; or 0 */
};

/* No callback runs inside kube_informer_new, and none may free the informer. */
struct kube_informer_options {
    struct kube_resource resource;
    const char *namespace; /* copied; NULL for all */
    const char *name;      /* copied; to follow one object, or NULL for all */
    /*
     * An object is new, has changed, or was listed again. It has a metadata.name, and is valid
     * during the call only. Its metadata.uid changes if it was replaced while we could not watch.
     */
    void (*on_object)(void *context, const cJSON *object);
    /*
     * An object that was passed to on_object is gone. `namespace` is "" if it had none. `last` is
     * its final state, or NULL if it vanished between two lists.
     */
    void (*on_removed)(void *context, const char *namespace, const char *name, const cJSON *last);
    /* After each whole list but a routine one, each failure, and each recovery. May be NULL. */
    void (*on_state)(void *context, const struct kube_informer_state *state);
    void *context;

    /* Zero gives the default of each. */
    nanos first_backoff, max_backoff;
};

struct kube_informer;

NEVER_NULL struct kube_informer *kube_informer_new(struct kube_client *client,
                                                   const struct kube_informer_options *options);
void kube_informer_free(struct kube_informer *informer); /* NULL is fine */

/* Valid until the loop runs again. */
const struct kube_informer_state *kube_informer_state(const struct kube_informer *informer);

#endif
