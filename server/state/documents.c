#include "state/documents.h"

#include "base/mem.h"
#include "fleet/reservations.h"
#include "state/ranking_records.h"

/* Kubernetes allows 63 and 253 bytes, and a name needs room for its suffix. */
#define NAMESPACE_MAX 63
#define CONFIGMAP_NAME_MAX 240

const struct sync_rules document_rules[DOCUMENT_COUNT] = {
    [DOCUMENT_DRAINS] = {.name = "drains",
                         .suffix = "",
                         .limits = {.retention = HOUR * 24 * 30, .bytes = 900 * KIB},
                         .write_interval = 100 * MILLISECOND,
                         .burst = 2 * SECOND,
                         .bytes_per_second = 2 * MIB},
    [DOCUMENT_RANKINGS] = {.name = "rankings",
                           .suffix = "-rankings",
                           .is_gzip = true,
                           .limits = {.bytes = 2 * MIB,
                                      .counted_kind = KIND_CLUSTER,
                                      .count = KNOWN_CLUSTERS_MAX},
                           .write_interval = 5 * SECOND,
                           .burst = 30 * SECOND,
                           .bytes_per_second = 16 * KIB},
    [DOCUMENT_RESERVATIONS] = {.name = "reservations",
                               .suffix = "-reservations",
                               .is_gzip = true,
                               .limits = {.retention = RESERVATION_EXTENSION_MAX, .bytes = 4 * MIB},
                               .write_interval = 250 * MILLISECOND,
                               .burst = 500 * MILLISECOND,
                               .bytes_per_second = 128 * KIB},
};

static bool open_files(uv_loop_t *loop, const char *path, struct document_stores *opened,
                       struct error *error)
{
    for (size_t i = 0; i < DOCUMENT_COUNT; i++) {
        /* The first store has resolved any symbolic link. */
        const char *base = i == 0 ? path : opened->stores[0]->name;
        AUTO_FREE char *name = mem_format("%s%s", base, document_rules[i].suffix);
        opened->stores[i] = file_store_new(loop, name, error);
        if (opened->stores[i] == NULL) {
            while (i-- > 0) {
                opened->stores[i]->free(opened->stores[i]);
                opened->stores[i] = NULL;
            }
            return false;
        }
    }
    return true;
}

static bool check_name(const char *name, size_t most, struct error *error)
{
    size_t len = strlen(name);
    bool is_valid = len > 0 && len <= most &&
                    strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789-.") == len &&
                    strchr("-.", name[0]) == NULL && strchr("-.", name[len - 1]) == NULL;
    return is_valid || FAIL(error,
                            "\"%.60s\" is not a Kubernetes name: use up to %zu lower-case letters, "
                            "digits and dashes",
                            name, most);
}

static struct store *open_configmap(struct kube_client *client, const char *place, const char *key,
                                    bool is_binary)
{
    const char *slash = strchr(place, '/');
    if (slash == NULL) {
        return configmap_store_new(client, kube_client_namespace(client), place, key, is_binary);
    }
    AUTO_FREE char *namespace = mem_copy(place, (size_t)(slash - place));
    return configmap_store_new(client, namespace, slash + 1, key, is_binary);
}

struct store *documents_store_beside(struct kube_client *client, const char *location,
                                     const char *key)
{
    return open_configmap(client, strchr(location, ':') + 1, key, false);
}

static bool open_configmaps(uv_loop_t *loop, const char *place, const struct kube_options *kube,
                            struct document_stores *opened, struct error *error)
{
    const char *slash = strchr(place, '/');
    const char *base = slash != NULL ? slash + 1 : place;
    AUTO_FREE char *namespace = slash != NULL ? mem_copy(place, (size_t)(slash - place)) : NULL;
    if ((namespace != NULL && !check_name(namespace, NAMESPACE_MAX, error)) ||
        !check_name(base, CONFIGMAP_NAME_MAX, error)) {
        return false;
    }
    opened->client = kube_client_new(loop, kube, error);
    if (opened->client == NULL) {
        return false;
    }
    for (size_t i = 0; i < DOCUMENT_COUNT; i++) {
        AUTO_FREE char *name = mem_format("%s%s", place, document_rules[i].suffix);
        bool is_gzip = document_rules[i].is_gzip;
        opened->stores[i] = open_configmap(opened->client, name,
                                           is_gzip ? "state.jsonl.gz" : "state.jsonl", is_gzip);
    }
    return true;
}

bool documents_open(uv_loop_t *loop, const char *location, const struct kube_options *kube,
                    struct document_stores *opened, struct error *error)
{
    struct slice rest = slice_of(location);
    if (slice_skip(&rest, "configmap:")) {
        return open_configmaps(loop, rest.data, kube, opened, error);
    }
    if (slice_skip(&rest, "file:") && rest.len > 0) {
        return open_files(loop, rest.data, opened, error);
    }
    return FAIL(error, "\"%.60s\" is neither file:PATH nor configmap:[NAMESPACE/]NAME", location);
}
