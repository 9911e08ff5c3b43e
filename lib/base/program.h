/* The start and the end of every program's main(). */
#ifndef BASE_PROGRAM_H
#define BASE_PROGRAM_H

#include "base/buf.h"
#include "base/clock.h"
#include "base/options.h"

enum {
    EXIT_USAGE = 2
};

/*
 * Reads the options, sets up logging and ignores SIGPIPE. It exits by itself after --help or
 * --version, and with EXIT_USAGE after a wrong call.
 */
struct invocation program_start(const struct program *program, int argc, char **argv,
                                void *settings);

/* Print "name: message" on stderr, and return the exit status. */
int program_usage_error(const struct program *program, const char *format, ...) PRINTF_LIKE(2, 3);
int program_failure(const struct program *program, const char *format, ...) PRINTF_LIKE(2, 3);

/* Writes results to stdout and flushes. False, with errno set, if they could not be written. */
bool program_print(struct slice text);
/* Returns `status`, or EXIT_FAILURE with a message if any output was lost. */
int program_finish(const struct program *program, int status);
/* Exits with EXIT_FAILURE after `delay`, whatever any thread is then doing. It uses SIGALRM. */
void program_exit_after(nanos delay);

/* Whether `fd` is a terminal that wants colour: NO_COLOR is unset and TERM is not "dumb". */
bool program_wants_color(int fd);
const char *program_version(void);

#endif
