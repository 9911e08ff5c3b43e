/* Writes the proxy's answers as text for a terminal. Other people's text is escaped. */
#ifndef SCORECTL_FORMAT_H
#define SCORECTL_FORMAT_H

#include <scoring.h>

#include "base/clock.h"
#include "base/table.h"

typedef void formatter(struct buf *out, const struct scoring_result *result, bool color);

/* Each takes the result of its own kind of call. */
formatter format_ranking, format_rankings, format_fleet, format_drained, format_placement,
    format_reservations;

/* One line, with its end. */
void format_line(struct buf *out, const char *format, ...) PRINTF_LIKE(2, 3);
/* A cell for each of `titles`, which have commas between them. */
void format_titles(struct table *table, const char *titles, bool color);
/* The time from `then` to `wall`, in whole seconds and never negative: "1m30s". */
struct clock_text format_time_since(nanos then, nanos wall);

#endif
