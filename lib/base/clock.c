#include "base/clock.h"

#include <ctype.h>
#include <stdio.h>
#include <time.h>

#include "base/slice.h"

#define FRACTION_DIGITS 9

static nanos read_clock(clockid_t clock)
{
    struct timespec time = {0};
    clock_gettime(clock, &time);
    return time.tv_sec * SECOND + time.tv_nsec;
}

nanos clock_now(void)
{
    return read_clock(CLOCK_BOOTTIME);
}

nanos clock_wall(void)
{
    return read_clock(CLOCK_REALTIME);
}

struct clock_text clock_format(nanos wall, int fraction_digits)
{
    time_t seconds = wall / SECOND;
    nanos fraction = wall % SECOND;
    if (fraction < 0) {
        seconds--;
        fraction += SECOND;
    }
    struct tm civil = {0};
    gmtime_r(&seconds, &civil);

    struct clock_text result;
    size_t len = strftime(result.text, sizeof result.text, "%Y-%m-%dT%H:%M:%S", &civil);
    char digits[sizeof result.text];
    snprintf(digits, sizeof digits, ".%09lld", (long long)fraction);
    snprintf(&result.text[len], sizeof result.text - len, "%.*sZ",
             fraction_digits > 0 ? 1 + MIN(fraction_digits, FRACTION_DIGITS) : 0, digits);
    return result;
}

/* Exactly `digits` digits, up to `max`, and then `after`. */
static bool take_field(struct slice *rest, size_t digits, uint64_t max, const char *after,
                       int *field)
{
    struct slice text = slice_take(rest, digits);
    uint64_t value;
    if (text.len != digits || !slice_to_uint(text, max, &value)) {
        return false;
    }
    *field = (int)value;
    return slice_is_nocase(slice_take(rest, strlen(after)), after);
}

static bool take_civil(struct slice *rest, time_t *seconds)
{
    struct tm civil = {0};
    if (!take_field(rest, 4, 2261, "-", &civil.tm_year) || civil.tm_year < 1678 ||
        !take_field(rest, 2, 12, "-", &civil.tm_mon) ||
        !take_field(rest, 2, 31, "T", &civil.tm_mday) ||
        !take_field(rest, 2, 23, ":", &civil.tm_hour) ||
        !take_field(rest, 2, 59, ":", &civil.tm_min) ||
        !take_field(rest, 2, 60, "", &civil.tm_sec)) {
        return false;
    }
    civil.tm_year -= 1900;
    civil.tm_mon -= 1;
    civil.tm_sec = MIN(civil.tm_sec, 59);
    /* timegm moves a day that does not exist into another month. */
    int month = civil.tm_mon;
    *seconds = timegm(&civil);
    return civil.tm_mon == month;
}

static bool take_fraction(struct slice *rest, nanos *fraction)
{
    if (!slice_skip(rest, ".")) {
        return true;
    }
    nanos place = SECOND;
    while (rest->len > 0 && isdigit((unsigned char)rest->data[0])) {
        place /= 10;
        *fraction += (slice_take(rest, 1).data[0] - '0') * place;
    }
    return place != SECOND;
}

static bool take_offset(struct slice *rest, nanos *offset)
{
    if (slice_skip(rest, "Z") || slice_skip(rest, "z")) {
        return true;
    }
    bool behind = slice_skip(rest, "-");
    int hours;
    int minutes;
    if ((!behind && !slice_skip(rest, "+")) || !take_field(rest, 2, 23, ":", &hours) ||
        !take_field(rest, 2, 59, "", &minutes)) {
        return false;
    }
    *offset = (hours * HOUR + minutes * MINUTE) * (behind ? -1 : 1);
    return true;
}

bool clock_parse(const char *text, nanos *wall)
{
    struct slice rest = slice_of(text);
    time_t seconds;
    nanos fraction = 0;
    nanos offset = 0;
    if (!take_civil(&rest, &seconds) || !take_fraction(&rest, &fraction) ||
        !take_offset(&rest, &offset) || rest.len > 0) {
        return false;
    }
    *wall = seconds * SECOND + fraction - offset;
    return true;
}
