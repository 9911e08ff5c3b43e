#include "api/shared_field.h"

#include <stdatomic.h>

#include "base/mem.h"
#include "ranking/proto_json.h"
#include "ranking/wire.h"

struct shared_item {
    _Atomic size_t references;
    _Atomic(char *) json; /* NULL until a worker needs it */
    size_t len;
    uint8_t packed[];
};

struct shared_field {
    _Atomic size_t references;
    const ProtobufCFieldDescriptor *descriptor;
    struct http_shared *packed;
    _Atomic(struct http_shared *) json; /* likewise */
    size_t count;
    struct shared_item *items[];
};

struct shared_item *shared_item_new(const ProtobufCMessage *message)
{
    struct shared_item *item =
        mem_alloc(sizeof *item + protobuf_c_message_get_packed_size(message));
    item->references = 1;
    item->len = protobuf_c_message_pack(message, item->packed);
    return item;
}

void shared_item_release(struct shared_item *item)
{
    if (item != NULL && --item->references == 0) {
        free(item->json);
        free(item);
    }
}

struct shared_field *shared_field_new(const ProtobufCMessageDescriptor *type, const char *name,
                                      struct shared_item *const *items, size_t count)
{
    struct shared_field *field = mem_alloc(sizeof *field + count * sizeof(void *));
    field->references = 1;
    field->descriptor = protobuf_c_message_descriptor_get_field_by_name(type, name);
    field->count = count;
    struct buf packed = {0};
    for (size_t i = 0; i < count; i++) {
        field->items[i] = items[i];
        items[i]->references++;
        wire_add_bytes(&packed, field->descriptor->id,
                       (struct slice){(const char *)items[i]->packed, items[i]->len});
    }
    field->packed = http_shared_new(&packed);
    return field;
}

struct shared_field *shared_field_hold(struct shared_field *field)
{
    field->references++;
    return field;
}

void shared_field_release(struct shared_field *field)
{
    if (field != NULL && --field->references == 0) {
        for (size_t i = 0; i < field->count; i++) {
            shared_item_release(field->items[i]);
        }
        http_shared_retire(field->packed);
        http_shared_retire(field->json);
        free(field);
    }
}

struct http_shared *shared_field_packed(const struct shared_field *field)
{
    return field->packed;
}

/* Of an item as of a field: workers that ask at once each print it, and the first text is kept. */
static void print_item(struct buf *out, struct shared_item *item,
                       const ProtobufCMessageDescriptor *type)
{
    if (item->json != NULL) {
        buf_add_text(out, item->json);
        return;
    }
    ProtobufCMessage *message =
        mem_check(protobuf_c_message_unpack(type, NULL, item->len, item->packed));
    size_t start = out->len;
    proto_json_write(out, message);
    protobuf_c_message_free_unpacked(message, NULL);
    char *printed = mem_text(buf_text(out) + start);
    if (!atomic_compare_exchange_strong(&item->json, &(char *){NULL}, printed)) {
        free(printed);
    }
}

static void print(struct shared_field *field)
{
    struct buf text = {0};
    buf_printf(&text, "\"%s\":[", field->descriptor->name);
    for (size_t i = 0; i < field->count; i++) {
        buf_add_text(&text, i > 0 ? "," : "");
        print_item(&text, field->items[i], field->descriptor->descriptor);
    }
    buf_add_text(&text, "]}");
    struct http_shared *printed = http_shared_new(&text);
    if (!atomic_compare_exchange_strong(&field->json, &(struct http_shared *){NULL}, printed)) {
        http_shared_retire(printed);
    }
}

struct http_shared *shared_field_json(struct shared_field *field, const ProtobufCMessage *others,
                                      struct buf *out)
{
    if (field->json == NULL) {
        print(field);
    }
    buf_add_char(out, '{');
    if (proto_json_write_fields(out, others, field->descriptor)) {
        buf_add_char(out, ',');
    }
    return field->json;
}
