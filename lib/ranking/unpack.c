#include "ranking/unpack.h"

#include "base/text.h"

/* Each allocation remembers its size, which for a string is the only record of its true length. */
struct block {
    size_t size;
    uint64_t data[];
};

struct allowance {
    struct arena *arena;
    size_t left;
    bool spent;
};

static void *allocate(void *context, size_t size)
{
    struct allowance *allowance = context;
    size_t cost = sizeof(struct block) + size + _Alignof(max_align_t);
    if (size > allowance->left || cost > allowance->left) {
        allowance->spent = true;
        return NULL;
    }
    allowance->left -= cost;
    struct block *block = arena_alloc(allowance->arena, sizeof *block + size);
    block->size = size;
    return block->data;
}

static void leave_to_arena(void *context, void *pointer)
{
    (void)context;
    (void)pointer;
}

static bool check_string(const char *text, const ProtobufCFieldDescriptor *field,
                         struct error *error)
{
    if (text == NULL || text == field->default_value) {
        return true;
    }
    size_t len = CONTAINER_OF(text, struct block, data)->size - 1;
    if (!text_is_valid((struct slice){text, len})) {
        return FAIL(error, "%s holds a NUL or bytes that are not UTF-8", field->name);
    }
    return true;
}

/* The values of a string or message field, which are all pointers. */
static size_t field_values(const ProtobufCMessage *message, const ProtobufCFieldDescriptor *field,
                           const void *const **values)
{
    const void *member = (const char *)message + field->offset;
    const void *quantifier = (const char *)message + field->quantifier_offset;
    if (field->label == PROTOBUF_C_LABEL_REPEATED) {
        *values = *(const void *const *const *)member;
        return *(const size_t *)quantifier;
    }
    *values = member;
    bool in_oneof = (field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF) != 0;
    return !in_oneof || *(const uint32_t *)quantifier == field->id ? 1 : 0;
}

static bool check_message(const ProtobufCMessage *message, struct error *error)
{
    for (unsigned i = 0; message != NULL && i < message->descriptor->n_fields; i++) {
        const ProtobufCFieldDescriptor *field = &message->descriptor->fields[i];
        bool is_string = field->type == PROTOBUF_C_TYPE_STRING;
        if (!is_string && field->type != PROTOBUF_C_TYPE_MESSAGE) {
            continue;
        }
        const void *const *values = NULL;
        size_t count = field_values(message, field, &values);
        for (size_t j = 0; j < count; j++) {
            if (is_string ? !check_string(values[j], field, error)
                          : !check_message(values[j], error)) {
                return false;
            }
        }
    }
    return true;
}

void *unpack_message(const ProtobufCMessageDescriptor *type, struct slice bytes,
                     size_t memory_limit, struct arena *arena, struct error *error)
{
    struct allowance allowance = {.arena = arena, .left = memory_limit};
    ProtobufCAllocator allocator = {allocate, leave_to_arena, &allowance};
    ProtobufCMessage *message =
        protobuf_c_message_unpack(type, &allocator, bytes.len, (const uint8_t *)bytes.data);
    if (message == NULL) {
        error_set(error, allowance.spent ? "the %s has too many fields" : "not a valid %s",
                  type->short_name);
        return NULL;
    }
    return check_message(message, error) ? message : NULL;
}
