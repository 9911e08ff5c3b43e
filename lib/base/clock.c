#include "base/clock.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#define FRACTION_DIGITS 9
#define TIME_TEXT_MAX 100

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

bool clock_parse(const char *text, nanos *wall)
{
    /* RFC 3339 allows "t" and "z", and strptime does not. */
    char upper[TIME_TEXT_MAX + 1] = "";
    if (text == NULL || strlen(text) > TIME_TEXT_MAX) {
        return false;
    }
    for (size_t i = 0; text[i] != '\0'; i++) {
        upper[i] = (char)toupper((unsigned char)text[i]);
    }
    struct tm civil = {0};
    const char *rest = strptime(upper, "%Y-%m-%dT%H:%M:%S", &civil);
    if (rest == NULL || civil.tm_year < 1678 - 1900 || civil.tm_year > 2261 - 1900) {
        return false;
    }
    nanos fraction = 0;
    if (rest[0] == '.' && isdigit((unsigned char)rest[1])) {
        rest++;
        for (nanos place = SECOND / 10; isdigit((unsigned char)*rest); place /= 10) {
            fraction += (*rest++ - '0') * place;
        }
    }
    struct tm zone = {0};
    rest = strptime(rest, "%z", &zone);
    /* timegm moves a day that does not exist into the next month. */
    int month = civil.tm_mon;
    civil.tm_sec = MIN(civil.tm_sec, 59);
    time_t seconds = timegm(&civil);
    if (rest == NULL || *rest != '\0' || civil.tm_mon != month) {
        return false;
    }
    *wall = (seconds - zone.tm_gmtoff) * SECOND + fraction;
    return true;
}
