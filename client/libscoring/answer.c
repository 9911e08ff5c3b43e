#include "answer.h"

#include <stdlib.h>

#include "failure.h"
#include "ranking/inspect.h"

static void *allocate(void *pool, size_t size)
{
    return pool_array(pool, 1, size);
}

static void leave_to_pool(void *pool, void *allocation)
{
    (void)pool;
    (void)allocation;
}

static bool decode(struct answer *answer, const struct rpc *rpc, struct slice bytes,
                   const struct view *view)
{
    ProtobufCAllocator allocator = {allocate, leave_to_pool, &answer->pool};
    const ProtobufCMessage *message =
        protobuf_c_message_unpack(rpc->answer, &allocator, bytes.len, (const uint8_t *)bytes.data);
    if (message == NULL) {
        return FAILURE(view->error, SCORING_CAUSE_ANSWER, "malformed answer: it does not decode");
    }
    const ProtobufCFieldDescriptor *bad = inspect_message(message, pool_size_of);
    if (bad != NULL) {
        return FAILURE(view->error, SCORING_CAUSE_ANSWER, "malformed answer: %s %s", bad->name,
                       inspect_fault(bad));
    }
    return rpc->show(view, message, &answer->result);
}

struct answer *answer_decode(const struct rpc *rpc, struct slice message, size_t asked,
                             size_t memory_limit, struct scoring_error *error)
{
    struct answer *answer = calloc(1, sizeof *answer);
    if (answer != NULL) {
        answer->pool.room = memory_limit;
        if (decode(answer, rpc, message, &(struct view){&answer->pool, asked, error})) {
            return answer;
        }
    }
    if (answer == NULL || answer->pool.out_of_memory) {
        failure_set(error, SCORING_CAUSE_SYSTEM, "out of memory");
    } else if (answer->pool.over_limit) {
        failure_set(error, SCORING_CAUSE_ANSWER, "the answer takes over %zu bytes to decode",
                    memory_limit);
    }
    answer_free(answer);
    return NULL;
}

void answer_free(struct answer *answer)
{
    if (answer != NULL) {
        pool_free(&answer->pool);
        free(answer);
    }
}
