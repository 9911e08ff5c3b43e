/* The load that one claim adds: a pool's annotation, else --claim-size, else an estimate. Pure. */
#ifndef POLICY_CLAIM_SIZE_H
#define POLICY_CLAIM_SIZE_H

#include "policy/fleet_view.h"

enum claim_source {
    CLAIM_FROM_ANNOTATION,
    CLAIM_FROM_FLAG,
    CLAIM_ESTIMATED,
    CLAIM_FROM_SCORES, /* no cluster has figures */
};

struct claim_size {
    struct work_size size;
    enum claim_source source;
    const char *problem; /* why an annotation or the flag was passed over; or NULL */
};

/* For a pool with no annotation. `flag` may be NULL. It lives in `arena`. */
struct claim_size claim_size_default(const struct fleet_view *fleet, const char *flag,
                                     struct arena *arena);
/* `pool` may be NULL. */
struct claim_size claim_size_of(const struct fleet_view *fleet, const struct pool *pool,
                                struct claim_size fallback, struct arena *arena);

#endif
