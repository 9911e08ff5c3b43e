/* Numbers as text. */
#ifndef BASE_NUMBER_H
#define BASE_NUMBER_H

#include <stdbool.h>

#include "base/macros.h"
#include "base/slice.h"

struct number_text {
    char text[32];
};

/* The shortest text that reads back as exactly `value`, which must be finite. */
struct number_text number_format(double value);
/* A finite decimal number and nothing else. */
MUST_CHECK bool number_parse(const char *text, double *value);

/* The result lies in `room`, and has no NUL after it. */
static inline struct slice number_format_uint(struct number_text *room, uint64_t value)
{
    size_t start = sizeof room->text;
    do {
        room->text[--start] = (char)('0' + value % 10);
        value /= 10;
    } while (value > 0);
    return (struct slice){room->text + start, sizeof room->text - start};
}

#endif
