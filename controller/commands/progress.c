#include "commands/progress.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/text.h"

#define REDRAW_INTERVAL (200 * MILLISECOND)
#define ERASE_LINE "\033[K"

struct progress progress_start(void)
{
    return (struct progress){
        .enabled = isatty(STDERR_FILENO) == 1 && !text_equal(getenv("TERM"), "dumb"),
        .next_draw = clock_now() + REDRAW_INTERVAL,
    };
}

void progress_show(struct progress *progress, const char *format, ...)
{
    if (!progress->enabled || clock_now() < progress->next_draw) {
        return;
    }
    char line[80];
    va_list args;
    va_start(args, format);
    vsnprintf(line, sizeof line, format, args);
    va_end(args);
    /* The cursor goes back to the margin, so that a line of the log replaces this one. */
    fprintf(stderr, ERASE_LINE "%s\r", line);
    progress->drawn = true;
    progress->next_draw = clock_now() + REDRAW_INTERVAL;
}

void progress_end(struct progress *progress)
{
    if (progress->drawn) {
        fputs(ERASE_LINE, stderr);
        progress->drawn = false;
    }
}
