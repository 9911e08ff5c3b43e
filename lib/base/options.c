#include "base/options.h"

#include <ctype.h>
#include <stdio.h>

#include "base/address.h"
#include "base/mem.h"
#include "base/number.h"
#include "base/text.h"
#include "base/units.h"

const struct option options_common[] = {
    {.flag = "log-format",
     .kind = OPTION_CHOICE,
     .offset = offsetof(struct invocation, log_format),
     .fallback = "text",
     .value_name = "text|json",
     .help = "The form of the log on stderr."},
    {.flag = "debug",
     .variable = "DEBUG",
     .shares_variable = true,
     .kind = OPTION_BOOL,
     .offset = offsetof(struct invocation, debug),
     .help = "Log in detail. Keys and credentials are still never logged."},
    {0},
};

/* An option, the field that it fills, and what the command line gave it. */
struct binding {
    const struct option *option;
    void *field;
    const char *given;
};

struct bindings {
    struct binding *items;
    size_t count, capacity;
};

struct option_variable options_variable(const struct option *option)
{
    struct option_variable variable;
    if (option->variable != NULL) {
        snprintf(variable.name, sizeof variable.name, "%s", option->variable);
        return variable;
    }
    snprintf(variable.name, sizeof variable.name, "SCORING_%s", option->flag);
    for (char *letter = variable.name; *letter != '\0'; letter++) {
        *letter = (char)(*letter == '-' ? '_' : toupper((unsigned char)*letter));
    }
    return variable;
}

static void bind_options(struct bindings *bindings, const struct option *options, char *fields)
{
    for (const struct option *option = options; option->help != NULL; option++) {
        *ARRAY_PUSH(bindings) = (struct binding){option, fields + option->offset, NULL};
    }
}

static bool parse_choice(const char *choices, const char *text, void *field, struct error *error)
{
    struct slice rest = slice_of(choices);
    for (int index = 0; rest.len > 0; index++) {
        if (slice_is(slice_split(&rest, '|'), text)) {
            memcpy(field, &index, sizeof index);
            return true;
        }
    }
    return FAIL(error, "\"%.40s\" is not one of %s", text, choices);
}

static bool parse_address(const char *text, const char **field, struct error *error)
{
    struct address address;
    bool off = text[0] == '\0' || strcmp(text, "0") == 0;
    *field = off ? NULL : text;
    return off || address_parse(text, &address, error);
}

static bool append(struct option_list *list, const char *text, struct error *error)
{
    if (list->count == OPTION_LIST_MAX) {
        return FAIL(error, "may be given at most %d times", OPTION_LIST_MAX);
    }
    list->items[list->count++] = text;
    return true;
}

static bool check_range(const struct option *option, double value, struct error *error)
{
    bool low = value < option->min;
    if (!low && (option->max == 0 || value <= option->max)) {
        return true;
    }
    double bound = low ? option->min : option->max;
    return FAIL(error, "must be at %s %s", low ? "least" : "most",
                option->kind == OPTION_DURATION ? units_format_duration((nanos)bound).text
                                                : number_format(bound).text);
}

static bool assign(const struct option *option, const char *text, void *field, struct error *error)
{
    uint64_t count;
    switch (option->kind) {
    case OPTION_TEXT:
        *(const char **)field = text[0] != '\0' ? text : NULL;
        return true;
    case OPTION_BOOL:
        return units_parse_bool(text, field, error);
    case OPTION_COUNT:
        if (!slice_to_uint(slice_of(text), SIZE_MAX, &count)) {
            return FAIL(error, "\"%.40s\" is not a whole number", text);
        }
        *(size_t *)field = (size_t)count;
        return check_range(option, (double)count, error);
    case OPTION_NUMBER:
        if (!number_parse(text, field)) {
            return FAIL(error, "\"%.40s\" is not a number", text);
        }
        return check_range(option, *(double *)field, error);
    case OPTION_DURATION:
        return units_parse_duration(text, field, error) &&
               check_range(option, (double)*(nanos *)field, error);
    case OPTION_SIZE:
        return units_parse_size(text, field, error) &&
               check_range(option, (double)*(size_t *)field, error);
    case OPTION_CHOICE:
        return parse_choice(option->value_name, text, field, error);
    case OPTION_ADDRESS:
        return parse_address(text, field, error);
    case OPTION_LIST:
        return append(field, text, error);
    }
    return FAIL(error, "has no kind");
}

static bool apply_value(const struct binding *binding, struct error *error)
{
    const struct option *option = binding->option;
    struct option_variable variable = options_variable(option);
    const char *inherited = getenv(variable.name);
    bool from_variable = binding->given == NULL && inherited != NULL && inherited[0] != '\0';
    const char *text = binding->given != NULL ? binding->given
                       : from_variable        ? inherited
                                              : option->fallback;
    if (text == NULL || assign(option, text, binding->field, error)) {
        return true;
    }
    if (from_variable && option->shares_variable) {
        return true;
    }
    if (option->flag == NULL) {
        return FAIL_WRAP(error, "%s", variable.name);
    }
    return from_variable ? FAIL_WRAP(error, "%s (--%s)", variable.name, option->flag)
                         : FAIL_WRAP(error, "--%s", option->flag);
}

static struct binding *find_flag(struct bindings *bindings, struct slice name, struct error *error)
{
    char typed[64];
    snprintf(typed, sizeof typed, "%.*s", SLICE_ARGS(name));
    const char *near = NULL;
    for (size_t i = 0; i < bindings->count; i++) {
        const char *flag = bindings->items[i].option->flag;
        if (flag == NULL) {
            continue;
        }
        if (slice_is(name, flag)) {
            return &bindings->items[i];
        }
        struct slice rest = slice_of(flag);
        if (text_resembles(typed, flag) || (slice_skip(&rest, typed) && slice_is(rest, "-file"))) {
            near = flag;
        }
    }
    if (near != NULL) {
        error_set(error, "unknown flag --%s; did you mean --%s?", typed, near);
    } else {
        error_set(error, "unknown flag --%s", typed);
    }
    return NULL;
}

static enum options_request request_of(struct slice flag)
{
    return slice_is(flag, "help") || slice_is(flag, "h") ? OPTIONS_HELP
           : slice_is(flag, "help=man")                  ? OPTIONS_HELP_MAN
           : slice_is(flag, "help=markdown")             ? OPTIONS_HELP_MARKDOWN
           : slice_is(flag, "version")                   ? OPTIONS_VERSION
                                                         : OPTIONS_RUN;
}

static bool read_words(struct bindings *bindings, int argc, char **argv,
                       struct invocation *invocation, struct error *error)
{
    bool flags_ended = false;
    for (int i = 1; i < argc; i++) {
        struct slice word = slice_of(argv[i]);
        if (flags_ended || word.len < 2 || !slice_skip(&word, "-")) {
            invocation->arguments[invocation->argument_count++] = argv[i];
            continue;
        }
        /* One dash does as well as two, as it does for Go programs. */
        slice_skip(&word, "-");
        if (word.len == 0) {
            flags_ended = true;
            continue;
        }
        invocation->request = request_of(word);
        if (invocation->request != OPTIONS_RUN) {
            return true;
        }
        const char *equals = strchr(word.data, '=');
        struct binding *binding = find_flag(bindings, slice_split(&word, '='), error);
        if (binding == NULL) {
            return false;
        }
        /* Any other flag keeps only its last value, which is applied later. */
        if (binding->option->kind == OPTION_LIST && binding->given != NULL &&
            !apply_value(binding, error)) {
            return false;
        }
        if (equals != NULL) {
            binding->given = equals + 1;
        } else if (binding->option->kind == OPTION_BOOL) {
            binding->given = "true";
        } else if (i + 1 < argc && strncmp(argv[i + 1], "--", 2) != 0) {
            binding->given = argv[++i];
        } else {
            return FAIL(error, "--%s needs a value", binding->option->flag);
        }
    }
    return true;
}

static bool check_arguments(const struct command *command, const struct invocation *invocation,
                            struct error *error)
{
    if (invocation->argument_count < command->min_arguments) {
        return FAIL(error, "%s needs %s", command->name, command->arguments);
    }
    if (invocation->argument_count > command->max_arguments) {
        return FAIL(error, "unexpected argument \"%.40s\"",
                    invocation->arguments[command->max_arguments]);
    }
    return true;
}

static bool choose_command(const struct command *commands, struct invocation *invocation,
                           struct error *error)
{
    if (commands == NULL) {
        return check_arguments(&(struct command){.name = ""}, invocation, error);
    }
    const char *name = "";
    if (invocation->argument_count > 0) {
        name = *invocation->arguments++;
        invocation->argument_count--;
    }
    const char *near = NULL;
    for (size_t i = 0; commands[i].name != NULL; i++) {
        if (strcmp(commands[i].name, name) == 0) {
            invocation->command = i;
            return check_arguments(&commands[i], invocation, error);
        }
        if (commands[i].name[0] != '\0' && text_resembles(name, commands[i].name)) {
            near = commands[i].name;
        }
    }
    if (name[0] == '\0') {
        return FAIL(error, "a command is needed");
    }
    return near != NULL ? FAIL(error, "unknown command \"%.40s\"; did you mean %s?", name, near)
                        : FAIL(error, "unknown command \"%.40s\"", name);
}

bool options_parse(const struct program *program, int argc, char **argv, void *settings,
                   struct invocation *invocation, struct error *error)
{
    *invocation = (struct invocation){.arguments = argv + 1};
    struct bindings bindings = {0};
    bind_options(&bindings, options_common, (char *)invocation);
    for (const struct option_group *group = program->groups; group->title != NULL; group++) {
        bind_options(&bindings, group->options, (char *)settings + group->offset);
    }
    AUTO_FREE struct binding *items = bindings.items;
    if (!read_words(&bindings, argc, argv, invocation, error)) {
        return false;
    }
    if (invocation->request != OPTIONS_RUN) {
        return true;
    }
    for (size_t i = 0; i < bindings.count; i++) {
        if (!apply_value(&items[i], error)) {
            return false;
        }
    }
    return choose_command(program->commands, invocation, error);
}
