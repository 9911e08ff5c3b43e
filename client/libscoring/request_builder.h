/* Builds a request's message from the caller's arguments, and starts its call. */
#ifndef LIBSCORING_REQUEST_BUILDER_H
#define LIBSCORING_REQUEST_BUILDER_H

#include "rpc.h"

#define REQUEST_MAX (64 * MIB)

/* The message borrows the caller's texts until it is packed. */
struct request_builder {
    struct bounded_arena arena;
    const char *fault; /* what is wrong with the arguments */
    size_t asked;      /* as in struct decoder */
};

#define REQUEST_BUILDER(count)                                                                     \
    ((struct request_builder){.arena.room = 4 * REQUEST_MAX, .asked = (count)})

/* Frees the builder. A fault becomes the call's result; NULL only when memory runs out. */
struct scoring_call *request_start(struct scoring_client *client, const struct rpc *rpc,
                                   struct request_builder *builder, const ProtobufCMessage *message,
                                   uint32_t timeout_ms);

typedef void item_writer(struct request_builder *builder, const void *item, void *message);

/* A repeated field, with a message for each of the caller's items. */
void *write_each(struct request_builder *builder, const void *items, size_t count, size_t item_size,
                 const ProtobufCMessageDescriptor *type, item_writer *write);
#define WRITE_EACH(builder, message, field, items, count, type, write)                             \
    ((message)->n_##field = (count),                                                               \
     (message)->field = write_each((builder), (items), (count), sizeof *(items), (type), (write)))

/* A repeated string. */
char **write_texts(struct request_builder *builder, const char *const *texts, size_t count);

item_writer write_candidate;
/* A scoring_label, as an entry of any map<string, string>. */
item_writer write_label;
void request_check_reserved(struct request_builder *builder, const void *const reserved[2]);

static inline char *request_text(const char *given)
{
    return (char *)(given != NULL ? given : "");
}

#endif
