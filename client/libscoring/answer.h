/* One message from the proxy, decoded within a limit and checked. */
#ifndef LIBSCORING_ANSWER_H
#define LIBSCORING_ANSWER_H

#include "base/slice.h"
#include "rpc.h"

struct answer {
    struct pool pool; /* holds all that the result points to */
    struct scoring_result result;
};

/* `asked` is as in struct view. The caller owns the answer. */
MUST_CHECK struct answer *answer_decode(const struct rpc *rpc, struct slice message, size_t asked,
                                        size_t memory_limit, struct scoring_error *error);
void answer_free(struct answer *answer); /* NULL is fine */

#endif
