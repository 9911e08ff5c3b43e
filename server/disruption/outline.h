/*
 * The top levels of a large JSON document. Whatever lies deeper stays as text, to be parsed one
 * piece at a time, since the tree of a whole 16 MiB request would take several times that.
 */
#ifndef DISRUPTION_OUTLINE_H
#define DISRUPTION_OUTLINE_H

#include "base/json.h"

/* In the outline, and in each piece. */
#define OUTLINE_VALUES_MAX 150000

/* Zeroed is empty. The pieces point into the text. */
struct outline {
    struct arena arena;
    const cJSON *root;
    struct {
        struct slice *items;
        size_t count, capacity;
    } pieces;
};

/*
 * Keeps `depth` levels of objects and arrays, where a string past 4 KiB reads as "". The outline
 * must be freed even after a failure.
 */
MUST_CHECK bool outline_parse(struct outline *outline, struct slice text, size_t depth,
                              struct error *error);
/* Parses into `arena` what `value`, a child of the deepest level, stands for; gives its text. */
MUST_CHECK const cJSON *outline_open(const struct outline *outline, const cJSON *value,
                                     struct arena *arena, struct slice *text, struct error *error);
void outline_free(struct outline *outline);

#endif
