#include "ranking/inspect.h"

#include <math.h>

#include "base/text.h"

static size_t field_values(const ProtobufCMessage *message, const ProtobufCFieldDescriptor *field,
                           const void **values)
{
    const void *member = (const char *)message + field->offset;
    const void *quantifier = (const char *)message + field->quantifier_offset;
    if (field->label == PROTOBUF_C_LABEL_REPEATED) {
        *values = *(const void *const *)member;
        return *(const size_t *)quantifier;
    }
    *values = member;
    bool in_oneof = (field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF) != 0;
    return !in_oneof || *(const uint32_t *)quantifier == field->id ? 1 : 0;
}

static bool is_whole_text(const char *text, const ProtobufCFieldDescriptor *field,
                          inspect_size_of *size_of)
{
    return text == NULL || text == field->default_value ||
           text_is_valid((struct slice){text, size_of(text) - 1});
}

static const ProtobufCFieldDescriptor *inspect_value(const ProtobufCFieldDescriptor *field,
                                                     const void *values, size_t index,
                                                     inspect_size_of *size_of)
{
    switch (field->type) {
    case PROTOBUF_C_TYPE_DOUBLE:
        return isfinite(((const double *)values)[index]) ? NULL : field;
    case PROTOBUF_C_TYPE_STRING:
        return is_whole_text(((const char *const *)values)[index], field, size_of) ? NULL : field;
    case PROTOBUF_C_TYPE_MESSAGE:
        return inspect_message(((const ProtobufCMessage *const *)values)[index], size_of);
    default:
        return NULL;
    }
}

const ProtobufCFieldDescriptor *inspect_message(const ProtobufCMessage *message,
                                                inspect_size_of *size_of)
{
    const ProtobufCFieldDescriptor *bad = NULL;
    for (unsigned i = 0; bad == NULL && message != NULL && i < message->descriptor->n_fields; i++) {
        const ProtobufCFieldDescriptor *field = &message->descriptor->fields[i];
        const void *values = NULL;
        size_t count = field_values(message, field, &values);
        for (size_t j = 0; bad == NULL && j < count; j++) {
            bad = inspect_value(field, values, j, size_of);
        }
    }
    return bad;
}

const char *inspect_fault(const ProtobufCFieldDescriptor *field)
{
    return field->type == PROTOBUF_C_TYPE_DOUBLE ? "is not finite"
                                                 : "holds a NUL or bytes that are not UTF-8";
}
