#include "report/dump.h"

#include "base/file.h"
#include "base/mem.h"
#include "base/text.h"
#include "base/yaml.h"
#include "kube/stream.h"

#define EXPECTED                                                                                   \
    "expected the output of \"kubectl get resourcepools,resourcehandles,anarchysubjects -A -o "    \
    "json\" (or yaml)"

/* As for kubectl, an object that names no namespace is in the one given, or else in "default". */
static void add_in_namespace(enum object_kind kind, const cJSON *object, const char *namespace,
                             struct inventory *inventory)
{
    const cJSON *metadata = json_get(object, "metadata");
    AUTO_JSON cJSON *copy = NULL;
    if (cJSON_IsObject(metadata) && json_get(metadata, "namespace") == NULL) {
        object = copy = mem_check(cJSON_Duplicate(object, true));
        cJSON *own = cJSON_GetObjectItemCaseSensitive(copy, "metadata");
        cJSON_DeleteItemFromObjectCaseSensitive(own, "namespace");
        cJSON_AddStringToObject(own, "namespace", namespace != NULL ? namespace : "default");
    }
    if (kind == KIND_SUBJECT || namespace == NULL ||
        text_equal(namespace, json_text(object, "metadata.namespace"))) {
        inventory_add(inventory, kind, object);
    }
}

/* The API server's own lists, unlike kubectl's, give the kind once: "ResourceHandleList". */
static void add_object(const cJSON *object, const char *list_kind, const char *namespace,
                       struct inventory *inventory)
{
    const char *own_kind = json_text(object, "kind");
    for (enum object_kind kind = KIND_POOL; kind <= KIND_PROVIDER; kind++) {
        struct slice rest = slice_of(own_kind != NULL ? own_kind : list_kind);
        if (slice_skip(&rest, object_kind_name(kind)) &&
            slice_is(rest, own_kind != NULL ? "" : "List")) {
            add_in_namespace(kind, object, namespace, inventory);
        }
    }
}

static bool add_document(const cJSON *document, const char *namespace, struct inventory *inventory,
                         struct error *error)
{
    const char *kind = json_text(document, "kind");
    const cJSON *items = cJSON_IsArray(document) ? document : json_get(document, "items");
    if (items == NULL && kind != NULL) {
        add_object(document, NULL, namespace, inventory);
        return true;
    }
    if (!cJSON_IsArray(items)) {
        return FAIL(error, "it has neither a kind nor a list of items; " EXPECTED);
    }
    size_t position = 0;
    JSON_EACH (item, items) {
        position++;
        if (cJSON_IsNull(item)) {
            continue;
        }
        bool inherits_kind = kind != NULL && strcmp(kind, "List") != 0;
        if (!cJSON_IsObject(item) || (json_text(item, "kind") == NULL && !inherits_kind)) {
            return FAIL(error, "item %zu has no kind; " EXPECTED, position);
        }
        add_object(item, kind, namespace, inventory);
    }
    return true;
}

struct streamed {
    const char *namespace;
    struct inventory *inventory;
    size_t count;
    bool needs_full_parse;
};

/* Leaves an item that has no kind of its own, since its list's kind may come later. */
static bool take_item(void *context, const cJSON *item)
{
    const struct streamed *streamed = context;
    if (json_text(item, "kind") == NULL) {
        return false;
    }
    add_object(item, NULL, streamed->namespace, streamed->inventory);
    return true;
}

static void on_item(void *context, const cJSON *item, const char *failure)
{
    struct streamed *streamed = context;
    streamed->count++;
    streamed->needs_full_parse =
        streamed->needs_full_parse || failure != NULL || !take_item(streamed, item);
}

/* kubectl's JSON, an item at a time, which takes a third of the memory. False for anything else. */
static bool stream_list(struct slice text, const char *namespace, struct inventory *inventory)
{
    struct slice start = slice_trim(text);
    if (!slice_skip(&start, "{")) {
        return false;
    }
    struct streamed streamed = {.namespace = namespace, .inventory = inventory};
    struct kube_stream stream = {
        .kind = KUBE_STREAM_LIST, .on_value = on_item, .context = &streamed};
    kube_stream_feed(&stream, text);
    struct error ignored;
    AUTO_JSON cJSON *envelope = kube_stream_envelope(&stream, &ignored);
    kube_stream_reset(&stream);
    const cJSON *items = json_get(envelope, "items");
    return !streamed.needs_full_parse && cJSON_IsArray(items) &&
           json_count(items) == streamed.count;
}

static bool read_documents(struct slice text, const char *namespace, struct inventory *inventory,
                           struct error *error)
{
    struct streamed streamed = {.namespace = namespace, .inventory = inventory};
    AUTO_JSON cJSON *documents = yaml_stream_dump(text, take_item, &streamed, error);
    if (documents == NULL) {
        return false;
    }
    if (json_first(documents) == NULL) {
        return FAIL(error, "it is empty; " EXPECTED);
    }
    JSON_EACH (document, documents) {
        if (!add_document(document, namespace, inventory, error)) {
            int line = yaml_line(document);
            return line > 0 ? FAIL_WRAP(error, "line %d", line) : false;
        }
    }
    return true;
}

bool dump_parse(struct slice text, const char *namespace, struct inventory *inventory,
                struct error *error)
{
    inventory->keep_templates = true;
    if (stream_list(text, namespace, inventory)) {
        return true;
    }
    inventory_free(inventory);
    inventory->keep_templates = true;
    return read_documents(text, namespace, inventory, error);
}

bool dump_read(const char *path, const char *namespace, struct inventory *inventory,
               struct error *error)
{
    AUTO_BUF struct buf text = {0};
    if (!file_read_text(path, DUMP_FILE_MAX, &text, error)) {
        return false;
    }
    if (!dump_parse(buf_slice(&text), namespace, inventory, error)) {
        return FAIL_WRAP(error, "%s", strcmp(path, "-") == 0 ? "standard input" : path);
    }
    inventory->time = clock_wall();
    return true;
}
