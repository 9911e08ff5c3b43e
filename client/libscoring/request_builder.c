#include "request_builder.h"

#include <stdlib.h>

#include "client.h"

#define TIMEOUT_DEFAULT_MS 10000
#define NULL_ARRAY "an array is NULL but its count is not 0"

static bool pack(struct scoring_call *call, const struct request_builder *builder,
                 const ProtobufCMessage *message, struct scoring_error *error)
{
    if (builder->fault != NULL) {
        return FAILURE(error, SCORING_CAUSE_ARGUMENT, "%s", builder->fault);
    }
    if (builder->arena.out_of_memory) {
        return FAILURE_MEMORY(error);
    }
    size_t len = builder->arena.over_limit ? SIZE_MAX : protobuf_c_message_get_packed_size(message);
    if (len > REQUEST_MAX) {
        return FAILURE(error, SCORING_CAUSE_ARGUMENT, "the request is over 64 MiB");
    }
    call->request_len = GRPC_PREFIX_LEN + len;
    call->request = malloc(call->request_len);
    if (call->request == NULL) {
        return FAILURE_MEMORY(error);
    }
    grpc_prefix_write((char *)call->request, (uint32_t)len);
    protobuf_c_message_pack(message, call->request + GRPC_PREFIX_LEN);
    return true;
}

struct scoring_call *request_start(struct scoring_client *client, const struct rpc *rpc,
                                   struct request_builder *builder, const ProtobufCMessage *message,
                                   uint32_t timeout_ms)
{
    struct scoring_call *call = calloc(1, sizeof *call);
    if (call != NULL) {
        call->client = client;
        call->timeout_ms = timeout_ms != 0 ? timeout_ms : TIMEOUT_DEFAULT_MS;
        call->deadline = clock_now() + call->timeout_ms * MILLISECOND;
        call->reply.rpc = rpc;
        call->reply.asked = builder->asked;
        call->reply.max_bytes = client->max_answer_bytes;
        struct scoring_error error;
        if (!pack(call, builder, message, &error)) {
            call_fail(call, &error);
        }
        TAILQ_INSERT_TAIL(&client->calls, call, in_client);
        client_wake(client);
    }
    bounded_arena_free(&builder->arena);
    return call;
}

void *write_each(struct request_builder *builder, const void *items, size_t count, size_t item_size,
                 const ProtobufCMessageDescriptor *type, item_writer *write)
{
    if (items == NULL && count > 0) {
        builder->fault = NULL_ARRAY;
        return NULL;
    }
    void **pointers = bounded_arena_array(&builder->arena, count, sizeof *pointers);
    char *messages = bounded_arena_array(&builder->arena, count, type->sizeof_message);
    if (pointers == NULL || messages == NULL) {
        return NULL;
    }
    for (size_t i = 0; i < count; i++) {
        pointers[i] = messages + i * type->sizeof_message;
        protobuf_c_message_init(type, pointers[i]);
        write(builder, (const char *)items + i * item_size, pointers[i]);
    }
    return pointers;
}

char **write_texts(struct request_builder *builder, const char *const *texts, size_t count)
{
    if (texts == NULL && count > 0) {
        builder->fault = NULL_ARRAY;
        return NULL;
    }
    char **copies = bounded_arena_array(&builder->arena, count, sizeof *copies);
    for (size_t i = 0; copies != NULL && i < count; i++) {
        copies[i] = request_text(texts[i]);
    }
    return copies;
}

void request_check_reserved(struct request_builder *builder, const void *const reserved[2])
{
    if (reserved[0] != NULL || reserved[1] != NULL) {
        builder->fault = "a reserved field is not zero";
    }
}

void write_candidate(struct request_builder *builder, const void *item, void *message)
{
    const struct scoring_candidate *candidate = item;
    Scoring__V1__Candidate *out = message;
    request_check_reserved(builder, candidate->reserved);
    out->name = request_text(candidate->name);
    out->handle_name = request_text(candidate->handle_name);
    out->handle_namespace = request_text(candidate->handle_namespace);
}

void write_label(struct request_builder *builder, const void *item, void *message)
{
    (void)builder;
    const struct scoring_label *label = item;
    /* Each map has a type of its own for its entries, with the key first and then the value. */
    const ProtobufCFieldDescriptor *fields = ((ProtobufCMessage *)message)->descriptor->fields;
    *(char **)((char *)message + fields[0].offset) = request_text(label->key);
    *(char **)((char *)message + fields[1].offset) = request_text(label->value);
}
