#include "base/number.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct number_text number_format(double value)
{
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
