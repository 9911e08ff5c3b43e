/* Values as people type them: durations as in Go, quantities as in Kubernetes. */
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
/* For people, and the above reads it: "0.5", "96", "1.3Gi". From 2^20 up, it is taken for bytes. */
struct clock_text units_format_quantity(double value);
/* A quantity of bytes. It refuses "64m", which is 0.064 bytes, but takes "1395864371200m". */
MUST_CHECK bool units_parse_size(const char *text, size_t *bytes, struct error *error);

/* Every spelling that Go's flags or Kubernetes' YAML take: true, yes, on, 1 and the like. */
MUST_CHECK bool units_parse_bool(const char *text, bool *value, struct error *error);

#endif
