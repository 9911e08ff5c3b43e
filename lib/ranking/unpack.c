#include "ranking/unpack.h"

#include <math.h>

#include "base/mem.h"
#include "base/text.h"

static bool check_message(const ProtobufCMessage *message, struct error *error);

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

/* What protobuf-c asked its allocator for is the only record of a string's true length. */
static bool is_whole_text(const char *text, const ProtobufCFieldDescriptor *field)
{
    return text == NULL || text == field->default_value ||
           text_is_valid((struct slice){text, bounded_arena_size_of(text) - 1});
}

static bool check_value(const ProtobufCFieldDescriptor *field, const void *values, size_t index,
                        struct error *error)
{
    switch (field->type) {
    case PROTOBUF_C_TYPE_DOUBLE:
        return isfinite(((const double *)values)[index]) ||
               FAIL(error, "%s is not finite", field->name);
    case PROTOBUF_C_TYPE_STRING:
        return is_whole_text(((const char *const *)values)[index], field) ||
               FAIL(error, "%s holds a NUL or bytes that are not UTF-8", field->name);
    case PROTOBUF_C_TYPE_MESSAGE:
        return check_message(((const ProtobufCMessage *const *)values)[index], error);
    default:
        return true;
    }
}

static bool check_message(const ProtobufCMessage *message, struct error *error)
{
    for (unsigned i = 0; message != NULL && i < message->descriptor->n_fields; i++) {
        const ProtobufCFieldDescriptor *field = &message->descriptor->fields[i];
        const void *values = NULL;
        size_t count = field_values(message, field, &values);
        for (size_t j = 0; j < count; j++) {
            if (!check_value(field, values, j, error)) {
                return false;
            }
        }
    }
    return true;
}

static void *allocate(void *bounded, size_t size)
{
    return bounded_arena_array(bounded, 1, size);
}

static void leave_to_arena(void *bounded, void *allocation)
{
    (void)bounded;
    (void)allocation;
}

void *unpack_bounded(const ProtobufCMessageDescriptor *type, struct slice bytes,
                     struct bounded_arena *bounded, struct error *error)
{
    ProtobufCAllocator allocator = {allocate, leave_to_arena, bounded};
    ProtobufCMessage *message =
        protobuf_c_message_unpack(type, &allocator, bytes.len, (const uint8_t *)bytes.data);
    if (message == NULL) {
        error_set(error, bounded->over_limit ? "the %s has too many fields" : "not a valid %s",
                  type->short_name);
        return NULL;
    }
    return check_message(message, error) ? message : NULL;
}

void *unpack_message(const ProtobufCMessageDescriptor *type, struct slice bytes,
                     size_t memory_limit, struct arena *arena, struct error *error)
{
    struct bounded_arena bounded = {.arena = *arena, .room = memory_limit};
    void *message = unpack_bounded(type, bytes, &bounded, error);
    *arena = bounded.arena;
    if (bounded.out_of_memory) {
        mem_exhausted();
    }
    return message;
}
