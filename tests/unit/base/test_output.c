/* Other people's text stays text in each thing that we write. */
#include "unit.h"

#include "base/base64.h"
#include "base/error.h"
#include "base/escape.h"
#include "base/log.h"
#include "base/metrics.h"
#include "base/table.h"
#include "base/text.h"

static void assert_escaped(void (*escape)(struct buf *, struct slice), const char *text,
                           const char *expected)
{
    AUTO_BUF struct buf out = {0};
    escape(&out, slice_of(text));
    assert_string_equal(buf_text(&out), expected);
}

TEST(each_place_has_its_escapes)
{
    assert_escaped(escape_json, "\"\\\n\x01\xff", "\"\\\"\\\\\\n\\u0001\xef\xbf\xbd\"");
    assert_escaped(escape_html, "<a b='\"'>&", "&lt;a b=&#39;&quot;&#39;&gt;&amp;");
    assert_escaped(escape_terminal, "\033[2J\xc2\x9b\xc2\xa9", "\\u001b[2J\\u009b\xc2\xa9");
    assert_escaped(escape_label, "a\"}\n\\", "a\\\"}\\n\\\\");
    assert_escaped(escape_url, "a.b/c?d \xc3\xa9", "a.b%2Fc%3Fd%20%C3%A9");
    assert_escaped(base64_encode, "user:pass!", "dXNlcjpwYXNzIQ==");
}

TEST(encodings_are_undone_or_refused)
{
    AUTO_BUF struct buf out = {0};
    assert_true(unescape_url(&out, SLICE("a%2Fb+"), true) && unescape_url(&out, SLICE("+"), false));
    assert_true(base64_decode(&out, SLICE("dXNlcjpw\nYXNzIQ==\n")));
    assert_string_equal(buf_text(&out), "a/b +user:pass!");
    assert_false(unescape_url(&out, SLICE("%2"), false));
    assert_false(unescape_url(&out, SLICE("%zz"), false));
    assert_false(base64_decode(&out, SLICE("dXN")));
    assert_false(base64_decode(&out, SLICE("dXNl!!!!")));
    assert_false(base64_decode(&out, SLICE("dXNl-XNl")));
}

TEST(a_log_event_is_one_line)
{
    const struct log_field fields[] = {
        LOG_TEXT("name", "a\nb"), LOG_TEXT("plain", "c"), LOG_NUMBER("score", 73.69), {0}};
    AUTO_BUF struct buf out = {0};
    log_render(&out, LOG_FORMAT_TEXT, 0, LOG_LEVEL_WARN, "hello", fields);
    log_render(&out, LOG_FORMAT_JSON, 0, LOG_LEVEL_WARN, "hello", fields);
    assert_string_equal(
        buf_text(&out),
        "1970-01-01T00:00:00.000Z WARN  hello name=\"a\\nb\" plain=c score=73.69\n"
        "{\"time\":\"1970-01-01T00:00:00.000Z\",\"level\":\"warn\",\"msg\":\"hello\","
        "\"name\":\"a\\nb\",\"plain\":\"c\",\"score\":73.69}\n");
}

TEST(histograms_are_cumulative)
{
    static const double bounds[] = {0.5, 1};
    const struct metric metric = {"t", METRIC_HISTOGRAM, "Time.", bounds, ARRAY_LEN(bounds)};
    struct histogram part = {0};
    struct histogram total = {0};
    histogram_observe(&part, &metric, 0.5);
    histogram_observe(&total, &metric, 2);
    histogram_merge(&total, &part);

    AUTO_BUF struct buf out = {0};
    metrics_header(&out, &metric);
    metrics_histogram(&out, &metric, LABELS({"k", "\""}), &total);
    assert_string_equal(buf_text(&out), "# HELP t Time.\n# TYPE t histogram\n"
                                        "t_bucket{k=\"\\\"\",le=\"0.5\"} 1\n"
                                        "t_bucket{k=\"\\\"\",le=\"1\"} 1\n"
                                        "t_bucket{k=\"\\\"\",le=\"+Inf\"} 2\n"
                                        "t_sum{k=\"\\\"\"} 2.5\nt_count{k=\"\\\"\"} 2\n");
}

TEST(tables_align_by_characters)
{
    struct table table = {.align = "lrl"};
    static const char *const cells[] = {"\xc3\xa9", "1", "", "a\tb", "100", "x"};
    for (size_t i = 0; i < ARRAY_LEN(cells); i++) {
        table_add(&table, "%s", cells[i]);
    }
    table_style(&table, "1");
    AUTO_BUF struct buf out = {0};
    table_finish(&table, &out);
    assert_string_equal(buf_text(&out), "\xc3\xa9       1\na\\tb  100  \033[1mx\033[0m\n");
}

TEST(a_long_error_is_cut_between_characters)
{
    AUTO_BUF struct buf text = {0};
    for (int i = 0; i < 400; i++) {
        buf_add_text(&text, "\xe2\x82\xac");
    }
    struct error error;
    error_set(&error, "%s", buf_text(&text));
    assert_true(text_is_valid(slice_of(error.message)));
    error_wrap(&error, "file");
    assert_true(text_is_valid(slice_of(error.message)));
    assert_contains(error.message, "file: \xe2\x82\xac");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_place_has_its_escapes),
        cmocka_unit_test(encodings_are_undone_or_refused),
        cmocka_unit_test(a_log_event_is_one_line),
        cmocka_unit_test(histograms_are_cumulative),
        cmocka_unit_test(tables_align_by_characters),
        cmocka_unit_test(a_long_error_is_cut_between_characters),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
