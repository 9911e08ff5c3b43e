#include "kube/stream.h"

static void prune(struct buf *out, struct slice text)
{
    struct kube_nesting nesting = {0};
    for (size_t i = 0; i < text.len; i++) {
        size_t before = nesting.depth;
        kube_nesting_step(&nesting, text.data[i]);
        if (MAX(before, nesting.depth) <= KUBE_DEPTH_MAX) {
            buf_add_char(out, text.data[i]);
        } else if (before == KUBE_DEPTH_MAX) {
            buf_add_text(out, "null");
        }
    }
}

cJSON *kube_json_parse(struct slice text, struct error *error)
{
    static const struct json_rules rules = {.max_depth = KUBE_DEPTH_MAX + 1, .replace_nul = true};
    cJSON *value = json_parse(text, &rules, error);
    if (value == NULL) {
        AUTO_BUF struct buf shallow = {0};
        prune(&shallow, text);
        value = json_parse(buf_slice(&shallow), &rules, error);
    }
    if (value != NULL && !cJSON_IsObject(value)) {
        cJSON_Delete(value);
        error_set(error, "expected a JSON object");
        return NULL;
    }
    return value;
}

static void wipe_strings(cJSON *value)
{
    for (; value != NULL; value = value->next) {
        if (value->valuestring != NULL) {
            explicit_bzero(value->valuestring, strlen(value->valuestring));
        }
        wipe_strings(value->child);
    }
}

void kube_json_wipe(cJSON **tree)
{
    wipe_strings(*tree);
    cJSON_Delete(*tree);
    *tree = NULL;
}

static void collect(struct buf *into, bool *too_large, struct slice bytes)
{
    *too_large = *too_large || bytes.len > KUBE_OBJECT_MAX - into->len;
    if (!*too_large) {
        buf_add_slice(into, bytes);
    }
}

static void emit(struct kube_stream *stream)
{
    struct slice text = slice_trim(buf_slice(&stream->value));
    if (stream->value_too_large) {
        stream->on_value(stream->context, NULL, "it is larger than 12 MiB");
    } else if (text.len > 0) {
        struct error error;
        AUTO_JSON cJSON *value = kube_json_parse(text, &error);
        stream->on_value(stream->context, value, value == NULL ? error.message : NULL);
    }
    stream->value_too_large = false;
    stream->value.len = 0;
    if (stream->value.capacity > 64 * KIB) {
        buf_free(&stream->value);
    }
}

static void feed_watch(struct kube_stream *stream, struct slice data)
{
    while (data.len > 0) {
        size_t available = data.len;
        struct slice line = slice_split(&data, '\n');
        collect(&stream->value, &stream->value_too_large, line);
        if (line.len < available) {
            emit(stream);
        }
    }
}

/* An item is an object in an array that is a member of the list: {"items": [{...}, {...}]}. */
#define ITEMS_DEPTH 2

static void feed_item(struct kube_stream *stream, struct slice *data)
{
    size_t len = kube_nesting_leave(&stream->nesting, *data, ITEMS_DEPTH);
    collect(&stream->value, &stream->value_too_large, slice_take(data, len));
    if (stream->nesting.depth == ITEMS_DEPTH) {
        stream->in_item = false;
        emit(stream);
    }
}

static void feed_envelope(struct kube_stream *stream, struct slice *data)
{
    struct slice byte = slice_take(data, 1);
    bool opens = kube_nesting_step(&stream->nesting, byte.data[0]);
    if (opens && stream->nesting.depth == ITEMS_DEPTH) {
        stream->in_array = byte.data[0] == '[';
    } else if (opens && stream->nesting.depth == ITEMS_DEPTH + 1 && stream->in_array) {
        stream->in_item = true;
        buf_add_slice(&stream->value, byte);
        byte = SLICE("0"); /* holds the item's place, so that the commas still parse */
    }
    collect(&stream->envelope, &stream->envelope_too_large, byte);
}

void kube_stream_feed(struct kube_stream *stream, struct slice data)
{
    if (stream->kind == KUBE_STREAM_WATCH) {
        feed_watch(stream, data);
        return;
    }
    while (data.len > 0) {
        if (stream->in_item) {
            feed_item(stream, &data);
        } else {
            feed_envelope(stream, &data);
        }
    }
}

cJSON *kube_stream_envelope(struct kube_stream *stream, struct error *error)
{
    if (stream->envelope_too_large) {
        error_set(error, "it is too large");
        return NULL;
    }
    return kube_json_parse(buf_slice(&stream->envelope), error);
}

void kube_stream_reset(struct kube_stream *stream)
{
    buf_free(&stream->value);
    buf_free(&stream->envelope);
    *stream = (struct kube_stream){
        .kind = stream->kind, .on_value = stream->on_value, .context = stream->context};
}
