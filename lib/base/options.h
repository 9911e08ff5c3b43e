/*
 * One table of options for each program drives its flags, its variables, --help, its manual page
 * and its reference page. A flag beats its variable, which beats the default.
 */
#ifndef BASE_OPTIONS_H
#define BASE_OPTIONS_H

#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"

/* Each kind names the C type of the field that it fills. Texts point into argv or the environment.
 */
enum option_kind {
    OPTION_TEXT,     /* const char *; NULL when unset or empty */
    OPTION_BOOL,     /* bool */
    OPTION_COUNT,    /* size_t */
    OPTION_NUMBER,   /* double */
    OPTION_DURATION, /* nanos */
    OPTION_SIZE,     /* size_t */
    OPTION_CHOICE,   /* an enum: the index of the word in `value_name`, which is "a|b|c" */
    OPTION_ADDRESS,  /* const char * that address_parse accepts; NULL when unset or "0" */
    OPTION_LIST,     /* struct option_list; the flag may be repeated */
};

#define OPTION_LIST_MAX 64

struct option_list {
    const char *items[OPTION_LIST_MAX];
    size_t count;
};

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): in the order that rows read best. */
struct option {
    const char *flag;     /* without dashes; NULL for a secret, which has only a variable */
    const char *variable; /* NULL for SCORING_ and the flag in capitals */
    enum option_kind kind;
    size_t offset;          /* of its field, in the group's struct */
    const char *fallback;   /* the default, as it would be typed; NULL leaves the field zero */
    const char *value_name; /* in the help: FILE, URL; most kinds have their own */
    double min, max;        /* for the numeric kinds, in the field's unit; a max of 0 is none */
    const char *help;       /* whole sentences */
    bool shares_variable;   /* with other programs, so a value that we cannot read is ignored */
};

struct option_group {
    const char *title;
    const struct option *options; /* ends with one that has no help */
    size_t offset;                /* of the group's struct, in the program's settings */
};

struct command {
    const char *name;      /* "" for what the program does with no command */
    const char *arguments; /* in the help: "NAME..."; or NULL */
    size_t min_arguments, max_arguments;
    const char *help;
};

struct program {
    const char *name;
    const char *summary;               /* one line, with no full stop */
    const char *description;           /* a paragraph */
    const struct command *commands;    /* ends with one that has no name; NULL if it takes none */
    const struct option_group *groups; /* ends with one that has no title */
};

enum options_request {
    OPTIONS_RUN,
    OPTIONS_VERSION,
    OPTIONS_HELP,
    OPTIONS_HELP_MAN,      /* --help=man */
    OPTIONS_HELP_MARKDOWN, /* --help=markdown */
};

struct invocation {
    enum options_request request;
    size_t command;   /* an index into program.commands */
    char **arguments; /* what follows the command, without the flags; points into argv */
    size_t argument_count;
    int log_format; /* an enum log_format */
    bool debug;
};

/* --log-format and --debug, which every program has. They fill the invocation. */
extern const struct option options_common[];

/* Fills the zeroed `settings`, and moves the arguments to the front of `argv`. */
MUST_CHECK bool options_parse(const struct program *program, int argc, char **argv, void *settings,
                              struct invocation *invocation, struct error *error);

struct option_variable {
    char name[64];
};
struct option_variable options_variable(const struct option *option);

#endif
