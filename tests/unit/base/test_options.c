#include "unit.h"

#include <stdio.h>

#include "base/clock.h"
#include "base/help.h"
#include "base/options.h"

struct settings {
    const char *url, *listen, *key;
    bool elect;
    nanos ttl;
    size_t size, workers;
    double spread;
    int scope;
};

#define AT(field) offsetof(struct settings, field)

static const struct option options[] = {
    {"url", "TEST_URL", OPTION_TEXT, AT(url), .help = "A URL."},
    {NULL, "TEST_KEY", OPTION_TEXT, AT(key), .help = "A key."},
    {"listen", NULL, OPTION_ADDRESS, AT(listen), ":80", .help = "An address."},
    {"elect", NULL, OPTION_BOOL, AT(elect), "true", .help = "A switch."},
    {"cache-ttl", NULL, OPTION_DURATION, AT(ttl), "30s", .max = HOUR, .help = "A time."},
    {"size", NULL, OPTION_SIZE, AT(size), "1Ki", .help = "A size."},
    {"workers", NULL, OPTION_COUNT, AT(workers), .min = 1, .help = "A count."},
    {"spread", NULL, OPTION_NUMBER, AT(spread), .help = "A number."},
    {"scope", NULL, OPTION_CHOICE, AT(scope), "pool", "pool|fleet", .help = "A choice."},
    {0},
};

static const struct program program = {
    .name = "test",
    .summary = "try options",
    .description = "Tries options.",
    .commands = (const struct command[]){{.name = "", .help = "Run."},
                                         {"explain", "NAME", 1, 1, "Explain."},
                                         {0}},
    .groups = (const struct option_group[]){{"Settings", options, 0}, {0}},
};

struct call {
    char line[128];
    char *argv[16];
    struct settings settings;
    struct invocation invocation;
    struct error error;
};

static bool parse(struct call *call, const char *line)
{
    *call = (struct call){0};
    snprintf(call->line, sizeof call->line, "test %s", line);
    int argc = 0;
    char *rest = NULL;
    for (char *word = strtok_r(call->line, " ", &rest); word != NULL;
         word = strtok_r(NULL, " ", &rest)) {
        call->argv[argc++] = word;
    }
    return options_parse(&program, argc, call->argv, &call->settings, &call->invocation,
                         &call->error);
}

TEST(a_flag_beats_its_variable_which_beats_the_default)
{
    struct call call;
    setenv("SCORING_CACHE_TTL", "", 1);
    assert_true(parse(&call, ""));
    assert_int_equal(call.settings.ttl, 30 * SECOND);
    setenv("SCORING_CACHE_TTL", "1m", 1);
    assert_true(parse(&call, ""));
    assert_int_equal(call.settings.ttl, MINUTE);
    setenv("SCORING_CACHE_TTL", "soon", 1);
    assert_true(parse(&call, "--cache-ttl 2s"));
    assert_int_equal(call.settings.ttl, 2 * SECOND);
    assert_false(parse(&call, ""));
    assert_contains(call.error.message, "SCORING_CACHE_TTL (--cache-ttl): \"soon\"");
    unsetenv("SCORING_CACHE_TTL");
}

TEST(a_debug_variable_meant_for_another_program_is_ignored)
{
    static const char *const values[] = {"*", "release", "express:*", "true"};
    struct call call;
    for (size_t i = 0; i < ARRAY_LEN(values); i++) {
        setenv("DEBUG", values[i], 1);
        assert_true(parse(&call, ""));
        assert_int_equal(call.invocation.debug, strcmp(values[i], "true") == 0);
    }
    unsetenv("DEBUG");
    assert_false(parse(&call, "--debug=*"));
}

TEST(flags_stand_anywhere_in_either_form)
{
    struct call call;
    setenv("TEST_KEY", "k", 1);
    assert_true(parse(&call, "--url=a=b explain --elect=false -scope fleet --listen 0 --debug "
                             "--spread 1.5 --workers 2 -- --name"));
    assert_string_equal(call.settings.url, "a=b");
    assert_string_equal(call.settings.key, "k");
    assert_null(call.settings.listen);
    assert_true(!call.settings.elect && call.settings.scope == 1 && call.settings.size == 1024 &&
                call.settings.spread == 1.5 && call.settings.workers == 2 && call.invocation.debug);
    assert_int_equal(call.invocation.command, 1);
    assert_int_equal(call.invocation.argument_count, 1);
    assert_string_equal(call.invocation.arguments[0], "--name");
}

TEST(a_wrong_call_names_its_cause)
{
    static const char *const cases[][2] = {
        {"--cache-tll=1s", "unknown flag --cache-tll; did you mean --cache-ttl?"},
        {"--api-key=secret", "unknown flag --api-key"},
        {"--url", "--url needs a value"},
        {"--url --elect", "--url needs a value"},
        {"--cache-ttl 2h", "--cache-ttl: must be at most 1h"},
        {"--workers 0", "--workers: must be at least 1"},
        {"--workers -1", "--workers: \"-1\" is not a whole number"},
        {"--spread nan", "--spread: \"nan\" is not a number"},
        {"--scope all", "--scope: \"all\" is not one of pool|fleet"},
        {"--elect=maybe", "--elect: \"maybe\" is neither true nor false"},
        {"explian x", "unknown command \"explian\"; did you mean explain?"},
        {"explain", "explain needs NAME"},
        {"explain a b", "unexpected argument \"b\""},
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        struct call call;
        assert_false(parse(&call, cases[i][0]));
        assert_string_equal(call.error.message, cases[i][1]);
    }
}

TEST(help_comes_from_the_table)
{
    struct call call;
    assert_true(parse(&call, "explain --help"));
    assert_int_equal(call.invocation.request, OPTIONS_HELP);

    AUTO_BUF struct buf out = {0};
    help_text(&out, &program);
    help_man(&out, &program, "1");
    help_markdown(&out, &program);
    assert_contains(buf_text(&out),
                    "  --cache-ttl TIME\n      A time. Default: 30s. [SCORING_CACHE_TTL]\n");
    assert_contains(buf_text(&out), "\\-\\-cache\\-ttl TIME\\fR\n");
    assert_contains(buf_text(&out),
                    "| `--scope pool\\|fleet` | `SCORING_SCOPE` | `pool` | A choice. |\n");
    assert_contains(buf_text(&out), "|  | `TEST_KEY` |  | A key. |\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_flag_beats_its_variable_which_beats_the_default),
        cmocka_unit_test(a_debug_variable_meant_for_another_program_is_ignored),
        cmocka_unit_test(flags_stand_anywhere_in_either_form),
        cmocka_unit_test(a_wrong_call_names_its_cause),
        cmocka_unit_test(help_comes_from_the_table),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
