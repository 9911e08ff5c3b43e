#include "base/units.h"

#include <math.h>
#include <stdio.h>

#include "base/number.h"
#include "base/slice.h"

#define DURATION_MAX (10 * 366 * 24 * HOUR)
#define BYTES_MAX 0x1p60
/* Kubernetes writes 1.3Gi as 1395864371200m. A person who means mebibytes stays far below this. */
#define FRACTIONAL_BYTES_MIN 1e4

struct unit {
    const char *suffix;
    double factor;
};

/* Longer suffixes come first, so that "ms" is not read as "m". */
static const struct unit duration_units[] = {
    {"ns", 1},   {"us", 1e3}, {"\xc2\xb5s", 1e3}, {"\xce\xbcs", 1e3},
    {"ms", 1e6}, {"s", 1e9},  {"m", 60e9},        {"h", 3600e9},
};

static const struct unit quantity_units[] = {
    {"Ki", 0x1p10}, {"Mi", 0x1p20}, {"Gi", 0x1p30}, {"Ti", 0x1p40}, {"Pi", 0x1p50},
    {"Ei", 0x1p60}, {"n", 1e-9},    {"u", 1e-6},    {"m", 1e-3},    {"k", 1e3},
    {"M", 1e6},     {"G", 1e9},     {"T", 1e12},    {"P", 1e15},    {"E", 1e18},
};

/* Takes an unsigned decimal and its unit from the front of `*rest`, which ends with a NUL. */
static bool take_amount(struct slice *rest, const struct unit *units, size_t count, double *amount)
{
    struct slice digits = slice_take(rest, strspn(rest->data, "0123456789."));
    char text[64];
    double value;
    if (snprintf(text, sizeof text, "%.*s", SLICE_ARGS(digits)) >= (int)sizeof text ||
        !number_parse(text, &value)) {
        return false;
    }
    for (size_t i = 0; i < count; i++) {
        if (slice_skip(rest, units[i].suffix)) {
            /* Dividing by 1000 is exact where multiplying by 0.001 is not. */
            double factor = units[i].factor;
            *amount = factor < 1 ? value / round(1 / factor) : value * factor;
            return true;
        }
    }
    return false;
}

bool units_parse_duration(const char *text, nanos *duration, struct error *error)
{
    struct slice rest = slice_of(text);
    slice_skip(&rest, "+");
    double total = 0;
    if (!slice_is(rest, "0")) {
        do {
            double amount;
            if (!take_amount(&rest, duration_units, ARRAY_LEN(duration_units), &amount)) {
                return FAIL(error, "\"%.40s\" is not a duration such as 500ms, 30s or 1m30s", text);
            }
            total += amount;
        } while (rest.len > 0);
    }
    if (total > (double)DURATION_MAX) {
        return FAIL(error, "\"%.40s\" is longer than ten years", text);
    }
    *duration = llround(total);
    return true;
}

struct clock_text units_format_duration(nanos duration)
{
    struct clock_text result;
    long long left = MAX(duration, 0);
    if (left > 0 && left < SECOND) {
        bool tiny = left < MILLISECOND;
        snprintf(result.text, sizeof result.text, "%lld%s",
                 left / (tiny ? MICROSECOND : MILLISECOND), tiny ? "us" : "ms");
        return result;
    }
    const char *units = left >= HOUR ? "hm" : left >= MINUTE ? "ms" : "s";
    nanos size = left >= HOUR ? HOUR : left >= MINUTE ? MINUTE : SECOND;
    long long minor = size > SECOND ? left % size / (size / 60) : 0;
    snprintf(result.text, sizeof result.text, minor > 0 ? "%lld%c%lld%c" : "%lld%c", left / size,
             units[0], minor, units[1]);
    return result;
}

bool units_parse_quantity(const char *text, double *value, struct error *error)
{
    if (text[0] == '-') {
        return FAIL(error, "\"%.40s\" is negative", text);
    }
    if (number_parse(text, value)) {
        return true;
    }
    struct slice rest = slice_of(text);
    slice_skip(&rest, "+");
    double amount;
    if (!take_amount(&rest, quantity_units, ARRAY_LEN(quantity_units), &amount) || rest.len > 0) {
        return FAIL(error, "\"%.40s\" is not a quantity such as 16, 500m, 64Mi or 1.5G", text);
    }
    *value = amount;
    return true;
}

struct clock_text units_format_quantity(double value)
{
    static const char *const units[] = {"", "Ki", "Mi", "Gi", "Ti", "Pi"};
    size_t unit = 0;
    for (bool is_bytes = value >= 0x1p20; is_bytes && value >= 1024 && unit + 1 < ARRAY_LEN(units);
         unit++) {
        value /= 1024;
    }
    struct clock_text result;
    snprintf(result.text, sizeof result.text, "%.*g%s", value < 1000 ? 4 : 7,
             value < 1000 ? value : round(value), units[unit]);
    return result;
}

bool units_parse_size(const char *text, size_t *bytes, struct error *error)
{
    double value;
    if (!units_parse_quantity(text, &value, error)) {
        return false;
    }
    if (value > BYTES_MAX || value > (double)(SIZE_MAX / 2)) {
        return FAIL(error, "\"%.40s\" is too large", text);
    }
    if (strpbrk(text, "num") != NULL && value < FRACTIONAL_BYTES_MIN) {
        return FAIL(error, "\"%.40s\" is in fractions of a byte; mebibytes are Mi", text);
    }
    *bytes = (size_t)round(value);
    return true;
}

bool units_parse_bool(const char *text, bool *value, struct error *error)
{
    static const char *const words[][2] = {{"false", "true"}, {"no", "yes"}, {"off", "on"},
                                           {"0", "1"},        {"f", "t"},    {"n", "y"}};
    for (size_t i = 0; i < ARRAY_LEN(words); i++) {
        bool truth = slice_is_nocase(slice_of(text), words[i][1]);
        if (truth || slice_is_nocase(slice_of(text), words[i][0])) {
            *value = truth;
            return true;
        }
    }
    return FAIL(error, "\"%.40s\" is neither true nor false", text);
}
