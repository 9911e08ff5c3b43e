#include <stdlib.h>

#include "message.h"
#include "ranking/inspect.h"
#include "rpc.h"

static void *allocate(void *arena, size_t size)
{
    return bounded_arena_array(arena, 1, size);
}

static void leave_to_arena(void *arena, void *allocation)
{
    (void)arena;
    (void)allocation;
}

static bool decode(struct decoded *answer, enum rpc_id rpc, struct slice bytes, size_t asked,
                   struct scoring_error *error)
{
    size_t limit = answer->arena.room;
    ProtobufCAllocator allocator = {allocate, leave_to_arena, &answer->arena};
    answer->message = protobuf_c_message_unpack(rpcs[rpc].answer, &allocator, bytes.len,
                                                (const uint8_t *)bytes.data);
    const ProtobufCFieldDescriptor *bad = NULL;
    if (answer->message == NULL) {
        answer->fault = "it does not decode";
    } else if ((bad = inspect_message(answer->message, bounded_arena_size_of)) != NULL) {
        return FAILURE(error, SCORING_CAUSE_ANSWER, "malformed answer: %s %s", bad->name,
                       inspect_fault(bad));
    } else {
        rpc_fill_result(rpc, answer, asked);
    }
    if (answer->arena.out_of_memory) {
        return FAILURE_MEMORY(error);
    }
    if (answer->arena.over_limit) {
        return FAILURE(error, SCORING_CAUSE_ANSWER, "the answer takes over %zu bytes to decode",
                       limit);
    }
    return answer->fault == NULL || MALFORMED(error, answer->fault);
}

struct decoded *decoded_new(enum rpc_id rpc, struct slice message, size_t asked,
                            size_t memory_limit, struct scoring_error *error)
{
    struct decoded *answer = calloc(1, sizeof *answer);
    if (answer == NULL) {
        (void)FAILURE_MEMORY(error);
        return NULL;
    }
    answer->arena.room = memory_limit;
    if (!decode(answer, rpc, message, asked, error)) {
        decoded_free(answer);
        return NULL;
    }
    return answer;
}

void decoded_free(struct decoded *answer)
{
    if (answer != NULL) {
        bounded_arena_free(&answer->arena);
        free(answer);
    }
}

const ProtobufCMessage *result_message(const struct scoring_result *result)
{
    return CONTAINER_OF(result, struct decoded, result)->message;
}
