/* Clocks, durations and RFC 3339 times. Code that decides takes `now` and reads no clock. */
#ifndef BASE_CLOCK_H
#define BASE_CLOCK_H

#include <stdbool.h>
#include <stdint.h>

#include "base/macros.h"

/* A duration, a monotonic instant, or a wall-clock instant since the Unix epoch. */
typedef int64_t nanos;

#define MICROSECOND ((nanos)1000)
#define MILLISECOND (1000 * MICROSECOND)
#define SECOND (1000 * MILLISECOND)
#define MINUTE (60 * SECOND)
#define HOUR (60 * MINUTE)

nanos clock_now(void); /* monotonic, and it counts time that the machine was suspended */
nanos clock_wall(void);

static inline double clock_seconds(nanos duration)
{
    return (double)duration / (double)SECOND;
}

struct clock_text {
    char text[40];
};

/* RFC 3339 in UTC, with exactly `fraction_digits` (0 to 9) after the seconds. */
struct clock_text clock_format(nanos wall, int fraction_digits);
/* RFC 3339, from 1678 to 2261. */
MUST_CHECK bool clock_parse(const char *text, nanos *wall);

#endif
