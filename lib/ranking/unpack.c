#include "ranking/unpack.h"

#include "ranking/inspect.h"

/* Each allocation remembers its size, for inspect_message. */
struct block {
    size_t size;
    uint64_t data[];
};

struct budget {
    struct arena *arena;
    size_t left;
    bool is_spent;
};

static void *allocate(void *context, size_t size)
{
    struct budget *budget = context;
    size_t cost = sizeof(struct block) + size + _Alignof(max_align_t);
    if (size > budget->left || cost > budget->left) {
        budget->is_spent = true;
        return NULL;
    }
    budget->left -= cost;
    struct block *block = arena_alloc(budget->arena, sizeof *block + size);
    block->size = size;
    return block->data;
}

static void leave_to_arena(void *context, void *pointer)
{
    (void)context;
    (void)pointer;
}

static size_t size_of(const void *allocation)
{
    return CONTAINER_OF(allocation, struct block, data)->size;
}

void *unpack_message(const ProtobufCMessageDescriptor *type, struct slice bytes,
                     size_t memory_limit, struct arena *arena, struct error *error)
{
    struct budget budget = {.arena = arena, .left = memory_limit};
    ProtobufCAllocator allocator = {allocate, leave_to_arena, &budget};
    ProtobufCMessage *message =
        protobuf_c_message_unpack(type, &allocator, bytes.len, (const uint8_t *)bytes.data);
    if (message == NULL) {
        error_set(error, budget.is_spent ? "the %s has too many fields" : "not a valid %s",
                  type->short_name);
        return NULL;
    }
    const ProtobufCFieldDescriptor *bad = inspect_message(message, size_of);
    if (bad != NULL) {
        error_set(error, "%s %s", bad->name, inspect_fault(bad));
        return NULL;
    }
    return message;
}
