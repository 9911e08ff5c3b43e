#include "base/number.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Scores are whole hundredths, and printing them with printf would be half the cost of a miss. */
static struct number_text format_hundredths(uint64_t hundredths)
{
    struct number_text result = {0};
    struct number_text room;
    struct slice whole = number_format_uint(&room, hundredths / 100);
    char fraction[] = {'.', (char)('0' + hundredths / 10 % 10), (char)('0' + hundredths % 10)};
    size_t fraction_len = hundredths % 10 != 0 ? 3 : hundredths % 100 != 0 ? 2 : 0;
    memcpy(mempcpy(result.text, whole.data, whole.len), fraction, fraction_len);
    return result;
}

struct number_text number_format(double value)
{
    /* Up to here it has at most DBL_DIG digits, as do terabytes of memory. */
    if (!signbit(value) && (value < 1e12 || (value < 1e15 && value == floor(value)))) {
        uint64_t hundredths =
            (uint64_t)value * 100 + (uint64_t)llround((value - floor(value)) * 100);
        if (value == floor(value) || (double)hundredths / 100 == value) {
            return format_hundredths(hundredths);
        }
    }
    struct number_text result;
    /* A normal number with a shorter form prints as that form at DBL_DIG: %g drops the zeros. */
    for (int digits = isnormal(value) ? DBL_DIG : 1; digits <= DBL_DECIMAL_DIG; digits++) {
        snprintf(result.text, sizeof result.text, "%.*g", digits, value);
        if (strtod(result.text, NULL) == value) {
            break;
        }
    }
    return result;
}

bool number_parse(const char *text, double *value)
{
    /* strtod alone would also take hexadecimal, "inf", "nan" and leading spaces. */
    if (text[0] == '\0' || text[strspn(text, "0123456789+-.eE")] != '\0') {
        return false;
    }
    char *end;
    double parsed = strtod(text, &end);
    if (*end != '\0' || !isfinite(parsed)) {
        return false;
    }
    *value = parsed;
    return true;
}
