/* The fields of a kubeconfig's clusters and users. */
#include "kube/kubeconfig.h"

#include "base/base64.h"
#include "base/field.h"
#include "base/mem.h"
#include "base/text.h"
#include "io/fetch.h"

#define PLUGIN_GROUP "client.authentication.k8s.io"

bool kubeconfig_field(const cJSON *map, const char *key, const char **value, struct error *error)
{
    const cJSON *field = json_get(map, key);
    return (cJSON_IsString(field) && field->valuestring[0] == '\0') ||
           field_text(map, key, value, error);
}

static bool copy_field(const cJSON *map, const char *key, struct arena *arena, const char **copy,
                       struct error *error)
{
    const char *value = NULL;
    if (!kubeconfig_field(map, key, &value, error)) {
        return false;
    }
    *copy = arena_text(arena, value);
    return true;
}

/* `name`, as the kubeconfig at `path` means it. */
static char *resolve_path(struct arena *arena, const char *path, const char *name)
{
    const char *slash = strrchr(path, '/');
    if (name[0] == '/') {
        return arena_text(arena, name);
    }
    if (slash == NULL) {
        return arena_format(arena, "./%s", name);
    }
    return arena_format(arena, "%.*s/%s", (int)(slash - path), path, name);
}

/* Reads `key`, which names a file, or `key`-data. */
static bool read_pem(const cJSON *map, const char *key, const char *path, struct arena *arena,
                     struct kube_material *material, struct error *error)
{
    const char *data_key = arena_format(arena, "%s-data", key);
    const char *file = NULL;
    const char *data = NULL;
    if (!kubeconfig_field(map, key, &file, error) ||
        !kubeconfig_field(map, data_key, &data, error)) {
        return false;
    }
    if (data == NULL) {
        material->path = file != NULL ? resolve_path(arena, path, file) : NULL;
        return true;
    }
    const cJSON *at = json_get(map, data_key);
    if (file != NULL) {
        return FIELD_FAIL(error, at, "give %s or %s, not both", key, data_key);
    }
    CLEANUP(buf_wipe) struct buf pem = {0};
    buf_reserve(&pem, strlen(data));
    if (!base64_decode(&pem, slice_of(data))) {
        return FIELD_FAIL(error, at, "%s is not base64", data_key);
    }
    struct error cause;
    return kube_material_set_pem(material, buf_slice(&pem), &cause) ||
           FIELD_FAIL(error, at, "%s: %s", data_key, cause.message);
}

static bool is_given(const struct kube_material *material)
{
    return material->path != NULL || material->text.len > 0;
}

static const char *plugin_extension(const cJSON *cluster, struct arena *arena)
{
    JSON_EACH (extension, json_get(cluster, "extensions")) {
        const cJSON *value = json_get(extension, "extension");
        if (value != NULL && text_equal(json_text(extension, "name"), PLUGIN_GROUP "/exec")) {
            AUTO_BUF struct buf json = {0};
            json_write(&json, value);
            return arena_copy(arena, buf_slice(&json));
        }
    }
    return NULL;
}

bool kubeconfig_read_cluster(const cJSON *cluster, const char *path, struct kube_access *access,
                             struct error *error)
{
    struct arena *arena = &access->arena;
    const char *url = "";
    if (!field_required(cluster, FIELDS("server"), error) ||
        !kubeconfig_field(cluster, "server", &url, error) ||
        !copy_field(cluster, "tls-server-name", arena, &access->server_name, error) ||
        !copy_field(cluster, "proxy-url", arena, &access->proxy_url, error) ||
        !field_bool(cluster, "insecure-skip-tls-verify", &access->insecure, error) ||
        !field_bool(cluster, "disable-compression", &access->no_compression, error) ||
        !read_pem(cluster, "certificate-authority", path, arena, &access->ca, error)) {
        return false;
    }
    if (access->insecure && is_given(&access->ca)) {
        return FIELD_FAIL(error, json_get(cluster, "insecure-skip-tls-verify"),
                          "give insecure-skip-tls-verify or a certificate-authority, not both");
    }
    if (access->server_name != NULL && !text_is_token(slice_of(access->server_name))) {
        return FIELD_FAIL(error, json_get(cluster, "tls-server-name"),
                          "tls-server-name is not a host name");
    }
    /* kubectl takes a bare host:port too, and uses TLS if there is any sign of it. We always do. */
    if (url[0] != '\0' && strstr(url, "://") == NULL) {
        url = arena_format(arena, "https://%s", url);
    }
    struct error cause;
    AUTO_FREE char *server = fetch_base_url(url, &cause);
    if (server == NULL) {
        return FIELD_FAIL(error, json_get(cluster, "server"), "server: %s", cause.message);
    }
    access->server = arena_text(arena, server);
    access->plugin.cluster_config = plugin_extension(cluster, arena);
    return true;
}

static bool read_plugin_arguments(const cJSON *exec, const char *path, struct kube_access *access,
                                  struct error *error)
{
    const char *command = NULL;
    const cJSON *arguments = NULL;
    if (!kubeconfig_field(exec, "command", &command, error) ||
        !field_list(exec, "args", &arguments, error)) {
        return false;
    }
    if (command == NULL) {
        return FIELD_FAIL(error, exec, "exec needs a command");
    }
    char **next = arena_array(&access->arena, json_count(arguments) + 2, sizeof *next);
    access->plugin.arguments = next;
    /* A bare name is looked up on the PATH. */
    *next++ = strchr(command, '/') != NULL ? resolve_path(&access->arena, path, command)
                                           : arena_text(&access->arena, command);
    JSON_EACH (argument, arguments) {
        const char *text = field_scalar(argument);
        if (text == NULL) {
            return FIELD_FAIL(error, argument, "each of args must be text");
        }
        *next++ = arena_text(&access->arena, text);
    }
    return true;
}

static bool read_plugin_environment(const cJSON *exec, struct kube_access *access,
                                    struct error *error)
{
    const cJSON *variables = NULL;
    if (!field_list(exec, "env", &variables, error)) {
        return false;
    }
    char **next = arena_array(&access->arena, json_count(variables) + 1, sizeof *next);
    access->plugin.environment = next;
    JSON_EACH (variable, variables) {
        const char *name = NULL;
        const char *value = "";
        if (!kubeconfig_field(variable, "name", &name, error) ||
            !kubeconfig_field(variable, "value", &value, error)) {
            return false;
        }
        if (name == NULL) {
            return FIELD_FAIL(error, variable, "each of env needs a name");
        }
        *next++ = arena_format(&access->arena, "%s=%s", name, value);
    }
    return true;
}

static bool read_plugin(const cJSON *exec, const char *path, struct kube_access *access,
                        struct error *error)
{
    struct kube_plugin *plugin = &access->plugin;
    const char *mode = NULL;
    if (!copy_field(exec, "apiVersion", &access->arena, &plugin->api_version, error) ||
        !copy_field(exec, "installHint", &access->arena, &plugin->install_hint, error) ||
        !field_bool(exec, "provideClusterInfo", &plugin->wants_cluster, error) ||
        !kubeconfig_field(exec, "interactiveMode", &mode, error)) {
        return false;
    }
    if (!text_equal(plugin->api_version, PLUGIN_GROUP "/v1") &&
        !text_equal(plugin->api_version, PLUGIN_GROUP "/v1beta1")) {
        return FIELD_FAIL(error, exec, "exec needs apiVersion " PLUGIN_GROUP "/v1 or v1beta1");
    }
    if (mode != NULL && !text_equal(mode, "Never") && !text_equal(mode, "IfAvailable")) {
        return FIELD_FAIL(
            error, json_get(exec, "interactiveMode"),
            "interactiveMode must be Never or IfAvailable: a plugin gets no terminal");
    }
    return read_plugin_arguments(exec, path, access, error) &&
           read_plugin_environment(exec, access, error);
}

static bool impersonate(const cJSON *value, const char *header, struct kube_access *access,
                        struct error *error)
{
    if (value == NULL) {
        return true;
    }
    const char *text = field_scalar(value);
    if (text == NULL || strpbrk(text, "\r\n") != NULL) {
        return FIELD_FAIL(error, value, "as, as-uid and as-groups take one line of text each");
    }
    if (text[0] != '\0') {
        *ARRAY_PUSH(&access->impersonation) = arena_format(&access->arena, "%s: %s", header, text);
    }
    return true;
}

static bool read_impersonation(const cJSON *user, struct kube_access *access, struct error *error)
{
    const cJSON *groups = NULL;
    if (!impersonate(json_get(user, "as"), "Impersonate-User", access, error) ||
        !impersonate(json_get(user, "as-uid"), "Impersonate-Uid", access, error) ||
        !field_list(user, "as-groups", &groups, error)) {
        return false;
    }
    JSON_EACH (group, groups) {
        if (!impersonate(group, "Impersonate-Group", access, error)) {
            return false;
        }
    }
    return true;
}

/* Ignoring one of these would have us act as someone else than kubectl does. */
static bool refuse_unsupported(const cJSON *user, struct error *error)
{
    static const char *const names[] = {"auth-provider", "username", "password", "as-user-extra"};
    for (size_t i = 0; i < ARRAY_LEN(names); i++) {
        const cJSON *value = json_get(user, names[i]);
        if (value != NULL && (json_count(value) > 0 || !text_equal(field_scalar(value), ""))) {
            return FIELD_FAIL(error, value,
                              "%s is not supported: use a token, a client certificate or exec",
                              names[i]);
        }
    }
    return true;
}

static bool read_token(const cJSON *user, const char *path, struct kube_access *access,
                       struct error *error)
{
    const char *token = NULL;
    const char *file = NULL;
    if (!kubeconfig_field(user, "token", &token, error) ||
        !kubeconfig_field(user, "tokenFile", &file, error)) {
        return false;
    }
    if (file != NULL) {
        access->token.path = resolve_path(&access->arena, path, file);
        return true;
    }
    struct error cause;
    return token == NULL || kube_material_set_token(&access->token, slice_of(token), &cause) ||
           FIELD_FAIL(error, json_get(user, "token"), "token: %s", cause.message);
}

bool kubeconfig_read_user(const cJSON *user, const char *path, struct kube_access *access,
                          struct error *error)
{
    if (!refuse_unsupported(user, error) || !read_token(user, path, access, error) ||
        !read_pem(user, "client-certificate", path, &access->arena, &access->certificate, error) ||
        !read_pem(user, "client-key", path, &access->arena, &access->key, error) ||
        !read_impersonation(user, access, error)) {
        return false;
    }
    if (is_given(&access->certificate) != is_given(&access->key)) {
        return FIELD_FAIL(error, user, "client-certificate and client-key go together");
    }
    /* As in client-go, credentials that are given outright beat the plugin. */
    const cJSON *exec = json_get(user, "exec");
    return exec == NULL || is_given(&access->token) || is_given(&access->certificate) ||
           read_plugin(exec, path, access, error);
}
