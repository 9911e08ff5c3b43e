/* Durations as Go writes them, and quantities as Kubernetes does. */
#ifndef BASE_UNITS_H
#define BASE_UNITS_H

#include "base/clock.h"
#include "base/error.h"

/* "500ms", "1m30s", "1.5h" or "0": never negative, and at most ten years. */
MUST_CHECK bool units_parse_duration(const char *text, nanos *duration, struct error *error);
/* For people: "250ms", "4s", "1m30s", "2h". Rounds down to two units. */
struct clock_text units_format_duration(nanos duration);

/* "250m", "64Mi", "1.5G" or "1e3": never negative. */
MUST_CHECK bool units_parse_quantity(const char *text, double *value, struct error *error);
/* A quantity that is a whole number of bytes. */
MUST_CHECK bool units_parse_size(const char *text, size_t *bytes, struct error *error);

#endif
