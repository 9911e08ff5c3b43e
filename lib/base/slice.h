/* A borrowed run of bytes, with no NUL at its end. Nothing here allocates or leaves its bounds. */
#ifndef BASE_SLICE_H
#define BASE_SLICE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "base/macros.h"

struct slice {
    const char *data; /* may be NULL when len is 0 */
    size_t len;
};

#define SLICE(literal) ((struct slice){"" literal, sizeof(literal) - 1})
/* The arguments of "%.*s". */
#define SLICE_ARGS(slice) (int)(slice).len, (slice).data != NULL ? (slice).data : ""

/* NULL gives the empty slice. */
static inline struct slice slice_of(const char *text)
{
    return (struct slice){text, text != NULL ? strlen(text) : 0};
}

static inline bool slice_equal(struct slice a, struct slice b)
{
    return a.len == b.len && (a.len == 0 || memcmp(a.data, b.data, a.len) == 0);
}

static inline bool slice_is(struct slice slice, const char *text)
{
    return slice_equal(slice, slice_of(text));
}

bool slice_is_nocase(struct slice slice, const char *text); /* ASCII */
int slice_compare(struct slice a, struct slice b);
struct slice slice_trim(struct slice slice); /* of spaces, tabs and line ends */

/* Removes up to `count` bytes from the front of `*rest`, and returns them. */
struct slice slice_take(struct slice *rest, size_t count);
/* Removes `prefix` from the front of `*rest`, if it is there. */
bool slice_skip(struct slice *rest, const char *prefix);
/* Removes and returns what comes before the first `separator` (or all), and drops the separator. */
struct slice slice_split(struct slice *rest, char separator);
/* The same, for a line that ends with LF, CRLF or CR. */
struct slice slice_split_line(struct slice *rest);

/* Decimal digits and nothing else, up to `max`. */
MUST_CHECK bool slice_to_uint(struct slice digits, uint64_t max, uint64_t *value);

#endif
