#include "failure.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/text.h"
#include "http/grpc_wire.h"

const char *scoring_code_name(enum scoring_code code)
{
    return grpc_code_name((enum grpc_code)code);
}

static enum scoring_code code_of(enum scoring_cause cause)
{
    switch (cause) {
    case SCORING_CAUSE_ARGUMENT:
        return SCORING_INVALID_ARGUMENT;
    case SCORING_CAUSE_TIMEOUT:
        return SCORING_DEADLINE_EXCEEDED;
    case SCORING_CAUSE_ANSWER:
        return SCORING_INTERNAL;
    case SCORING_CAUSE_SYSTEM:
        return SCORING_RESOURCE_EXHAUSTED;
    default:
        return SCORING_UNAVAILABLE;
    }
}

/* C0, DEL and C1: a terminal acts on them all. */
static bool is_control(struct slice character)
{
    unsigned char first = (unsigned char)character.data[0];
    return first < 0x20 || first == 0x7f ||
           (first == 0xc2 && (unsigned char)character.data[1] < 0xa0);
}

static void set_message(struct scoring_error *error, struct slice text)
{
    size_t used = 0;
    while (text.len > 0) {
        size_t len = text_char_len(text);
        struct slice character = slice_take(&text, MAX(len, 1));
        if (len == 0 || is_control(character)) {
            character = SLICE("?");
        }
        if (used + character.len >= sizeof error->message) {
            break;
        }
        memcpy(error->message + used, character.data, character.len);
        used += character.len;
    }
    error->message[used] = '\0';
}

void failure_set(struct scoring_error *error, enum scoring_cause cause, const char *format, ...)
{
    if (error == NULL) {
        return;
    }
    char text[2 * sizeof error->message];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    error->code = code_of(cause);
    error->cause = cause;
    set_message(error, slice_of(text));
}

void failure_errno(struct scoring_error *error, enum scoring_cause cause, const char *what,
                   int number)
{
    char text[128];
    failure_set(error, cause, "%s: %s", what, strerror_r(number, text, sizeof text));
}

void failure_from_proxy(struct scoring_error *error, int64_t code, struct slice message)
{
    bool known = code > SCORING_OK && code <= SCORING_UNAUTHENTICATED;
    error->code = known ? (enum scoring_code)code : SCORING_UNKNOWN;
    error->cause = SCORING_CAUSE_PROXY;
    set_message(error, message.len > 0 ? message : SLICE("the proxy gave no reason"));
}
