#include "figures/trust.h"

#include "base/mem.h"
#include "base/units.h"

static bool is_within(const struct reading *reading, nanos max_age, nanos wall)
{
    return reading != NULL && wall - reading->figures.observed < max_age;
}

static const struct reading *latest(const struct evidence *evidence)
{
    return evidence->partial != NULL ? evidence->partial : evidence->whole;
}

struct verdict trust_judge(const struct evidence *evidence, nanos max_age, nanos wall)
{
    static const struct capacity_cluster nothing;
    const struct reading *last = latest(evidence);
    struct verdict verdict = {TRUST_CURRENT, last != NULL ? &last->figures : &nothing, &nothing};
    if (evidence->partial != NULL && is_within(evidence->whole, max_age, wall)) {
        verdict = (struct verdict){TRUST_HELD, &evidence->whole->figures, &last->figures};
    } else if (!is_within(last, max_age, wall)) {
        verdict.trust = TRUST_EXPIRED;
    } else if (evidence->partial != NULL) {
        verdict.trust = TRUST_PARTIAL;
    }
    if (verdict.trust != TRUST_EXPIRED && (evidence->gap != NULL || evidence->is_unanswered)) {
        verdict.trust = TRUST_STALE;
    }
    return verdict;
}

/*
 * Why the reading may lack series, for the caller to free(); or NULL. Despite a warning, a reading
 * is whole if it rests on no fewer series and pods than the last whole one.
 */
static char *find_doubt(const struct reading *reading, const struct reading *whole,
                        const struct poll *poll, const char *cluster)
{
    bool can_compare =
        is_within(whole, poll->settings->max_age, poll->started) && !whole->is_stored;
    bool has_lost_none = can_compare && poll->loss != LOSS_SCATTERED && whole->extent > 0 &&
                         reading->extent >= whole->extent;
    if (poll_warns_of(poll, cluster) && !has_lost_none) {
        return mem_format("Prometheus may have left out some of its series (%s)", poll->warning);
    }
    for (size_t i = 0; can_compare && i < reading->figures.lacks.count; i++) {
        if (!name_list_has(whole->figures.lacks, reading->figures.lacks.items[i])) {
            return mem_format("it has lost its series of %s", reading->figures.lacks.items[i]);
        }
    }
    return NULL;
}

/* Takes `reading` over. Replicas behind one address can lag each other, so it may be the older. */
static void add_reading(struct evidence *evidence, struct reading *reading, const struct poll *poll,
                        const char *cluster)
{
    const struct reading *last = latest(evidence);
    if (last != NULL && reading->figures.observed < last->figures.observed &&
        last->figures.observed <= poll->started) {
        reading_free(reading);
        return;
    }
    free(evidence->doubt);
    evidence->doubt = find_doubt(reading, evidence->whole, poll, cluster);
    reading_free(evidence->partial);
    evidence->partial = evidence->doubt != NULL ? reading : NULL;
    if (evidence->doubt == NULL) {
        reading_free(evidence->whole);
        evidence->whole = reading;
    }
}

void trust_add_poll(struct evidence *evidence, const struct poll *poll, const char *cluster,
                    const struct capacity_cluster *written)
{
    struct error gap;
    struct reading *reading = reading_take(poll, cluster, written, &gap);
    free(evidence->gap);
    evidence->gap = reading == NULL ? mem_text(gap.message) : NULL;
    evidence->is_unanswered = false;
    if (reading == NULL) {
        return;
    }
    add_reading(evidence, reading, poll, cluster);
    if (!is_within(latest(evidence), poll->settings->max_age, poll->started)) {
        evidence->gap = poll->clock_lag > POLL_CLOCK_LAG_USUAL
                            ? mem_format("Prometheus's clock is %s behind the proxy's",
                                         units_format_duration(poll->clock_lag).text)
                            : mem_text("Prometheus has no newer samples");
    }
}

void trust_free(struct evidence *evidence)
{
    reading_free(evidence->whole);
    reading_free(evidence->partial);
    free(evidence->doubt);
    free(evidence->gap);
}
