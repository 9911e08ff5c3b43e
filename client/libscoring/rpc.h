/* The RPCs: where each is sent, and how a message from the proxy becomes a scoring_result. */
#ifndef LIBSCORING_RPC_H
#define LIBSCORING_RPC_H

#include <protobuf-c/protobuf-c.h>

#include "base/arena.h"
#include "failure.h"

enum rpc_id {
    RPC_EVALUATE,
    RPC_BATCH_EVALUATE,
    RPC_LIST_RANKINGS,
    RPC_WATCH_RANKINGS,
    RPC_INVALIDATE,
    RPC_FILTER_VICTIMS,
    RPC_CHECK_HEALTH,
    RPC_LIST_CLUSTERS,
    RPC_WATCH_CLUSTERS,
    RPC_DRAIN,
    RPC_UNDRAIN,
    RPC_PLACE,
    RPC_RELEASE,
    RPC_SET_HOLD,
    RPC_LIST_PLACEMENTS,
    RPC_REPORT,
    RPC_COUNT
};

struct rpc {
    const char *path;
    const ProtobufCMessageDescriptor *answer;
    bool streams;
};

extern const struct rpc rpcs[RPC_COUNT];

/* One message from the proxy, decoded within a limit and checked. */
struct decoded {
    struct bounded_arena memory; /* holds all that the message and the result point to */
    const ProtobufCMessage *message;
    struct scoring_result result;
    const char *fault; /* the first rule of scoring.h that the message breaks; or NULL */
};

/* `asked` is the number of sets, pods or seats in the request. The caller owns the answer. */
MUST_CHECK struct decoded *decoded_new(enum rpc_id rpc, struct slice message, size_t asked,
                                       size_t memory_limit, struct scoring_error *error);
void decoded_free(struct decoded *answer); /* NULL is fine */

#endif
