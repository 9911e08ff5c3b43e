/* The RPCs: where each is sent, and how its answer becomes a scoring_result. */
#ifndef LIBSCORING_RPC_H
#define LIBSCORING_RPC_H

#include <protobuf-c/protobuf-c.h>
#include <scoring.h>

#include "bounded_arena.h"

/* What is needed to turn a decoded message into a result that points into it. */
struct decoder {
    struct bounded_arena *arena;
    size_t asked; /* the number of sets or pods in the request */
    struct scoring_error *error;
};

struct rpc {
    const char *path;
    const ProtobufCMessageDescriptor *answer;
    bool streams;
    bool keyless;
    /* Fails with the decoder's error set, or else one of its arena's flags. */
    bool (*decode)(const struct decoder *decoder, const void *message,
                   struct scoring_result *result);
};

extern const struct rpc rpc_evaluate, rpc_batch_evaluate, rpc_list_rankings, rpc_watch_rankings,
    rpc_invalidate, rpc_filter_victims, rpc_check_health;

#endif
