#include "make_keys.h"

#include <sys/random.h>

#include "base/log.h"
#include "base/mem.h"
#include "base/text.h"
#include "io/loop.h"
#include "kube/client.h"

struct creation {
    struct error *error;
    bool is_done, has_failed;
};

static const char *add_key(cJSON *entries, const char *name)
{
    unsigned char bytes[20];
    if (getentropy(bytes, sizeof bytes) != 0) {
        abort();
    }
    AUTO_BUF struct buf key = {0};
    for (size_t i = 0; i < sizeof bytes; i++) {
        buf_printf(&key, "%02x", bytes[i]);
    }
    return cJSON_AddStringToObject(entries, name, buf_text(&key))->valuestring;
}

/* With no owner and no app.kubernetes.io/instance label, neither Helm nor Argo CD prunes it. */
static cJSON *new_secret(const char *name)
{
    cJSON *secret = cJSON_CreateObject();
    cJSON_AddStringToObject(cJSON_AddObjectToObject(secret, "metadata"), "name", name);
    cJSON *entries = cJSON_AddObjectToObject(secret, "stringData");
    AUTO_FREE char *file =
        mem_format("controller %s\nclient %s\nreader %s read\nadmin %s admin\n",
                   add_key(entries, "controller-key"), add_key(entries, "client-key"),
                   add_key(entries, "read-key"), add_key(entries, "admin-key"));
    cJSON_AddStringToObject(entries, "api-keys", file);
    cJSON_AddStringToObject(entries, "metrics-username", "metrics");
    add_key(entries, "metrics-password");
    return secret;
}

static void on_created(void *context, const struct kube_response *response)
{
    struct creation *creation = context;
    creation->is_done = true;
    if (response->failure == NULL) {
        log_info("made the keys");
    } else if (text_equal(json_text(response->object, "reason"), "AlreadyExists")) {
        log_info("the keys exist, and stay as they are");
    } else {
        error_set(creation->error, "cannot create the Secret: %s", response->failure);
        creation->has_failed = true;
    }
}

bool make_keys(const char *name, const struct kube_options *kube, struct error *error)
{
    uv_loop_t loop;
    if (!loop_open(&loop, error)) {
        return false;
    }
    struct creation creation = {.error = error};
    struct kube_client *client = kube_client_new(&loop, kube, error);
    if (client != NULL) {
        AUTO_JSON cJSON *secret = new_secret(name);
        kube_call_start(client, &(struct kube_request){.verb = KUBE_CREATE,
                                                       .resource = {"v1", "secrets"},
                                                       .namespace = kube_client_namespace(client),
                                                       .body = secret,
                                                       .on_done = on_created,
                                                       .context = &creation});
        while (!creation.is_done) {
            uv_run(&loop, UV_RUN_ONCE);
        }
        kube_client_free(client);
    }
    loop_close(&loop);
    return creation.is_done && !creation.has_failed;
}
