#include "base/slice.h"

#include <strings.h>

bool slice_is_nocase(struct slice slice, const char *text)
{
    return slice.len == strlen(text) &&
           (slice.len == 0 || strncasecmp(slice.data, text, slice.len) == 0);
}

int slice_compare(struct slice a, struct slice b)
{
    size_t shared = MIN(a.len, b.len);
    int order = shared > 0 ? memcmp(a.data, b.data, shared) : 0;
    return order != 0 ? order : (a.len > b.len) - (a.len < b.len);
}

static bool is_space(char byte)
{
    return byte == ' ' || byte == '\t' || byte == '\r' || byte == '\n';
}

struct slice slice_trim(struct slice slice)
{
    while (slice.len > 0 && is_space(slice.data[0])) {
        slice_take(&slice, 1);
    }
    while (slice.len > 0 && is_space(slice.data[slice.len - 1])) {
        slice.len--;
    }
    return slice;
}

struct slice slice_take(struct slice *rest, size_t count)
{
    struct slice taken = {rest->data, MIN(count, rest->len)};
    if (taken.len > 0) {
        rest->data += taken.len;
        rest->len -= taken.len;
    }
    return taken;
}

bool slice_skip(struct slice *rest, const char *prefix)
{
    struct slice after = *rest;
    if (!slice_is(slice_take(&after, strlen(prefix)), prefix)) {
        return false;
    }
    *rest = after;
    return true;
}

struct slice slice_split(struct slice *rest, char separator)
{
    const char *found = rest->len > 0 ? memchr(rest->data, separator, rest->len) : NULL;
    struct slice before = slice_take(rest, found != NULL ? (size_t)(found - rest->data) : SIZE_MAX);
    slice_take(rest, 1);
    return before;
}

struct slice slice_split_line(struct slice *rest)
{
    size_t len = 0;
    while (len < rest->len && rest->data[len] != '\r' && rest->data[len] != '\n') {
        len++;
    }
    struct slice line = slice_take(rest, len);
    slice_skip(rest, "\r");
    slice_skip(rest, "\n");
    return line;
}

bool slice_to_uint(struct slice digits, uint64_t max, uint64_t *value)
{
    uint64_t total = 0;
    for (size_t i = 0; i < digits.len; i++) {
        unsigned digit = (unsigned char)digits.data[i] - (unsigned)'0';
        if (digit > 9 || __builtin_mul_overflow(total, 10, &total) ||
            __builtin_add_overflow(total, digit, &total)) {
            return false;
        }
    }
    if (digits.len == 0 || total > max) {
        return false;
    }
    *value = total;
    return true;
}
