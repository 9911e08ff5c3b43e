#include "kube/credentials.h"

#include "base/log.h"
#include "base/text.h"
#include "base/yaml.h"
#include "kube/stream.h"

#define REREAD_INTERVAL SECOND
#define PLUGIN_TIMEOUT MINUTE

static bool take_credentials(const cJSON *status, struct kube_access *access, struct error *error)
{
    struct slice token = slice_of(json_text(status, "token"));
    struct slice certificate = slice_of(json_text(status, "clientCertificateData"));
    struct slice key = slice_of(json_text(status, "clientKeyData"));
    buf_wipe(&access->token.text);
    buf_wipe(&access->certificate.text);
    buf_wipe(&access->key.text);
    if (token.len == 0 && certificate.len == 0 && key.len == 0) {
        return FAIL(error, "it gave neither a token nor a client certificate");
    }
    if (token.len > 0 && !kube_material_set_token(&access->token, token, error)) {
        return FAIL_WRAP(error, "status.token");
    }
    if (certificate.len == 0 && key.len == 0) {
        return true;
    }
    if (!kube_material_set_pem(&access->certificate, certificate, error)) {
        return FAIL_WRAP(error, "status.clientCertificateData");
    }
    return kube_material_set_pem(&access->key, key, error) ||
           FAIL_WRAP(error, "status.clientKeyData");
}

bool kube_credentials_parse(struct slice output, struct kube_access *access, nanos *expires,
                            struct error *error)
{
    CLEANUP(kube_json_wipe) cJSON *answer = json_parse(output, NULL, error);
    if (answer == NULL) {
        answer = yaml_parse_as_kubectl(output, error);
    }
    if (!cJSON_IsObject(answer)) {
        return FAIL(error, "it did not print JSON or YAML that holds an object");
    }
    const char *kind = json_text(answer, "kind");
    if (!(text_equal(kind, "") || text_equal(kind, "ExecCredential")) ||
        !text_equal(json_text(answer, "apiVersion"), access->plugin.api_version)) {
        return FAIL(error, "it did not print an ExecCredential of %s", access->plugin.api_version);
    }
    const cJSON *status = json_get(answer, "status");
    const char *expiry = json_text(status, "expirationTimestamp");
    /* With no time that we can read, they serve until the server refuses them. */
    if (expiry == NULL || !clock_parse(expiry, expires)) {
        *expires = INT64_MAX;
    }
    return take_credentials(status, access, error);
}

static void on_plugin_done(void *context, struct slice output, const char *failure)
{
    struct kube_credentials *credentials = context;
    credentials->run = NULL;
    credentials->generation++;
    struct error error;
    if (failure != NULL) {
        error_set(&error, "%s", failure);
    } else if (kube_credentials_parse(output, credentials->access, &credentials->expires, &error)) {
        credentials->on_renewed(credentials->context, NULL);
        return;
    }
    credentials->expires = 0;
    error_wrap(&error, "exec plugin %s", credentials->access->plugin.arguments[0]);
    credentials->on_renewed(credentials->context, error.message);
}

static void reread_files(struct kube_credentials *credentials)
{
    nanos now = clock_now();
    if (now < credentials->reread_at) {
        return;
    }
    credentials->reread_at = now + REREAD_INTERVAL;
    struct error error;
    bool failed = !kube_access_reread(credentials->access, &error);
    if (failed && !credentials->file_failed) {
        log_warn("cannot reread Kubernetes credentials; the old ones stay in force",
                 LOG_TEXT("error", error.message));
    }
    credentials->file_failed = failed;
}

bool kube_credentials_prepare(struct kube_credentials *credentials)
{
    reread_files(credentials);
    if (credentials->access->plugin.arguments == NULL || clock_wall() < credentials->expires) {
        return true;
    }
    if (credentials->run == NULL) {
        credentials->run = kube_plugin_start(credentials->loop, credentials->access, PLUGIN_TIMEOUT,
                                             on_plugin_done, credentials);
    }
    return false;
}

bool kube_credentials_refused(struct kube_credentials *credentials, uint64_t generation)
{
    const struct kube_access *access = credentials->access;
    credentials->reread_at = 0;
    /* Many calls are refused at once, and one run of the plugin serves them all. */
    if (generation == credentials->generation) {
        credentials->expires = 0;
    }
    return access->plugin.arguments != NULL || access->token.path != NULL ||
           access->certificate.path != NULL;
}

void kube_credentials_stop(struct kube_credentials *credentials)
{
    kube_plugin_cancel(credentials->run);
    credentials->run = NULL;
}
