/* Kubeconfig files, read and merged as kubectl does: unknown fields are ignored. Inside lib/kube.
 */
#ifndef KUBE_KUBECONFIG_H
#define KUBE_KUBECONFIG_H

#include "base/json.h"
#include "kube/access.h"

struct kubeconfig_text {
    const char *path; /* for errors, and as the base of the relative paths in it */
    struct slice text;
};

/*
 * Fills the empty `access` from the current context. The first file to give a name, or a current
 * context, wins. It opens no file and runs nothing. An error names the file and the line.
 */
MUST_CHECK bool kubeconfig_parse(const struct kubeconfig_text *files, size_t count,
                                 struct kube_access *access, struct error *error);
/* The same for `paths`, joined by ":". Of several files, those that do not exist are skipped. */
MUST_CHECK bool kubeconfig_load(const char *paths, struct kube_access *into, struct error *error);

/* The `cluster` or `user` mapping of one entry in the file at `path`. */
MUST_CHECK bool kubeconfig_read_cluster(const cJSON *cluster, const char *path,
                                        struct kube_access *access, struct error *error);
MUST_CHECK bool kubeconfig_read_user(const cJSON *user, const char *path,
                                     struct kube_access *access, struct error *error);
/* As field_text, but "" counts as absent, as it does for kubectl. */
MUST_CHECK bool kubeconfig_field(const cJSON *map, const char *key, const char **value,
                                 struct error *error);

#endif
