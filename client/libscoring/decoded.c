#include "decoded.h"

#include <stdlib.h>

#include "failure.h"
#include "message.h"
#include "ranking/inspect.h"

static void *allocate(void *arena, size_t size)
{
    return bounded_arena_array(arena, 1, size);
}

static void leave_to_arena(void *arena, void *allocation)
{
    (void)arena;
    (void)allocation;
}

static bool unpack(struct decoded *answer, const struct rpc *rpc, struct slice bytes,
                   const struct decoder *decoder)
{
    ProtobufCAllocator allocator = {allocate, leave_to_arena, &answer->arena};
    const ProtobufCMessage *message =
        protobuf_c_message_unpack(rpc->answer, &allocator, bytes.len, (const uint8_t *)bytes.data);
    if (message == NULL) {
        return FAILURE(decoder->error, SCORING_CAUSE_ANSWER,
                       "malformed answer: it does not decode");
    }
    const ProtobufCFieldDescriptor *bad = inspect_message(message, bounded_arena_size_of);
    if (bad != NULL) {
        return FAILURE(decoder->error, SCORING_CAUSE_ANSWER, "malformed answer: %s %s", bad->name,
                       inspect_fault(bad));
    }
    answer->message = message;
    return rpc->decode == NULL || rpc->decode(decoder, message, &answer->result);
}

struct decoded *decoded_new(const struct rpc *rpc, struct slice message, size_t asked,
                            size_t memory_limit, struct scoring_error *error)
{
    struct decoded *answer = calloc(1, sizeof *answer);
    if (answer != NULL) {
        answer->arena.room = memory_limit;
        if (unpack(answer, rpc, message, &(struct decoder){&answer->arena, asked, error})) {
            return answer;
        }
    }
    if (answer == NULL || answer->arena.out_of_memory) {
        failure_set(error, SCORING_CAUSE_SYSTEM, "out of memory");
    } else if (answer->arena.over_limit) {
        failure_set(error, SCORING_CAUSE_ANSWER, "the answer takes over %zu bytes to decode",
                    memory_limit);
    }
    decoded_free(answer);
    return NULL;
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
