#include "cache/failure.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/text.h"

struct failure failure_of(enum failure_kind kind, const char *format, ...)
{
    struct failure failure = {.kind = kind};
    va_list args;
    va_start(args, format);
    vsnprintf(failure.message, sizeof failure.message, format, args);
    va_end(args);
    /* A long message may have been cut inside a character. */
    failure.message[text_valid_len(slice_of(failure.message))] = '\0';
    return failure;
}
