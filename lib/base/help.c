#include "base/help.h"

#include "base/mem.h"

#define LINE_WIDTH 80

static const char conventions[] =
    "A flag beats its variable, and an empty variable counts as unset. Booleans are --flag or "
    "--flag=false, durations are like 500ms or 1m30s, and sizes are like 64Mi. The exit status is "
    "0 on success, 1 on failure, and 2 on a wrong call or setting.";

/* One of the three forms of the help. */
struct style {
    void (*heading)(struct buf *out, const char *title, bool of_commands);
    void (*command)(struct buf *out, const char *usage, const char *help);
    void (*option)(struct buf *out, const char *usage, const struct option *option);
};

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

static void add_group(struct buf *out, const struct style *style, const char *title,
                      const struct option *options)
{
    style->heading(out, title, false);
    for (const struct option *option = options; option->help != NULL; option++) {
        AUTO_FREE char *usage =
            option->flag != NULL ? joined("--", option->flag, value_name(option)) : NULL;
        style->option(out, usage, option);
    }
}

static void add_tables(struct buf *out, const struct style *style, const struct program *program)
{
    if (program->commands != NULL) {
        style->heading(out, "Commands", true);
        for (const struct command *command = program->commands; command->name != NULL; command++) {
            AUTO_FREE char *usage =
                joined("", command->name[0] != '\0' ? command->name : "(none)", command->arguments);
            style->command(out, usage, command->help);
        }
    }
    for (const struct option_group *group = program->groups; group->title != NULL; group++) {
        add_group(out, style, group->title, group->options);
    }
    add_group(out, style, "Logging", options_common);
}

static const char *synopsis(const struct program *program)
{
    return program->commands != NULL ? "COMMAND [FLAG...]" : "[FLAG...]";
}

/* An option's help, followed by its default and its variable. */
static char *described(const struct option *option)
{
    struct buf text = {0};
    buf_add_text(&text, option->help);
    if (option->fallback != NULL) {
        buf_printf(&text, " Default: %s.", option->fallback);
    }
    if (option->flag != NULL) {
        buf_printf(&text, " [%s]", options_variable(option).name);
    }
    return buf_release(&text);
}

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

static void text_heading(struct buf *out, const char *title, bool of_commands)
{
    (void)of_commands;
    buf_printf(out, "\n%s:\n", title);
}

static void text_entry(struct buf *out, const char *usage, const char *help)
{
    buf_printf(out, "  %s\n", usage);
    add_wrapped(out, 6, help);
}

static void text_option(struct buf *out, const char *usage, const struct option *option)
{
    AUTO_FREE char *help = described(option);
    text_entry(out, usage != NULL ? usage : option->variable, help);
}

void help_text(struct buf *out, const struct program *program)
{
    buf_printf(out, "Usage: %s %s\n\n", program->name, synopsis(program));
    add_wrapped(out, 0, program->description);
    add_tables(out, &(struct style){text_heading, text_entry, text_option}, program);
    buf_add_text(out, "\n  --help, --version\n\n");
    add_wrapped(out, 0, conventions);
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

static void man_heading(struct buf *out, const char *title, bool of_commands)
{
    (void)of_commands;
    man_line(out, ".SS ", title, "");
}

static void man_entry(struct buf *out, const char *usage, const char *help)
{
    man_line(out, ".TP\n\\fB", usage, "\\fR");
    man_line(out, "", help, "");
}

static void man_option(struct buf *out, const char *usage, const struct option *option)
{
    AUTO_FREE char *help = described(option);
    man_entry(out, usage != NULL ? usage : option->variable, help);
}

void help_man(struct buf *out, const struct program *program, const char *version)
{
    buf_printf(out, ".TH %s 1 \"\" \"scoring-proxy %s\"\n.nh\n.ad l\n.SH NAME\n%s \\- %s\n",
               program->name, version, program->name, program->summary);
    buf_printf(out, ".SH SYNOPSIS\n.B %s\n%s\n", program->name, synopsis(program));
    man_line(out, ".SH DESCRIPTION\n", program->description, "");
    man_line(out, ".PP\n", conventions, "");
    buf_add_text(out, ".SH OPTIONS\n");
    add_tables(out, &(struct style){man_heading, man_entry, man_option}, program);
}

static void markdown_cell(struct buf *out, const char *text, bool is_code)
{
    const char *quote = is_code && text != NULL ? "`" : "";
    buf_printf(out, " %s", quote);
    for (const char *at = text; at != NULL && *at != '\0'; at++) {
        if (*at == '|' || (!is_code && *at == '<')) {
            buf_add_char(out, '\\');
        }
        buf_add_char(out, *at);
    }
    buf_printf(out, "%s |", quote);
}

static void markdown_heading(struct buf *out, const char *title, bool of_commands)
{
    buf_printf(out, "\n### %s\n\n%s\n", title,
               of_commands ? "| Command | Meaning |\n|---|---|"
                           : "| Flag | Variable | Default | Meaning |\n|---|---|---|---|");
}

static void markdown_command(struct buf *out, const char *usage, const char *help)
{
    buf_add_char(out, '|');
    markdown_cell(out, usage, true);
    markdown_cell(out, help, false);
    buf_add_char(out, '\n');
}

static void markdown_option(struct buf *out, const char *usage, const struct option *option)
{
    buf_add_char(out, '|');
    markdown_cell(out, usage, true);
    markdown_cell(out, options_variable(option).name, true);
    markdown_cell(out, option->fallback, true);
    markdown_cell(out, option->help, false);
    buf_add_char(out, '\n');
}

void help_markdown(struct buf *out, const struct program *program)
{
    buf_printf(out, "## %s\n\n%s\n", program->name, program->description);
    add_tables(out, &(struct style){markdown_heading, markdown_command, markdown_option}, program);
}
