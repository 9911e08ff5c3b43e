/* Validates and compares text, and finds a byte's line and column. Nothing here allocates. */
#ifndef BASE_TEXT_H
#define BASE_TEXT_H

#include <stdbool.h>

#include "base/slice.h"

/* The length of the UTF-8 character at the front of `text`, or 0 if it is malformed. */
size_t text_char_len(struct slice text);
/* How many bytes at the front are well-formed UTF-8 with no NUL. */
size_t text_valid_len(struct slice text);
bool text_is_valid(struct slice text);
/* Whether it is visible ASCII with no spaces, and so safe as it stands in a header or a log. */
bool text_is_token(struct slice text);
/* strcmp and equality, where NULL is the same as "". */
int text_compare(const char *a, const char *b);
bool text_equal(const char *a, const char *b);
/* For sorting and searching an array of `const char *`. */
int text_compare_pointers(const void *a, const void *b);
/* Whether `typed` is close enough to `known` to be a typo. */
bool text_resembles(const char *typed, const char *known);

struct text_place {
    size_t line, column; /* from 1; a column is a byte */
};

/* Where the byte at `offset` is. An offset past the end counts as the end. */
struct text_place text_place_of(struct slice text, size_t offset);

#endif
