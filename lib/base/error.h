/*
 * How functions fail: they are MUST_CHECK, return false (or NULL), and say why in a
 * `struct error` that the caller owns. Nothing here allocates.
 */
#ifndef BASE_ERROR_H
#define BASE_ERROR_H

#include <stdbool.h>

#include "base/macros.h"

struct error {
    char message[512]; /* lower case, no full stop; valid UTF-8 is never cut inside a character */
};

void error_set(struct error *error, const char *format, ...) PRINTF_LIKE(2, 3);
/* Puts context in front of the message: "context: message". */
void error_wrap(struct error *error, const char *format, ...) PRINTF_LIKE(2, 3);

/* For `return FAIL(error, "...")`. */
#define FAIL(error, ...) (error_set((error), __VA_ARGS__), false)
#define FAIL_WRAP(error, ...) (error_wrap((error), __VA_ARGS__), false)

#endif
