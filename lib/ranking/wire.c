#include "ranking/wire.h"

#define VARINT_MAX 10
#define FIELD_NUMBER_MAX ((1U << 29) - 1)

static bool take_varint(struct slice *rest, uint64_t *value)
{
    *value = 0;
    for (size_t i = 0; i < VARINT_MAX && i < rest->len; i++) {
        uint8_t byte = (uint8_t)rest->data[i];
        *value |= (uint64_t)(byte & 0x7f) << (7 * i);
        if (byte < 0x80) {
            slice_take(rest, i + 1);
            return true;
        }
    }
    return false;
}

static bool take_bytes(struct slice *rest, uint64_t count, struct slice *bytes)
{
    if (count > rest->len) {
        return false;
    }
    *bytes = slice_take(rest, (size_t)count);
    return true;
}

static bool take_value(struct slice *rest, struct wire_field *field)
{
    uint64_t length = 0;
    switch (field->type) {
    case PROTOBUF_C_WIRE_TYPE_VARINT:
        return take_varint(rest, &field->value);
    case PROTOBUF_C_WIRE_TYPE_64BIT:
        return take_bytes(rest, 8, &field->bytes);
    case PROTOBUF_C_WIRE_TYPE_32BIT:
        return take_bytes(rest, 4, &field->bytes);
    case PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED:
        return take_varint(rest, &length) && take_bytes(rest, length, &field->bytes);
    default:
        return false;
    }
}

bool wire_next(struct slice *rest, struct wire_field *field)
{
    struct slice after = *rest;
    uint64_t tag = 0;
    if (!take_varint(&after, &tag) || tag >> 3 == 0 || tag >> 3 > FIELD_NUMBER_MAX) {
        return false;
    }
    *field = (struct wire_field){.number = (uint32_t)(tag >> 3), .type = tag & 7};
    if (!take_value(&after, field)) {
        return false;
    }
    *rest = after;
    return true;
}

struct slice wire_find(struct slice message, uint32_t number)
{
    for (struct wire_field field; wire_next(&message, &field);) {
        if (field.number == number) {
            return field.bytes;
        }
    }
    return (struct slice){0};
}

static size_t encode_varint(char bytes[static VARINT_MAX], uint64_t value)
{
    size_t len = 0;
    for (; value >= 0x80; value >>= 7) {
        bytes[len++] = (char)(value | 0x80);
    }
    bytes[len++] = (char)value;
    return len;
}

static void add_varint(struct buf *out, uint64_t value)
{
    char *room = buf_reserve(out, VARINT_MAX);
    out->len += encode_varint(room, value);
}

static void add_tag(struct buf *out, uint32_t number, ProtobufCWireType type)
{
    add_varint(out, (uint64_t)number << 3 | type);
}

uint32_t wire_number(const ProtobufCMessageDescriptor *type, const char *name)
{
    return protobuf_c_message_descriptor_get_field_by_name(type, name)->id;
}

void wire_add_bytes(struct buf *out, uint32_t number, struct slice bytes)
{
    add_tag(out, number, PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED);
    add_varint(out, bytes.len);
    buf_add_slice(out, bytes);
}

void wire_add_packed(struct buf *out, const ProtobufCMessage *message)
{
    char *room = buf_reserve(out, protobuf_c_message_get_packed_size(message));
    out->len += protobuf_c_message_pack(message, (uint8_t *)room);
}

size_t wire_open(struct buf *out, uint32_t number)
{
    add_tag(out, number, PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED);
    /* Room for a short length. wire_close moves the contents along if it needs more. */
    buf_add_char(out, 0);
    return out->len;
}

void wire_close(struct buf *out, size_t opened)
{
    size_t contents = out->len - opened;
    char length[VARINT_MAX];
    size_t extra = encode_varint(length, contents) - 1;
    if (extra > 0) {
        buf_reserve(out, extra);
        memmove(out->data + opened + extra, out->data + opened, contents);
        out->len += extra;
    }
    memcpy(out->data + opened - 1, length, extra + 1);
}
