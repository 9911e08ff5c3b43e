/*
 * Calls to a Kubernetes API server. Everything here belongs to the loop's thread. An idle client
 * does not keep the loop running.
 */
#ifndef KUBE_CLIENT_H
#define KUBE_CLIENT_H

#include <uv.h>

#include "base/json.h"
#include "kube/options.h"

struct kube_client;
struct kube_call;

/*
 * Finds the server and the credentials: --kubeconfig, else the pod's service account, else
 * ~/.kube/config. It reads files but makes no call, so a failure is a wrong setting.
 */
MUST_CHECK struct kube_client *kube_client_new(uv_loop_t *loop, const struct kube_options *options,
                                               struct error *error);
/* Cancels the calls in flight. Free its lists and informers first. NULL is fine. */
void kube_client_free(struct kube_client *client);

/* The context's namespace, else the pod's, else "default". */
const char *kube_client_namespace(const struct kube_client *client);
const char *kube_client_server(const struct kube_client *client); /* its URL */
uv_loop_t *kube_client_loop(const struct kube_client *client);
nanos kube_client_watch_timeout(const struct kube_client *client);

/* A kind of object. Both texts are constants. */
struct kube_resource {
    const char *api_version; /* "policy/v1"; "v1" for the core group */
    const char *plural;      /* "poddisruptionbudgets" */
};

enum kube_verb {
    KUBE_GET,    /* with no name: the collection */
    KUBE_CREATE, /* takes no name */
    KUBE_UPDATE,
    KUBE_PATCH,  /* a JSON merge patch */
    KUBE_DELETE, /* the body is DeleteOptions */
};

/* Valid during the callback only. */
struct kube_response {
    /* NULL on success. Else one line that is fit for a log: it never quotes an object. */
    const char *failure;
    int status; /* HTTP; 0 if no answer came, and then a write may or may not have landed */
    const cJSON *object; /* the answer; after a failure, the server's Status or NULL */
    nanos retry_after;   /* how long the server asks us to wait (with 429, say); or 0 */
};

/* kube_call_start copies all that it needs. */
struct kube_request {
    enum kube_verb verb;
    struct kube_resource resource; /* with no plural, a GET reads the group's discovery document */
    const char *namespace;         /* NULL for all of them, or for a kind that has none */
    const char *name;              /* any text: it is escaped, or the call fails */
    const char *subresource;       /* "status"; or NULL */
    const char *query;             /* already escaped, with no "?"; or NULL */
    const cJSON *body;
    nanos timeout; /* for the whole call, with any wait for credentials; 0 for 30 s */
    /* If set, the body of a 200 is passed here as it arrives, and the response has no object. */
    void (*on_data)(void *context, struct slice data);
    /*
     * Called once, never from inside kube_call_start; the call is already gone. Either callback may
     * start and cancel calls, and this one may free the client.
     */
    void (*on_done)(void *context, const struct kube_response *response);
    void *context;
};

/* Nothing is retried, except once after a 401, with fresh credentials. */
NEVER_NULL struct kube_call *kube_call_start(struct kube_client *client,
                                             const struct kube_request *request);
/* Ends a call with no further callback. NULL is fine. */
void kube_call_cancel(struct kube_call *call);

#endif
