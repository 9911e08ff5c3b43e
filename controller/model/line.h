/* The order in which Poolboy binds handles to a claim. */
#ifndef MODEL_LINE_H
#define MODEL_LINE_H

#include "model/match.h"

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
    struct match match; /* not refused; zeroed for a handle that is just what the claim asks for */
    double score;       /* 0 for none */
};

/* Whether Poolboy would bind it to any claim at the wall-clock time `now`. */
bool line_admits(const struct handle *handle, nanos now);

/* For sorting `struct line_entry`: the first to be bound comes first. */
int line_compare(const void *a, const void *b);
enum tier line_deciding_tier(const struct line_entry *a, const struct line_entry *b);
const char *line_tier_text(enum tier tier); /* "higher score" */

#endif
