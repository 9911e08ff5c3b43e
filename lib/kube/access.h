/* Where the API server is and how to prove who we are: plain data, inside lib/kube. */
#ifndef KUBE_ACCESS_H
#define KUBE_ACCESS_H

#include "base/arena.h"
#include "base/buf.h"
#include "kube/options.h"

#define KUBE_FILE_MAX (4 * MIB)

/* A token or PEM text. With a `path`, `text` is what that file held when it was last read. */
struct kube_material {
    const char *path;
    struct buf text;
};

/* A kubeconfig's `exec`: a program that prints credentials. */
struct kube_plugin {
    char **arguments;   /* the program first, then up to a NULL; NULL if there is no plugin */
    char **environment; /* "NAME=value", up to a NULL */
    const char *api_version;
    const char *install_hint; /* or NULL */
    bool wants_cluster;
    const char *cluster_config; /* JSON from the cluster's extensions; or NULL */
};

/* Zeroed is empty. The texts are in the arena, and NULL when unset. */
struct kube_access {
    struct arena arena;
    const char *server;
    const char *server_name;
    const char *proxy_url;
    const char *namespace;
    bool insecure;
    bool no_compression;
    struct kube_material ca, certificate, key, token;
    struct kube_plugin plugin;
    struct {
        const char **items;
        size_t count, capacity;
    } impersonation; /* request headers */
};

/* Fills the empty `access`, which must be freed even after a failure. */
MUST_CHECK bool kube_access_load(struct kube_access *access, const struct kube_options *options,
                                 struct error *error);
/* Reads the files again. One that cannot be used keeps its old text, and is the error. */
MUST_CHECK bool kube_access_reread(struct kube_access *access, struct error *error);
void kube_access_free(struct kube_access *access);

/* Each replaces the material's text, or fails and leaves it. An error quotes none of it. */
MUST_CHECK bool kube_material_set_token(struct kube_material *material, struct slice text,
                                        struct error *error);
MUST_CHECK bool kube_material_set_pem(struct kube_material *material, struct slice text,
                                      struct error *error);

#endif
