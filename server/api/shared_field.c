#include "api/shared_field.h"

#include <stdatomic.h>

#include "base/mem.h"
#include "ranking/proto_json.h"
#include "ranking/wire.h"

struct shared_field {
    _Atomic size_t references;
    const ProtobufCMessageDescriptor *type;
    const ProtobufCFieldDescriptor *descriptor;
    struct http_shared *packed;
    _Atomic(struct http_shared *) json; /* NULL until a worker needs it */
};

struct shared_field *shared_field_new(const ProtobufCMessage *message, const char *name)
{
    struct buf packed = {0};
    wire_add_packed(&packed, message);
    struct shared_field *field = mem_alloc(sizeof *field);
    field->references = 1;
    field->type = message->descriptor;
    field->descriptor = protobuf_c_message_descriptor_get_field_by_name(field->type, name);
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
        http_shared_retire(field->packed);
        http_shared_retire(field->json);
        free(field);
    }
}

struct http_shared *shared_field_packed(const struct shared_field *field)
{
    return field->packed;
}

/* Workers that ask at the same moment each print it, and the first one's text is kept. */
static void print(struct shared_field *field)
{
    struct slice packed = http_shared_bytes(field->packed);
    ProtobufCMessage *message = mem_check(
        protobuf_c_message_unpack(field->type, NULL, packed.len, (const uint8_t *)packed.data));
    struct buf text = {0};
    proto_json_write_field(&text, message, field->descriptor);
    buf_add_char(&text, '}');
    protobuf_c_message_free_unpacked(message, NULL);
    struct http_shared *printed = http_shared_new(&text);
    struct http_shared *none = NULL;
    if (!atomic_compare_exchange_strong(&field->json, &none, printed)) {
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
