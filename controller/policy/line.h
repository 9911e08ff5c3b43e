/* The order in which Poolboy binds handles to a claim. */
#ifndef POLICY_LINE_H
#define POLICY_LINE_H

#include "policy/model.h"

/* The first difference decides. */
enum tier {
    TIER_RESOURCE_COUNT = 1,
    TIER_RESOURCE_NAMES,
    TIER_TEMPLATES,
    TIER_HEALTH,
    TIER_READINESS,
    TIER_SCORE,
    TIER_AGE,
    TIER_NONE, /* Poolboy may take either; we go by name */
};

struct line_entry {
    const struct handle *handle;
    size_t count_difference, name_differences, template_differences;
    double score;
};

/*
 * How a handle that holds `score` stands for a claim that asks for `wanted`. Templates are compared
 * whole, so each resource whose template differs counts as one difference. With nothing wanted (a
 * pool that names a provider in place of resources), the first three tiers tie.
 */
struct line_entry line_entry(const struct handle *handle, struct score score,
                             struct resources wanted);

/* Whether Poolboy would bind it at all. */
bool line_admits(const struct handle *handle);

/* For sorting `struct line_entry`: the first to be bound comes first. */
int line_compare(const void *a, const void *b);
enum tier line_deciding_tier(const struct line_entry *a, const struct line_entry *b);
const char *line_tier_text(enum tier tier); /* "higher score" */

#endif
