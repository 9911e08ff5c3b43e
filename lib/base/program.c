#include "base/program.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/escape.h"
#include "base/help.h"
#include "base/json.h"
#include "base/log.h"
#include "base/stderr_queue.h"
#include "base/text.h"

static PRINTF_LIKE(2, 0) void print_error(const struct program *program, const char *format,
                                          va_list args)
{
    AUTO_BUF struct buf message = {0};
    AUTO_BUF struct buf line = {0};
    buf_vprintf(&message, format, args);
    buf_printf(&line, "%s: ", program->name);
    escape_terminal(&line, buf_slice(&message));
    buf_add_char(&line, '\n');
    stderr_queue_write(buf_slice(&line));
}

int program_usage_error(const struct program *program, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    print_error(program, format, args);
    va_end(args);
    return EXIT_USAGE;
}

int program_failure(const struct program *program, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    print_error(program, format, args);
    va_end(args);
    return EXIT_FAILURE;
}

bool program_print(struct slice text)
{
    return (text.len == 0 || fwrite(text.data, 1, text.len, stdout) == text.len) &&
           fflush(stdout) == 0;
}

int program_finish(const struct program *program, int status)
{
    if (fflush(stdout) != 0 || ferror(stdout)) {
        return program_failure(program, "could not write all of the output");
    }
    return status;
}

/* The signal's default action would not do: the first process of a container ignores it. */
static void on_alarm(int number)
{
    (void)number;
    _exit(EXIT_FAILURE);
}

void program_exit_after(nanos delay)
{
    signal(SIGALRM, on_alarm);
    alarm((unsigned)((delay + SECOND - 1) / SECOND));
}

bool program_wants_color(int fd)
{
    return isatty(fd) && text_equal(getenv("NO_COLOR"), "") && !text_equal(getenv("TERM"), "dumb");
}

const char *program_version(void)
{
    return SCORING_VERSION;
}

static int answer_request(const struct program *program, enum options_request request)
{
    AUTO_BUF struct buf out = {0};
    if (request == OPTIONS_VERSION) {
        buf_printf(&out, "%s %s\n", program->name, program_version());
    } else if (request == OPTIONS_HELP_MAN) {
        help_man(&out, program, program_version());
    } else if (request == OPTIONS_HELP_MARKDOWN) {
        help_markdown(&out, program);
    } else {
        help_text(&out, program);
    }
    program_print(buf_slice(&out));
    return program_finish(program, EXIT_SUCCESS);
}

struct invocation program_start(const struct program *program, int argc, char **argv,
                                void *settings)
{
    struct invocation invocation;
    struct error error;
    if (!options_parse(program, argc, argv, settings, &invocation, &error)) {
        exit(program_usage_error(program, "%s (see --help)", error.message));
    }
    if (invocation.request != OPTIONS_RUN) {
        exit(answer_request(program, invocation.request));
    }
    signal(SIGPIPE, SIG_IGN);
    json_init();
    log_configure((enum log_format)invocation.log_format, invocation.debug);
    return invocation;
}
