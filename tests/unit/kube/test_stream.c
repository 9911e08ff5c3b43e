#include "unit.h"

#include "kube/stream.h"

/* Writes a line for each value: its JSON, or "!" and why it is unreadable. */
static void record(void *context, const cJSON *value, const char *failure)
{
    struct buf *seen = context;
    if (value != NULL) {
        json_write(seen, value);
    } else {
        buf_printf(seen, "!%s", strstr(failure, "12 MiB") != NULL ? "large" : "");
    }
    buf_add_char(seen, '\n');
}

static void check_pieces(bool list, struct slice text, size_t piece, const char *expected,
                         const char *envelope)
{
    AUTO_BUF struct buf seen = {0};
    struct kube_stream stream = {
        .kind = list ? KUBE_STREAM_LIST : KUBE_STREAM_WATCH, .on_value = record, .context = &seen};
    while (text.len > 0) {
        kube_stream_feed(&stream, slice_take(&text, piece));
    }
    assert_string_equal(buf_text(&seen), expected);
    if (list) {
        struct error error;
        AUTO_JSON cJSON *rest = kube_stream_envelope(&stream, &error);
        seen.len = 0;
        record(&seen, rest, error.message);
        assert_string_equal(buf_text(&seen), envelope);
    }
    kube_stream_reset(&stream);
}

static void check_every_split(bool list, const char *text, const char *expected,
                              const char *envelope)
{
    for (size_t piece = 1; piece <= strlen(text); piece++) {
        check_pieces(list, slice_of(text), piece, expected, envelope);
    }
}

TEST(events_may_be_split_anywhere)
{
    check_every_split(false, "{\"a\":\"\\n\xc3\xa9\"}\n\r\n{\"b\":[1]}\r\n{\"unfinished\":",
                      "{\"a\":\"\\n\xc3\xa9\"}\n{\"b\":[1]}\n", NULL);
}

TEST(a_bad_event_costs_only_itself)
{
    check_every_split(false, "{\"a\":{\"\n[]\n{\"a\":1,\"a\":2}\n{\"b\":1}\n",
                      "!\n!\n!\n{\"b\":1}\n", NULL);
}

TEST(items_may_be_split_anywhere)
{
    check_every_split(true,
                      "{\"metadata\":{\"inner\":{\"x\":1}},\"items\":[{\"a\":\"}]\\\"\\\\\"}, "
                      "{\"b\":[{}]}],\"kind\":\"[{\"}",
                      "{\"a\":\"}]\\\"\\\\\"}\n{\"b\":[{}]}\n",
                      "{\"metadata\":{\"inner\":{\"x\":1}},\"items\":[0,0],\"kind\":\"[{\"}\n");
}

TEST(a_bad_item_costs_only_itself)
{
    check_every_split(true, "{\"items\":[{\"a\":1e999},{\"a\":\"\xff\"},[],{\"b\":1}]}",
                      "!\n!\n!\n{\"b\":1}\n", "{\"items\":[0,0,0,0]}\n");
}

TEST(a_list_that_is_cut_short_has_no_envelope)
{
    check_every_split(true, "{\"items\":[{\"a\":1},{\"b\"", "{\"a\":1}\n", "!\n");
}

TEST(an_oversized_value_costs_only_itself)
{
    for (int list = 0; list < 2; list++) {
        AUTO_BUF struct buf text = {0};
        buf_add_text(&text, list ? "{\"items\":[{\"a\":\"" : "{\"a\":\"");
        memset(buf_reserve(&text, KUBE_OBJECT_MAX), 'x', KUBE_OBJECT_MAX);
        text.len += KUBE_OBJECT_MAX;
        buf_add_text(&text, list ? "\"},{}]}" : "\"}\n{}\n");
        check_pieces(list, buf_slice(&text), 64 * KIB, "!large\n{}\n", "{\"items\":[0,0]}\n");
    }
}

TEST(deep_nesting_and_nul_leave_the_rest_of_an_object_readable)
{
    AUTO_BUF struct buf text = {0};
    buf_add_text(&text, "{\"nul\":\"a\\u0000b\",\"deep\":");
    for (int i = 0; i < 5000; i++) {
        buf_add_text(&text, "[{\"k\":");
    }
    buf_add_text(&text, "\"]}\"");
    for (int i = 0; i < 5000; i++) {
        buf_add_text(&text, "}]");
    }
    buf_add_text(&text, ",\"name\":\"kept\"}");
    struct error error;
    AUTO_JSON cJSON *object = kube_json_parse(buf_slice(&text), &error);
    require(object != NULL);
    assert_string_equal(json_text(object, "name"), "kept");
    assert_string_equal(json_text(object, "nul"), "a\uFFFDb");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(events_may_be_split_anywhere),
        cmocka_unit_test(a_bad_event_costs_only_itself),
        cmocka_unit_test(items_may_be_split_anywhere),
        cmocka_unit_test(a_bad_item_costs_only_itself),
        cmocka_unit_test(a_list_that_is_cut_short_has_no_envelope),
        cmocka_unit_test(an_oversized_value_costs_only_itself),
        cmocka_unit_test(deep_nesting_and_nul_leave_the_rest_of_an_object_readable),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
