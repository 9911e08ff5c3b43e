/* One message from the proxy, decoded within a limit and checked. */
#ifndef LIBSCORING_DECODED_H
#define LIBSCORING_DECODED_H

#include "base/slice.h"
#include "rpc.h"

struct decoded {
    struct bounded_arena arena; /* holds all that the result points to */
    const ProtobufCMessage *message;
    struct scoring_result result;
};

/* `asked` is as in struct decoder. The caller owns the answer. */
MUST_CHECK struct decoded *decoded_new(const struct rpc *rpc, struct slice message, size_t asked,
                                       size_t memory_limit, struct scoring_error *error);
void decoded_free(struct decoded *answer); /* NULL is fine */

#endif
