/*
 * A document in a ConfigMap, which is created on the first write. A write sends back the object
 * that was read, so the API server checks its resourceVersion, and others' labels and keys stay.
 */
#include "base/base64.h"
#include "base/mem.h"
#include "base/text.h"
#include "kube/informer.h"
#include "state/store.h"

#define CALL_TIMEOUT (5 * SECOND)
#define WATCH_BACKOFF_MAX (2 * SECOND)

static const struct kube_resource configmaps = {"v1", "configmaps"};

struct configmap_store {
    struct store store;
    struct kube_client *client;
    struct kube_informer *informer;
    struct kube_call *call;
    char *namespace, *name;
    bool is_binary;
    const char *section, *key;
    cJSON *object;         /* as last read or written, less the document; NULL if there was none */
    char *watched_version; /* the latest that the watch showed during the call under way; or NULL */
};

/* An event only prompts a read, since it can be older than our last one. */
static void check_version(struct configmap_store *self, const char *watched)
{
    if (!text_equal(watched, json_text(self->object, "metadata.resourceVersion"))) {
        self->store.listener.on_change(self->store.listener.context);
    }
}

/* Returns the document, which the caller owns; or NULL. */
static cJSON *keep_object(struct configmap_store *self, const cJSON *object)
{
    cJSON_Delete(self->object);
    self->object = cJSON_Duplicate(object, true);
    return cJSON_DetachItemFromObjectCaseSensitive(
        cJSON_GetObjectItemCaseSensitive(self->object, self->section), self->key);
}

static void finish(struct configmap_store *self, struct store_result result)
{
    self->call = NULL;
    AUTO_FREE char *watched = self->watched_version;
    self->watched_version = NULL;
    if (watched != NULL) {
        check_version(self, watched);
    }
    self->store.listener.on_done(self->store.listener.context, &result);
}

static void on_read(void *context, const struct kube_response *response)
{
    struct configmap_store *self = context;
    cJSON_Delete(self->object);
    self->object = NULL;
    /* A gateway can answer 404 or 200 too, so each must come with the API server's own object. */
    if (response->status == 404 && text_equal(json_text(response->object, "reason"), "NotFound")) {
        finish(self, (struct store_result){.outcome = STORE_DONE});
        return;
    }
    if (response->failure != NULL ||
        json_text(response->object, "metadata.resourceVersion") == NULL) {
        const char *failure = response->failure ? response->failure : "the answer is no ConfigMap";
        finish(self, (struct store_result){.outcome = STORE_FAILED, .failure = failure});
        return;
    }
    AUTO_JSON cJSON *value = keep_object(self, response->object);
    struct slice bytes = slice_of(cJSON_GetStringValue(value));
    AUTO_BUF struct buf decoded = {0};
    if (self->is_binary && base64_decode(&decoded, bytes)) {
        bytes = buf_slice(&decoded);
    }
    finish(self, (struct store_result){.outcome = STORE_DONE, .bytes = bytes});
}

static void on_written(void *context, const struct kube_response *response)
{
    struct configmap_store *self = context;
    const char *version = json_text(response->object, "metadata.resourceVersion");
    bool was_deleted = response->status == 404 && self->object != NULL;
    if (response->status == 409 || was_deleted) {
        finish(self, (struct store_result){.outcome = STORE_CONFLICT});
    } else if (response->failure != NULL || version == NULL) {
        const char *failure = response->failure ? response->failure : "the answer is no ConfigMap";
        finish(self, (struct store_result){.outcome = STORE_FAILED, .failure = failure});
    } else {
        cJSON_Delete(keep_object(self, response->object));
        finish(self, (struct store_result){.outcome = STORE_DONE});
    }
}

static void start_call(struct configmap_store *self, enum kube_verb verb, const cJSON *body)
{
    struct kube_request request = {.verb = verb,
                                   .resource = configmaps,
                                   .namespace = self->namespace,
                                   .name = verb == KUBE_CREATE ? NULL : self->name,
                                   .body = body,
                                   .timeout = CALL_TIMEOUT,
                                   .on_done = verb == KUBE_GET ? on_read : on_written,
                                   .context = self};
    self->call = kube_call_start(self->client, &request);
}

static void start_read(struct store *store)
{
    start_call(CONTAINER_OF(store, struct configmap_store, store), KUBE_GET, NULL);
}

/* It has no owner and no app.kubernetes.io/instance label, so neither Helm nor Argo CD prunes it.
 */
static cJSON *new_object(const char *name)
{
    cJSON *object = cJSON_CreateObject();
    cJSON_AddStringToObject(object, "apiVersion", "v1");
    cJSON_AddStringToObject(object, "kind", "ConfigMap");
    cJSON *metadata = cJSON_AddObjectToObject(object, "metadata");
    cJSON_AddStringToObject(metadata, "name", name);
    cJSON *labels = cJSON_AddObjectToObject(metadata, "labels");
    cJSON_AddStringToObject(labels, "app.kubernetes.io/managed-by", "scoring-proxy");
    return object;
}

static void start_write(struct store *store, struct slice bytes)
{
    struct configmap_store *self = CONTAINER_OF(store, struct configmap_store, store);
    AUTO_JSON cJSON *object =
        self->object != NULL ? cJSON_Duplicate(self->object, true) : new_object(self->name);
    cJSON *section = cJSON_GetObjectItemCaseSensitive(object, self->section);
    if (!cJSON_IsObject(section)) {
        cJSON_DeleteItemFromObjectCaseSensitive(object, self->section);
        section = cJSON_AddObjectToObject(object, self->section);
    }
    AUTO_BUF struct buf text = {0};
    (self->is_binary ? base64_encode : buf_add_slice)(&text, bytes);
    cJSON_AddStringToObject(section, self->key, buf_text(&text));
    start_call(self, self->object != NULL ? KUBE_UPDATE : KUBE_CREATE, object);
}

/* The event for a write of ours can come before its answer. */
static void on_object(void *context, const cJSON *object)
{
    struct configmap_store *self = context;
    const char *version = json_text(object, "metadata.resourceVersion");
    if (self->call == NULL) {
        check_version(self, version);
    } else {
        free(self->watched_version);
        self->watched_version = mem_text(version);
    }
}

static void on_removed(void *context, const char *namespace, const char *name, const cJSON *last)
{
    (void)namespace, (void)name, (void)last;
    struct configmap_store *self = context;
    self->store.listener.on_change(self->store.listener.context);
}

static void on_watch_state(void *context, const struct kube_informer_state *state)
{
    struct configmap_store *self = context;
    self->store.is_blind = state->failure != NULL;
    self->store.listener.on_change(self->store.listener.context);
}

static void free_store(struct store *store)
{
    struct configmap_store *self = CONTAINER_OF(store, struct configmap_store, store);
    kube_call_cancel(self->call);
    kube_informer_free(self->informer);
    cJSON_Delete(self->object);
    free(self->watched_version);
    free(self->namespace);
    free(self->name);
    free(self->store.name);
    free(self);
}

struct store *configmap_store_new(struct kube_client *client, const char *namespace,
                                  const char *name, const char *key, bool is_binary)
{
    struct configmap_store *self = mem_alloc(sizeof *self);
    *self = (struct configmap_store){
        .store = {.name = mem_format("ConfigMap %s/%s", namespace, name),
                  .read = start_read,
                  .write = start_write,
                  .free = free_store},
        .client = client,
        .namespace = mem_text(namespace),
        .name = mem_text(name),
        .is_binary = is_binary,
        .section = is_binary ? "binaryData" : "data",
        .key = key,
    };
    struct kube_informer_options options = {.resource = configmaps,
                                            .namespace = namespace,
                                            .name = name,
                                            .on_object = on_object,
                                            .on_removed = on_removed,
                                            .on_state = on_watch_state,
                                            .context = self,
                                            .max_backoff = WATCH_BACKOFF_MAX};
    self->informer = kube_informer_new(client, &options);
    return &self->store;
}
