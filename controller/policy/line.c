#include "policy/line.h"

#include "base/text.h"

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

struct line_entry line_entry(const struct handle *handle, struct score score,
                             struct resources wanted)
{
    struct line_entry entry = {.handle = handle, .score = score.present ? score.value : 0};
    struct resources held = handle->resources;
    if (wanted.count == 0) {
        return entry;
    }
    size_t shared = MIN(held.count, wanted.count);
    entry.count_difference = MAX(held.count, wanted.count) - shared;
    for (size_t i = 0; i < shared; i++) {
        entry.name_differences += held.items[i].name != wanted.items[i].name ? 1 : 0;
        entry.template_differences += held.items[i].template != wanted.items[i].template ? 1 : 0;
    }
    return entry;
}

bool line_admits(const struct handle *handle)
{
    return !handle->bound && !handle->deleting && handle->healthy != CONDITION_FALSE;
}

/* The deciding tier: negative if `a` goes first, positive if `b` does, and 0 for a tie. */
static int signed_tier(const struct line_entry *a, const struct line_entry *b)
{
    const int orders[] = {
        [TIER_RESOURCE_COUNT] = COMPARE(a->count_difference, b->count_difference),
        [TIER_RESOURCE_NAMES] = COMPARE(a->name_differences, b->name_differences),
        [TIER_TEMPLATES] = COMPARE(a->template_differences, b->template_differences),
        [TIER_HEALTH] = COMPARE(a->handle->healthy, b->handle->healthy),
        [TIER_READINESS] = COMPARE(a->handle->ready, b->handle->ready),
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
        [TIER_RESOURCE_COUNT] = "fewer extra or missing resources",
        [TIER_RESOURCE_NAMES] = "fewer resource names that differ",
        [TIER_TEMPLATES] = "fewer template differences",
        [TIER_HEALTH] = "healthy before unknown",
        [TIER_READINESS] = "ready before not ready",
        [TIER_SCORE] = "higher score",
        [TIER_AGE] = "older",
        [TIER_NONE] = "a tie",
    };
    return texts[tier];
}
