#include "model/line.h"

#include "base/text.h"

#define LIFESPAN_MIN (120 * SECOND)

bool line_admits(const struct handle *handle, nanos now)
{
    return !handle->bound && !handle->deleting && handle->healthy != CONDITION_FALSE &&
           (handle->expires == 0 || handle->expires >= now + LIFESPAN_MIN);
}

/* The deciding tier: negative if `a` goes first, positive if `b` does, and 0 for a tie. */
static int signed_tier(const struct line_entry *a, const struct line_entry *b)
{
    const int orders[] = {
        [TIER_RESOURCE_COUNT] = COMPARE(a->match.missing_resources, b->match.missing_resources),
        [TIER_RESOURCE_NAMES] = COMPARE(a->match.different_names, b->match.different_names),
        [TIER_TEMPLATES] = COMPARE(a->match.different_fields, b->match.different_fields),
        [TIER_HEALTH] =
            COMPARE(b->handle->healthy == CONDITION_TRUE, a->handle->healthy == CONDITION_TRUE),
        [TIER_READINESS] =
            COMPARE(b->handle->ready == CONDITION_TRUE, a->handle->ready == CONDITION_TRUE),
        [TIER_SCORE] = COMPARE(b->score, a->score),
        [TIER_AGE] = COMPARE(a->handle->created, b->handle->created),
    };
    for (int tier = TIER_RESOURCE_COUNT; tier <= TIER_AGE; tier++) {
        if (orders[tier] != 0) {
            return orders[tier] * tier;
        }
    }
    return 0;
}

int line_compare(const void *a, const void *b)
{
    const struct handle *first = ((const struct line_entry *)a)->handle;
    const struct handle *second = ((const struct line_entry *)b)->handle;
    int order = signed_tier(a, b);
    order = order != 0 ? order : text_compare(first->name, second->name);
    return order != 0 ? order : text_compare(first->namespace, second->namespace);
}

enum tier line_deciding_tier(const struct line_entry *a, const struct line_entry *b)
{
    int order = signed_tier(a, b);
    return order != 0 ? (enum tier)(order < 0 ? -order : order) : TIER_NONE;
}

const char *line_tier_text(enum tier tier)
{
    static const char *const texts[] = {
        [TIER_RESOURCE_COUNT] = "fewer missing resources",
        [TIER_RESOURCE_NAMES] = "fewer resource names that differ",
        [TIER_TEMPLATES] = "fewer template fields that differ",
        [TIER_HEALTH] = "healthy before unknown",
        [TIER_READINESS] = "ready before not ready",
        [TIER_SCORE] = "higher score",
        [TIER_AGE] = "older",
        [TIER_NONE] = "a tie",
    };
    return texts[tier];
}
