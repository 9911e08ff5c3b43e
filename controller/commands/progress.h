/* One line on stderr that is redrawn as a long pass goes on. It shows only on a terminal. */
#ifndef COMMANDS_PROGRESS_H
#define COMMANDS_PROGRESS_H

#include <stdbool.h>

#include "base/clock.h"

struct progress {
    bool enabled, drawn;
    nanos next_draw;
};

struct progress progress_start(void);
/* Cheap to call often. Draws nothing at first, so that a quick pass leaves no trace. */
void progress_show(struct progress *progress, const char *format, ...) PRINTF_LIKE(2, 3);
/* Wipes the line. */
void progress_end(struct progress *progress);

#endif
