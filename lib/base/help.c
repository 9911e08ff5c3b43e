#include "base/help.h"

#include "base/mem.h"

#define LINE_WIDTH 80

static const char conventions[] =
    "A flag beats its variable, and an empty variable counts as unset. Booleans are --flag or "
    "--flag=false, durations are like 500ms or 1m30s, and sizes are like 64Mi. The exit status is "
    "0 on success, 1 on failure, and 2 on a wrong call or setting.";

enum form {
    FORM_TEXT,
    FORM_MAN,
    FORM_MARKDOWN
};

static void add_wrapped(struct buf *out, int indent, const char *text)
{
    size_t column = 0;
    for (struct slice rest = slice_of(text); rest.len > 0;) {
        struct slice word = slice_split(&rest, ' ');
        if (column > 0 && column + 1 + word.len > LINE_WIDTH) {
            buf_add_char(out, '\n');
            column = 0;
        }
        int gap = column == 0 ? indent : 1;
        buf_printf(out, "%*s%.*s", gap, "", SLICE_ARGS(word));
        column += (size_t)gap + word.len;
    }
    buf_add_char(out, '\n');
}

static void man_line(struct buf *out, const char *before, const char *text, const char *after)
{
    /* \& keeps a leading dot or quote from being read as a request. */
    buf_printf(out, "%s\\&", before);
    for (const char *at = text; *at != '\0'; at++) {
        if (*at == '-' || *at == '\\') {
            buf_add_text(out, *at == '-' ? "\\-" : "\\e");
        } else {
            buf_add_char(out, *at);
        }
    }
    buf_printf(out, "%s\n", after);
}

static void markdown_cell(struct buf *out, const char *text, bool is_code)
{
    const char *quote = is_code && text != NULL ? "`" : "";
    buf_printf(out, "| %s", quote);
    for (const char *at = text; at != NULL && *at != '\0'; at++) {
        if (*at == '|' || (!is_code && *at == '<')) {
            buf_add_char(out, '\\');
        }
        buf_add_char(out, *at);
    }
    buf_printf(out, "%s ", quote);
}

static void add_heading(struct buf *out, enum form form, const char *title, const char *columns)
{
    if (form == FORM_MAN) {
        man_line(out, ".SS ", title, "");
    } else if (form == FORM_MARKDOWN) {
        buf_printf(out, "\n### %s\n\n%s\n", title, columns);
    } else {
        buf_printf(out, "\n%s:\n", title);
    }
}

static void add_entry(struct buf *out, enum form form, const char *usage, const char *help)
{
    if (form == FORM_MAN) {
        man_line(out, ".TP\n\\fB", usage, "\\fR");
        man_line(out, "", help, "");
    } else if (form == FORM_MARKDOWN) {
        markdown_cell(out, usage, true);
        markdown_cell(out, help, false);
        buf_add_text(out, "|\n");
    } else {
        buf_printf(out, "  %s\n", usage);
        add_wrapped(out, 6, help);
    }
}

static const char *value_name(const struct option *option)
{
    static const char *const by_kind[] = {
        [OPTION_TEXT] = "TEXT",     [OPTION_COUNT] = "N",   [OPTION_NUMBER] = "NUMBER",
        [OPTION_DURATION] = "TIME", [OPTION_SIZE] = "SIZE", [OPTION_ADDRESS] = "ADDRESS",
        [OPTION_LIST] = "TEXT",
    };
    return option->value_name != NULL ? option->value_name : by_kind[option->kind];
}

static char *joined(const char *prefix, const char *name, const char *more)
{
    return more != NULL ? mem_format("%s%s %s", prefix, name, more)
                        : mem_format("%s%s", prefix, name);
}

static void add_option(struct buf *out, enum form form, const struct option *option)
{
    AUTO_FREE char *usage =
        option->flag != NULL ? joined("--", option->flag, value_name(option)) : NULL;
    if (form == FORM_MARKDOWN) {
        markdown_cell(out, usage, true);
        markdown_cell(out, options_variable(option).name, true);
        add_entry(out, form, option->fallback, option->help);
        return;
    }
    AUTO_BUF struct buf help = {0};
    buf_add_text(&help, option->help);
    if (option->fallback != NULL) {
        buf_printf(&help, " Default: %s.", option->fallback);
    }
    if (option->flag != NULL) {
        buf_printf(&help, " [%s]", options_variable(option).name);
    }
    add_entry(out, form, usage != NULL ? usage : option->variable, buf_text(&help));
}

static void add_group(struct buf *out, enum form form, const char *title,
                      const struct option *options)
{
    add_heading(out, form, title, "| Flag | Variable | Default | Meaning |\n|---|---|---|---|");
    for (const struct option *option = options; option->help != NULL; option++) {
        add_option(out, form, option);
    }
}

static void add_tables(struct buf *out, enum form form, const struct program *program)
{
    if (program->commands != NULL) {
        add_heading(out, form, "Commands", "| Command | Meaning |\n|---|---|");
        for (const struct command *command = program->commands; command->name != NULL; command++) {
            AUTO_FREE char *usage =
                joined("", command->name[0] != '\0' ? command->name : "(none)", command->arguments);
            add_entry(out, form, usage, command->help);
        }
    }
    for (const struct option_group *group = program->groups; group->title != NULL; group++) {
        add_group(out, form, group->title, group->options);
    }
    add_group(out, form, "Logging", options_common);
}

static const char *synopsis(const struct program *program)
{
    return program->commands != NULL ? "COMMAND [FLAG...]" : "[FLAG...]";
}

void help_text(struct buf *out, const struct program *program)
{
    buf_printf(out, "Usage: %s %s\n\n", program->name, synopsis(program));
    add_wrapped(out, 0, program->description);
    add_tables(out, FORM_TEXT, program);
    buf_add_text(out, "\n  --help, --version\n\n");
    add_wrapped(out, 0, conventions);
}

void help_man(struct buf *out, const struct program *program, const char *version)
{
    buf_printf(out, ".TH %s 1 \"\" \"scoring-proxy %s\"\n.nh\n.ad l\n.SH NAME\n%s \\- %s\n",
               program->name, version, program->name, program->summary);
    buf_printf(out, ".SH SYNOPSIS\n.B %s\n%s\n", program->name, synopsis(program));
    man_line(out, ".SH DESCRIPTION\n", program->description, "");
    man_line(out, ".PP\n", conventions, "");
    buf_add_text(out, ".SH OPTIONS\n");
    add_tables(out, FORM_MAN, program);
}

void help_markdown(struct buf *out, const struct program *program)
{
    buf_printf(out, "## %s\n\n%s\n", program->name, program->description);
    add_tables(out, FORM_MARKDOWN, program);
}
