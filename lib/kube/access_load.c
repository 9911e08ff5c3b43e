/* Chooses where access comes from: --kubeconfig, the pod's service account, or ~/.kube/config. */
#include <unistd.h>

#include "base/file.h"
#include "base/mem.h"
#include "io/fetch.h"
#include "kube/kubeconfig.h"

static const char *variable(const char *name)
{
    const char *value = getenv(name);
    return value != NULL && value[0] != '\0' ? value : NULL;
}

static bool use_service_account(struct kube_access *into, const char *folder, const char *host,
                                struct error *error)
{
    const char *port = variable("KUBERNETES_SERVICE_PORT");
    bool bare_ipv6 = strchr(host, ':') != NULL && host[0] != '[';
    const char *url = arena_format(&into->arena, "https://%s%s%s:%s", bare_ipv6 ? "[" : "", host,
                                   bare_ipv6 ? "]" : "", port != NULL ? port : "443");
    AUTO_FREE char *server = fetch_base_url(url, error);
    if (server == NULL) {
        return FAIL_WRAP(error, "KUBERNETES_SERVICE_HOST and KUBERNETES_SERVICE_PORT");
    }
    into->server = arena_text(&into->arena, server);
    into->token.path = arena_format(&into->arena, "%s/token", folder);
    into->ca.path = arena_format(&into->arena, "%s/ca.crt", folder);
    return true;
}

static bool exists(const char *folder, const char *name)
{
    AUTO_FREE char *path = mem_format("%s/%s", folder, name);
    return access(path, F_OK) == 0;
}

static bool find_server(struct kube_access *into, const struct kube_options *options,
                        struct error *error)
{
    if (options->kubeconfig != NULL) {
        return kubeconfig_load(options->kubeconfig, into, error);
    }
    const char *host = variable("KUBERNETES_SERVICE_HOST");
    if (host != NULL && exists(options->service_account_dir, "token")) {
        return use_service_account(into, options->service_account_dir, host, error);
    }
    const char *home = variable("HOME");
    if (home != NULL && exists(home, ".kube/config")) {
        return kubeconfig_load(arena_format(&into->arena, "%s/.kube/config", home), into, error);
    }
    if (host != NULL) {
        return FAIL(error,
                    "this pod has no %s/token: set automountServiceAccountToken, or --kubeconfig",
                    options->service_account_dir);
    }
    return FAIL(error, "no way to reach Kubernetes: this is not a pod and there is no "
                       "~/.kube/config; set --kubeconfig or KUBECONFIG");
}

static const char *pod_namespace(struct arena *arena, const char *folder)
{
    AUTO_BUF struct buf text = {0};
    struct error absent;
    if (!file_read_text(arena_format(arena, "%s/namespace", folder), KIB, &text, &absent)) {
        return NULL;
    }
    struct slice name = slice_trim(buf_slice(&text));
    return name.len > 0 ? arena_copy(arena, name) : NULL;
}

bool kube_access_load(struct kube_access *access, const struct kube_options *options,
                      struct error *error)
{
    if (!find_server(access, options, error) || !kube_access_reread(access, error)) {
        return false;
    }
    if (access->namespace == NULL) {
        access->namespace = pod_namespace(&access->arena, options->service_account_dir);
    }
    if (access->namespace == NULL) {
        access->namespace = "default";
    }
    return true;
}
