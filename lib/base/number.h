/* Floating-point numbers as text. */
#ifndef BASE_NUMBER_H
#define BASE_NUMBER_H

#include <stdbool.h>

#include "base/macros.h"

struct number_text {
    char text[32];
};

/* The shortest text that reads back as exactly `value`, which must be finite. */
struct number_text number_format(double value);
/* A finite decimal number and nothing else. */
MUST_CHECK bool number_parse(const char *text, double *value);

#endif
