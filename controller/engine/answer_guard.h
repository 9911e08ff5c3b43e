/*
 * Checks a scheduler's answer before it is used to score handles. An answer with a score out of
 * range is refused. One that newly excludes several clusters, or scores them 0, is used only once a
 * later answer agrees. It reads no clock, and does no I/O but for the log.
 */
#ifndef ENGINE_ANSWER_GUARD_H
#define ENGINE_ANSWER_GUARD_H

#include "engine/stats.h"
#include "policy/fleet_view.h"

/* Start with the first two fields set, and the rest zero. */
struct answer_guard {
    nanos delay; /* between two answers, for the second to confirm the first */
    struct stats *stats;
    /* Clusters with a score above 0, to when an answer first wiped each out; or to 0. */
    struct map scored;
};

void answer_guard_free(struct answer_guard *guard);
/* Learns which clusters have scores to lose from the scores that we left on these handles. */
void answer_guard_seed(struct answer_guard *guard, const struct map *handles);

/* `fetched_at` is when the scheduler gave the answer, by the proxy's clock. The exclusion of a
 * cluster that `fleet` shows as drained is believed at once. */
enum answer_trust answer_guard_check(struct answer_guard *guard, const struct ranking *ranking,
                                     const struct fleet_view *fleet, nanos fetched_at);
/* Why such an answer is not used, for people. */
const char *answer_trust_text(enum answer_trust trust);

#endif
