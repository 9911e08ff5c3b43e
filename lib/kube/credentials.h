/* Keeps the token and the certificates of a kube_access current. Inside lib/kube. */
#ifndef KUBE_CREDENTIALS_H
#define KUBE_CREDENTIALS_H

#include "kube/plugin.h"

/* Set the first four fields, and leave the rest zero. */
struct kube_credentials {
    uv_loop_t *loop;
    struct kube_access *access;
    /* The plugin has run. `failure` is NULL if the access now holds what it gave. */
    void (*on_renewed)(void *context, const char *failure);
    void *context;

    uint64_t generation; /* counts the runs of the plugin */
    nanos reread_at;
    bool file_failed;
    nanos expires; /* of the plugin's answer, by the wall clock */
    struct kube_plugin_run *run;
};

/* True if the access can be used now. If not, on_renewed will be called later. */
bool kube_credentials_prepare(struct kube_credentials *credentials);
/* The server refused the credentials of `generation`. False if there is no way to get others. */
bool kube_credentials_refused(struct kube_credentials *credentials, uint64_t generation);
void kube_credentials_stop(struct kube_credentials *credentials);

/* Takes a plugin's ExecCredential into `access`. An error quotes none of it. */
MUST_CHECK bool kube_credentials_parse(struct slice output, struct kube_access *access,
                                       nanos *expires, struct error *error);

#endif
