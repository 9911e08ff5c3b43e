#include "answer.h"

#include <math.h>
#include <stdlib.h>

#include "base/text.h"
#include "failure.h"

static void *allocate(void *pool, size_t size)
{
    return pool_array(pool, 1, size);
}

static void leave_to_pool(void *pool, void *allocation)
{
    (void)pool;
    (void)allocation;
}

static const char *message_fault(const ProtobufCMessage *message);

/* protobuf-c checks no text. The size of its allocation reveals one that a NUL cuts short. */
static bool is_whole_text(const char *text)
{
    return text == protobuf_c_empty_string ||
           text_is_valid((struct slice){text, pool_size_of(text) - 1});
}

static const char *value_fault(ProtobufCType type, const void *values, size_t index)
{
    switch (type) {
    case PROTOBUF_C_TYPE_DOUBLE:
        return isfinite(((const double *)values)[index]) ? NULL : "a number is not finite";
    case PROTOBUF_C_TYPE_STRING:
        return is_whole_text(((const char *const *)values)[index])
                   ? NULL
                   : "a text is not UTF-8, or holds a NUL";
    case PROTOBUF_C_TYPE_MESSAGE:
        return message_fault(((const ProtobufCMessage *const *)values)[index]);
    default:
        return NULL;
    }
}

static const char *field_fault(const char *message, const ProtobufCFieldDescriptor *field)
{
    const void *values = message + field->offset;
    const void *quantifier = message + field->quantifier_offset;
    size_t count = 1;
    if (field->label == PROTOBUF_C_LABEL_REPEATED) {
        values = *(const void *const *)values;
        count = *(const size_t *)quantifier;
    } else if ((field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF) != 0) {
        count = *(const uint32_t *)quantifier == field->id;
    }
    const char *fault = NULL;
    for (size_t i = 0; i < count && fault == NULL; i++) {
        fault = value_fault(field->type, values, i);
    }
    return fault;
}

/* The depth is that of our schema, which has no recursive type. */
static const char *message_fault(const ProtobufCMessage *message)
{
    const char *fault = NULL;
    for (size_t i = 0; message != NULL && i < message->descriptor->n_fields && fault == NULL; i++) {
        fault = field_fault((const char *)message, &message->descriptor->fields[i]);
    }
    return fault;
}

static bool decode(struct answer *answer, const struct rpc *rpc, struct slice bytes,
                   const struct view *view)
{
    ProtobufCAllocator allocator = {allocate, leave_to_pool, &answer->pool};
    const ProtobufCMessage *message =
        protobuf_c_message_unpack(rpc->answer, &allocator, bytes.len, (const uint8_t *)bytes.data);
    const char *fault = message != NULL ? message_fault(message) : "it does not decode";
    if (fault != NULL) {
        return FAILURE(view->error, SCORING_CAUSE_ANSWER, "malformed answer: %s", fault);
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
