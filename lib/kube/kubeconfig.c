#include "kube/kubeconfig.h"

#include <errno.h>
#include <unistd.h>

#include "base/field.h"
#include "base/file.h"
#include "base/mem.h"
#include "base/text.h"
#include "kube/stream.h"

#define FILES_MAX 64

struct merged {
    const struct kubeconfig_text *files;
    cJSON *trees[FILES_MAX];
    size_t count;
};

/* A named cluster, user or context, and the file that it is in. */
struct entry {
    const cJSON *body;
    const char *path;
};

static void merged_free(struct merged *merged)
{
    for (size_t i = 0; i < merged->count; i++) {
        kube_json_wipe(&merged->trees[i]);
    }
}

static bool check_file(const cJSON *tree, const char **current, struct error *error)
{
    const cJSON *checked = NULL;
    return field_object(tree, "", &checked, error) &&
           field_list(tree, "clusters", &checked, error) &&
           field_list(tree, "users", &checked, error) &&
           field_list(tree, "contexts", &checked, error) &&
           kubeconfig_field(tree, "current-context", current, error);
}

static bool find_entry(const struct merged *merged, const char *kind, const char *name,
                       struct entry *found, struct error *error)
{
    AUTO_FREE char *plural = mem_format("%ss", kind);
    for (size_t i = 0; i < merged->count; i++) {
        JSON_EACH (entry, json_get(merged->trees[i], plural)) {
            const cJSON *label = json_get(entry, "name");
            if (label != NULL && text_equal(field_scalar(label), name)) {
                *found = (struct entry){.path = merged->files[i].path};
                return field_object(entry, kind, &found->body, error) ||
                       FAIL_WRAP(error, "%s", found->path);
            }
        }
    }
    return FAIL(error, "%s%s: there is no %s named \"%s\"", merged->files[0].path,
                merged->count > 1 ? " and the files after it" : "", kind, name);
}

static bool read_entry(const struct merged *merged, const char *kind, const char *name,
                       bool (*read)(const cJSON *, const char *, struct kube_access *,
                                    struct error *),
                       struct kube_access *into, struct error *error)
{
    struct entry entry;
    if (!find_entry(merged, kind, name, &entry, error)) {
        return false;
    }
    return entry.body == NULL || read(entry.body, entry.path, into, error) ||
           FAIL_WRAP(error, "%s", entry.path);
}

static bool read_context(const struct merged *merged, const char *name, struct kube_access *into,
                         struct error *error)
{
    struct entry context;
    if (!find_entry(merged, "context", name, &context, error)) {
        return false;
    }
    const char *cluster = NULL;
    const char *user = NULL;
    const char *namespace = NULL;
    if (!(kubeconfig_field(context.body, "cluster", &cluster, error) &&
          kubeconfig_field(context.body, "user", &user, error) &&
          kubeconfig_field(context.body, "namespace", &namespace, error))) {
        return FAIL_WRAP(error, "%s", context.path);
    }
    into->namespace = arena_text(&into->arena, namespace);
    if (cluster != NULL &&
        !read_entry(merged, "cluster", cluster, kubeconfig_read_cluster, into, error)) {
        return false;
    }
    if (into->server == NULL) {
        return FAIL(error, "%s: context \"%s\" has no cluster with a server", context.path, name);
    }
    return user == NULL || read_entry(merged, "user", user, kubeconfig_read_user, into, error);
}

bool kubeconfig_parse(const struct kubeconfig_text *files, size_t count, struct kube_access *access,
                      struct error *error)
{
    if (count == 0 || count > FILES_MAX) {
        return FAIL(error, "expected 1 to %d kubeconfig files", FILES_MAX);
    }
    CLEANUP(merged_free) struct merged merged = {.files = files};
    const char *current = NULL;
    for (size_t i = 0; i < count; i++) {
        cJSON *tree = yaml_parse_as_kubectl(files[i].text, error);
        merged.trees[merged.count++] = tree;
        const char *named = NULL;
        if (tree == NULL || !check_file(tree, &named, error)) {
            return FAIL_WRAP(error, "%s", files[i].path);
        }
        current = current != NULL ? current : named;
    }
    if (current == NULL) {
        return FAIL(error, "%s: current-context is not set; see kubectl config use-context",
                    files[0].path);
    }
    return read_context(&merged, current, access, error);
}

bool kubeconfig_load(const char *paths, struct kube_access *into, struct error *error)
{
    struct kubeconfig_text files[FILES_MAX];
    struct buf texts[FILES_MAX] = {0};
    size_t count = 0;
    bool several = strchr(paths, ':') != NULL;
    bool good = true;
    for (struct slice rest = slice_of(paths); good && rest.len > 0;) {
        const char *path = arena_copy(&into->arena, slice_split(&rest, ':'));
        if (several && access(path, F_OK) != 0 && errno == ENOENT) {
            continue;
        }
        if (count == FILES_MAX) {
            good = FAIL(error, "more than %d kubeconfig files", FILES_MAX);
            break;
        }
        good = file_read_text(path, KUBE_FILE_MAX, &texts[count], error);
        files[count] = (struct kubeconfig_text){path, buf_slice(&texts[count])};
        count++;
    }
    if (good && count == 0) {
        good = FAIL(error, "none of the kubeconfig files exists: %s", paths);
    }
    good = good && kubeconfig_parse(files, count, into, error);
    for (size_t i = 0; i < count; i++) {
        buf_wipe(&texts[i]);
    }
    return good;
}
