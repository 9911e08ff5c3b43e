/*
 * Protobuf's wire format, one field at a time. protobuf-c reads and writes whole messages; this is
 * for taking one apart without decoding its parts, and for building one from parts already encoded.
 */
#ifndef RANKING_WIRE_H
#define RANKING_WIRE_H

#include <protobuf-c/protobuf-c.h>

#include "base/buf.h"

struct wire_field {
    uint32_t number;
    ProtobufCWireType type;
    uint64_t value;     /* of a varint */
    struct slice bytes; /* of any other type */
};

/*
 * Removes the first field from `*rest`. False at the end, and on a malformed field, which it leaves
 * in `*rest`.
 */
bool wire_next(struct slice *rest, struct wire_field *field);
/* The contents of the first field with this number; empty if there is none. */
struct slice wire_find(struct slice message, uint32_t number);

/* The number of a field of one of our messages: WIRE_NUMBER(batch_result, "response"). */
#define WIRE_NUMBER(type, name) wire_number(&scoring__v1__##type##__descriptor, name)
uint32_t wire_number(const ProtobufCMessageDescriptor *type, const char *name);

void wire_add_bytes(struct buf *out, uint32_t number, struct slice bytes);
/* Appends the fields of `message`, with nothing around them. */
void wire_add_packed(struct buf *out, const ProtobufCMessage *message);

/* What is added to `out` between these two becomes the contents of one field. */
size_t wire_open(struct buf *out, uint32_t number);
void wire_close(struct buf *out, size_t opened);

#endif
