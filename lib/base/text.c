#include "base/text.h"

#include <ctype.h>

size_t text_char_len(struct slice text)
{
    if (text.len == 0) {
        return 0;
    }
    const unsigned char *bytes = (const unsigned char *)text.data;
    unsigned lead = bytes[0];
    if (lead < 0x80) {
        return 1;
    }
    size_t len = lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
    if (lead < 0xc2 || lead > 0xf4 || len > text.len) {
        return 0;
    }
    /* The second byte's range rules out overlong forms, surrogates and what is past U+10FFFF. */
    unsigned low = lead == 0xe0 ? 0xa0 : lead == 0xf0 ? 0x90 : 0x80;
    unsigned high = lead == 0xed ? 0x9f : lead == 0xf4 ? 0x8f : 0xbf;
    for (size_t i = 1; i < len; i++) {
        if (bytes[i] < low || bytes[i] > high) {
            return 0;
        }
        low = 0x80;
        high = 0xbf;
    }
    return len;
}

size_t text_valid_len(struct slice text)
{
    size_t at = 0;
    while (at < text.len && text.data[at] != '\0') {
        size_t len = (unsigned char)text.data[at] < 0x80
                         ? 1
                         : text_char_len((struct slice){&text.data[at], text.len - at});
        if (len == 0) {
            break;
        }
        at += len;
    }
    return at;
}

bool text_is_valid(struct slice text)
{
    return text_valid_len(text) == text.len;
}

bool text_is_token(struct slice text)
{
    for (size_t i = 0; i < text.len; i++) {
        if (text.data[i] <= ' ' || text.data[i] > '~') {
            return false;
        }
    }
    return text.len > 0;
}

int text_compare(const char *a, const char *b)
{
    return strcmp(a != NULL ? a : "", b != NULL ? b : "");
}

bool text_equal(const char *a, const char *b)
{
    return text_compare(a, b) == 0;
}

int text_compare_pointers(const void *a, const void *b)
{
    return text_compare(*(const char *const *)a, *(const char *const *)b);
}

/* Whether at most `edits` insertions, deletions, changes or swaps turn `a` into `b`. */
static bool within_edits(const char *a, const char *b, unsigned edits)
{
    while (*a != '\0' && tolower((unsigned char)*a) == tolower((unsigned char)*b)) {
        a++;
        b++;
    }
    if (*a == '\0' || *b == '\0') {
        return strlen(a) + strlen(b) <= edits;
    }
    if (edits == 0) {
        return false;
    }
    bool swapped = a[0] == b[1] && a[1] == b[0];
    return within_edits(a + 1, b, edits - 1) || within_edits(a, b + 1, edits - 1) ||
           within_edits(a + 1, b + 1, edits - 1) ||
           (swapped && within_edits(a + 2, b + 2, edits - 1));
}

bool text_resembles(const char *typed, const char *known)
{
    return within_edits(typed, known, strlen(known) > 5 ? 2 : 1);
}

struct text_place text_place_of(struct slice text, size_t offset)
{
    struct text_place place = {1, 1};
    for (size_t i = 0; i < MIN(offset, text.len); i++) {
        bool is_newline = text.data[i] == '\n';
        place.line += is_newline;
        place.column = is_newline ? 1 : place.column + 1;
    }
    return place;
}
