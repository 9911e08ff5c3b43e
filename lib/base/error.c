#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/text.h"

#define UTF8_CHAR_MAX 4

void error_set(struct error *error, const char *format, ...)
{
    /* Formatted aside, since an argument may be the message itself. */
    struct error made;
    va_list args;
    va_start(args, format);
    int wanted = vsnprintf(made.message, sizeof made.message, format, args);
    va_end(args);

    if (wanted >= (int)sizeof made.message) {
        struct slice kept = slice_of(made.message);
        size_t whole = text_valid_len(kept);
        if (kept.len - whole < UTF8_CHAR_MAX) {
            made.message[whole] = '\0';
        }
    }
    *error = made;
}

void error_wrap(struct error *error, const char *format, ...)
{
    char context[sizeof error->message];
    va_list args;
    va_start(args, format);
    vsnprintf(context, sizeof context, format, args);
    va_end(args);
    error_set(error, "%s: %s", context, error->message);
}
