/* Private: the claims of one seed. They are drawn beforehand, so every strategy meets the same. */
#ifndef SIMULATOR_CLAIMS_H
#define SIMULATOR_CLAIMS_H

#include "base/random.h"
#include "simulator/scenario.h"

struct claim {
    nanos start, end;
    nanos runs_at; /* when its lab first starts */
    const struct demand *demand;
    size_t pool;    /* it asks for what this pool makes */
    size_t cluster; /* where it landed */
};

/* Both arrays are the caller's to free(). */
struct claims {
    struct claim *items; /* by start */
    size_t count, capacity;
    struct claim **by_end;
};

/* Sets the state and times of the claim's handle as of `now`. Returns the share that runs. */
double claim_follow(const struct scenario *scenario, const struct claim *claim, nanos now,
                    struct handle *handle);

struct claims claims_draw(const struct scenario *scenario, struct random *random);

#endif
