#include "rig.h"
#include "unit.h"

#define HEAD(path) "POST " path " HTTP/1.1\r\nHost: x\r\n"
#define REQUEST(path) HEAD(path) "Content-Length: 2\r\n\r\nhi"
#define CHUNKED HEAD("/echo") "Transfer-Encoding: chunked\r\n\r\n"

static size_t count(struct rig *rig, const char *text)
{
    size_t found = 0;
    struct slice rest = buf_slice(&rig->output);
    for (; rest.len > 0; slice_take(&rest, 1)) {
        struct slice here = rest;
        found += slice_skip(&here, text);
    }
    return found;
}

static void answer_held(struct rig *rig)
{
    require(rig->held_count == 1);
    http_respond(rig->held[0], &(struct http_response){.status = 200, .body = SLICE("late")});
    rig_flush(rig);
}

TEST(a_request_is_answered_and_nothing_is_kept)
{
    OPEN_RIG(rig);
    rig_feed(&rig, SLICE(HEAD("/echo?a=b") "X-API-Key:  k \r\nContent-Length: 2\r\n\r\nhi"));
    assert_string_equal(buf_text(&rig.events),
                        "head POST /echo query=a=b key=k\nbody hi\nanswered 200\n");
    assert_contains(buf_text(&rig.output), "HTTP/1.1 200 OK\r\ndate: ");
    assert_contains(buf_text(&rig.output), " GMT\r\ncontent-length: 2\r\n\r\nhi");
    assert_int_equal(rig_status(&rig).phase, HTTP_PHASE_OPEN);
    assert_int_equal(rig_status(&rig).held, 0);
}

TEST(each_status_of_the_api_has_a_reason_phrase)
{
    static const int statuses[] = {400, 401, 403, 404, 405, 409, 413, 429, 500, 501, 502, 503, 504};
    for (size_t i = 0; i < ARRAY_LEN(statuses); i++) {
        OPEN_RIG(rig);
        rig_feed(&rig, SLICE(REQUEST("/later")));
        http_respond(rig.held[0], &(struct http_response){.status = statuses[i]});
        rig_flush(&rig);
        assert_int_equal(count(&rig, "HTTP/1.1 "), 1);
        assert_int_equal(count(&rig, " \r\ndate: "), 0);
    }
}

TEST(a_whole_body_is_not_copied)
{
    OPEN_RIG(rig);
    struct slice request = SLICE(REQUEST("/echo"));
    http_connection_receive(rig.connection, request, rig.now);
    assert_ptr_equal(rig.last_body, request.data + request.len - 2);
}

TEST(chunks_are_joined_and_a_trailer_is_no_header)
{
    OPEN_RIG(rig);
    rig_feed(&rig, SLICE(CHUNKED "2;x=y\r\nhe\r\n3\r\n\n \r\r\n0\r\nX-API-Key: k\r\n\r\n"));
    assert_string_equal(buf_text(&rig.events),
                        "head POST /echo query= key=\nbody he\n \r\nanswered 200\n");
}

TEST(two_keys_are_joined_so_that_neither_passes)
{
    OPEN_RIG(rig);
    rig_feed(&rig, SLICE(HEAD("/echo") "x-api-key: a\r\nX-Api-Key: b\r\n\r\n"));
    assert_contains(buf_text(&rig.events), "key=a, b\n");
}

TEST(a_target_in_absolute_form_is_served)
{
    OPEN_RIG(rig);
    rig_feed(&rig, SLICE(REQUEST("http://x:80/echo?q") REQUEST("http://x")));
    assert_contains(buf_text(&rig.events), "head POST /echo query=q ");
    assert_contains(buf_text(&rig.events), "head POST / query= ");
}

TEST(continue_is_sent_only_once_the_handler_wants_the_body)
{
    OPEN_RIG(rig);
    rig_feed(&rig, SLICE(HEAD("/echo") "Expect: 100-Continue\r\nContent-Length: 2\r\n\r\n"));
    assert_string_equal(buf_text(&rig.output), "HTTP/1.1 100 Continue\r\n\r\n");
    rig_feed(&rig, SLICE("hi" HEAD("/deny") "Expect: 100-continue\r\nContent-Length: 2\r\n\r\n"));
    assert_int_equal(count(&rig, " 100 "), 1);
    assert_contains(buf_text(&rig.output),
                    "connection: close\r\n\r\n{\"detail\":\"no \\\"key\\\": 100% é\"}");
    assert_int_equal(rig_status(&rig).phase, HTTP_PHASE_FINISHED);
}

TEST(the_body_of_a_refused_request_is_skipped_not_buffered)
{
    static const char filler[30000];
    OPEN_RIG(rig);
    rig_feed(&rig, SLICE(HEAD("/deny") "Content-Length: 30002\r\n\r\n"));
    size_t held = rig_status(&rig).held;
    rig_feed(&rig, (struct slice){filler, sizeof filler});
    assert_int_equal(rig_status(&rig).held, held);
    rig_feed(&rig, SLICE("xx" REQUEST("/echo")));
    assert_int_equal(count(&rig, "HTTP/1.1 401"), 1);
    assert_int_equal(count(&rig, "HTTP/1.1 200"), 1);
}

TEST(an_upgrade_is_ignored_and_its_body_read)
{
    OPEN_RIG(rig);
    rig_feed(&rig, SLICE(HEAD("/echo") "Connection: Upgrade, HTTP2-Settings\r\nUpgrade: h2c\r\n"
                                       "Content-Length: 2\r\n\r\nup" REQUEST("/echo")));
    assert_contains(buf_text(&rig.events), "body up\n");
    assert_int_equal(count(&rig, "HTTP/1.1 200"), 2);
}

TEST(pipelined_requests_wait_for_a_slow_answer)
{
    OPEN_RIG(rig);
    rig_feed(&rig, SLICE(REQUEST("/later") REQUEST("/echo")));
    rig_feed(&rig, SLICE(REQUEST("/deny")));
    assert_int_equal(rig.output.len, 0);
    assert_int_equal(rig_status(&rig).use, HTTP_USE_CALL);
    answer_held(&rig);
    assert_int_equal(rig.wakes, 1);
    assert_contains(buf_text(&rig.output), "lateHTTP/1.1 200");
    assert_contains(buf_text(&rig.output), "hiHTTP/1.1 401");
}

TEST(a_caller_that_does_not_read_is_not_read_and_is_dropped)
{
    OPEN_RIG(rig);
    for (int i = 0; i < 100; i++) {
        rig_give(&rig, SLICE(REQUEST("/big")));
    }
    rig_wait(&rig, RIG_REQUEST_TIMEOUT - 1, false);
    assert_int_equal(rig.bodies, 1);
    assert_false(rig_status(&rig).wants_input);
    assert_int_equal(rig_status(&rig).phase, HTTP_PHASE_OPEN);
    rig_wait(&rig, 1, false);
    assert_int_equal(rig_status(&rig).phase, HTTP_PHASE_DEAD);
    assert_int_equal(rig_hits(&rig, HTTP_LIMIT_UNREAD_ANSWER), 1);
}

TEST(a_slow_reader_gets_every_byte)
{
    OPEN_RIG(rig);
    rig_give(&rig, SLICE(REQUEST("/big") REQUEST("/echo")));
    struct slice output;
    while ((output = http_connection_output(rig.connection, rig.now)).len > 0) {
        struct slice taken = slice_take(&output, 7001);
        buf_add_slice(&rig.output, taken);
        http_connection_sent(rig.connection, taken.len);
        rig_wait(&rig, RIG_REQUEST_TIMEOUT / 2, false);
    }
    assert_int_equal(count(&rig, "HTTP/1.1 200"), 2);
    assert_in_range(rig.output.len, RIG_BIG + 100, RIG_BIG + 200);
}

/* Answers a held request with "[" and numbers that are shared, then retired. */
static void answer_with_shared(struct rig *rig, struct buf *body)
{
    struct buf bytes = {0};
    while (bytes.len < RIG_BIG) {
        buf_printf(&bytes, "%zu,", bytes.len);
    }
    buf_printf(body, "\r\n\r\n[%s", buf_text(&bytes));
    struct http_shared *shared = http_shared_new(&bytes);
    rig_feed(rig, SLICE(REQUEST("/later")));
    http_respond_shared(rig->held[0], &(struct http_response){.status = 200, .body = SLICE("[")},
                        shared);
    http_shared_retire(shared);
}

TEST(shared_bytes_come_whole_whenever_the_next_request_arrives)
{
    for (size_t read = 0; read < RIG_BIG + 20000; read += 9001) {
        OPEN_RIG(rig);
        AUTO_BUF struct buf expected = {0};
        answer_with_shared(&rig, &expected);
        struct slice output;
        while (rig.output.len < read &&
               (output = http_connection_output(rig.connection, rig.now)).len > 0) {
            struct slice more = http_connection_more_output(rig.connection);
            size_t before = rig.output.len;
            buf_add_slice(&rig.output, slice_take(&output, 7001));
            buf_add_slice(&rig.output, slice_take(&more, 7001 - (rig.output.len - before)));
            http_connection_sent(rig.connection, rig.output.len - before);
        }
        rig_feed(&rig, SLICE(REQUEST("/echo")));
        buf_add_text(&expected, "HTTP/1.1 200");
        assert_non_null(strstr(buf_text(&rig.output), buf_text(&expected)));
        assert_int_equal(count(&rig, "HTTP/1.1 200"), 2);
    }
}

TEST(unread_shared_bytes_count_as_held_until_the_caller_is_dropped)
{
    OPEN_RIG(rig);
    AUTO_BUF struct buf body = {0};
    answer_with_shared(&rig, &body);
    http_connection_sent(rig.connection, http_connection_output(rig.connection, rig.now).len);
    assert_in_range(rig_status(&rig).stalled, RIG_BIG, 2 * RIG_BIG);
    rig_wait(&rig, RIG_REQUEST_TIMEOUT, false);
    assert_int_equal(rig_hits(&rig, HTTP_LIMIT_UNREAD_ANSWER), 1);
}

TEST(head_gets_the_length_but_no_body)
{
    OPEN_RIG(rig);
    rig_feed(&rig, SLICE("HEAD /big HTTP/1.1\r\nHost: x\r\n\r\n"));
    assert_contains(buf_text(&rig.output), "content-length: 204800\r\n");
    assert_in_range(rig.output.len, 1, 200);
}

TEST(http_1_0_closes_unless_it_asks_to_stay)
{
    OPEN_RIG(rig);
    rig_feed(&rig, SLICE("GET /echo HTTP/1.0\r\nConnection: keep-alive\r\n\r\n"));
    assert_contains(buf_text(&rig.output), "connection: keep-alive\r\n");
    rig_feed(&rig, SLICE("GET /echo HTTP/1.0\r\n\r\n" REQUEST("/echo")));
    assert_int_equal(rig.bodies, 2);
    assert_int_equal(rig_status(&rig).phase, HTTP_PHASE_FINISHED);
}

TEST(a_field_cannot_split_the_answer)
{
    OPEN_RIG(rig);
    rig_feed(&rig, SLICE(REQUEST("/later")));
    struct http_field fields[] = {{"x-bad", SLICE("a\r\nx-evil: 1")}, {"x-good", SLICE("b")}};
    http_respond(rig.held[0], &(struct http_response){200, "a\nx-evil: 1", {0}, fields, 2});
    rig_flush(&rig);
    assert_int_equal(count(&rig, "x-evil"), 0);
    assert_int_equal(count(&rig, "x-good: b\r\n"), 1);
}

static void assert_refused(struct slice request, const char *status)
{
    const size_t pieces[] = {request.len, 1};
    for (size_t i = 0; i < ARRAY_LEN(pieces); i++) {
        OPEN_RIG(rig);
        for (struct slice rest = request; rest.len > 0;) {
            rig_feed(&rig, slice_take(&rest, pieces[i]));
        }
        rig_feed(&rig, SLICE(REQUEST("/echo")));
        if (strncmp(buf_text(&rig.output), status, strlen(status)) != 0 || rig.bodies > 0 ||
            count(&rig, "HTTP/1.1 ") != 1 || rig_status(&rig).phase != HTTP_PHASE_FINISHED) {
            fail_msg("%.*s\ngot: %s", SLICE_ARGS(request), buf_text(&rig.output));
        }
        assert_contains(buf_text(&rig.output), "connection: close\r\n\r\n{\"detail\":\"");
    }
}

TEST(ambiguous_lengths_are_refused)
{
    static const char *const cases[] = {
        HEAD("/echo") "Content-Length: 2\r\nContent-Length: 3\r\n\r\nhi",
        HEAD("/echo") "Content-Length: 2\r\nContent-Length: 2\r\n\r\nhi",
        HEAD("/echo") "Content-Length: 2, 2\r\n\r\nhi",
        HEAD("/echo") "Content-Length: +2\r\n\r\nhi",
        HEAD("/echo") "Content-Length: 0x2\r\n\r\nhi",
        HEAD("/echo") "Content-Length: 1 2\r\n\r\nhi",
        HEAD("/echo") "Content-Length:\r\n\r\n",
        HEAD("/echo") "Content-Length : 2\r\n\r\nhi",
        HEAD("/echo") "Content-Length: 18446744073709551618\r\n\r\nhi",
        HEAD("/echo") "Content-Length: 5\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n",
        HEAD("/echo") "Transfer-Encoding: chunked\r\nContent-Length: 5\r\n\r\n0\r\n\r\n",
        HEAD("/echo") "Transfer-Encoding:\r\nContent-Length: 2\r\n\r\nhi",
        HEAD("/echo") "Transfer-Encoding : chunked\r\n\r\n0\r\n\r\n",
        HEAD("/echo") "Transfer-Encoding: chunked, gzip\r\n\r\n0\r\n\r\n",
        HEAD("/echo") "Transfer-Encoding: xchunked\r\n\r\n0\r\n\r\n",
        HEAD("/echo") "Transfer-Encoding: identity\r\n\r\n",
        "POST /echo HTTP/1.0\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n",
        CHUNKED "2\r\nhix\r\n0\r\n\r\n",
        CHUNKED "2\r\nhi0\r\n\r\n",
        CHUNKED "-2\r\nhi\r\n0\r\n\r\n",
        CHUNKED "10000000000000002\r\nhi\r\n0\r\n\r\n",
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        assert_refused(slice_of(cases[i]), "HTTP/1.1 400");
    }
}

TEST(bare_line_ends_and_folded_lines_are_refused)
{
    static const char *const cases[] = {
        "GET /echo HTTP/1.1\nHost: x\r\n\r\n",
        "GET /echo HTTP/1.1\r\nHost: x\n\r\n",
        "GET /echo HTTP/1.1\r\nHost: x\r\n\n",
        HEAD("/echo") "A: b\rContent-Length: 2\r\n\r\nhi",
        HEAD("/echo") "A:\nContent-Length: 2\r\n\r\nhi",
        HEAD("/echo") "A:\rxContent-Length: 2\r\n\r\nhi",
        HEAD("/echo") "A: b\r\n c\r\n\r\n",
        HEAD("/echo") "A: b\r\n\tc\r\n\r\n",
        HEAD("/echo") "\rX",
        CHUNKED "2\nhi\r\n0\r\n\r\n",
        CHUNKED "2\r\nhi\n0\r\n\r\n",
        CHUNKED "2;a=\"\n\"\r\nhi\r\n0\r\n\r\n",
        CHUNKED "2\r\nhi\r\n0\r\n\n",
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        assert_refused(slice_of(cases[i]), "HTTP/1.1 400");
    }
}

TEST(other_bad_heads_get_their_own_status)
{
    assert_refused(SLICE("GET /echo HTTP/1.1\r\n\r\n"), "HTTP/1.1 400");
    assert_refused(SLICE(HEAD("/echo") "Host: y\r\n\r\n"), "HTTP/1.1 400");
    assert_refused(SLICE(HEAD("/echo") "A: b\0c\r\n\r\n"), "HTTP/1.1 400");
    assert_refused(SLICE(HEAD("/echo") "A b: c\r\n\r\n"), "HTTP/1.1 400");
    assert_refused(SLICE(HEAD("/echo") ": c\r\n\r\n"), "HTTP/1.1 400");
    assert_refused(SLICE("\x16\x03\x01\x02"), "HTTP/1.1 400");
    assert_refused(SLICE("PRI * HTTP/2.0\r\n\r\nXX\r\n\r\n"), "HTTP/1.1 400");
    assert_refused(SLICE("GET /echo HTTP/2.0\r\nHost: x\r\n\r\n"), "HTTP/1.1 505");
    assert_refused(SLICE("CONNECT x:1 HTTP/1.1\r\nHost: x\r\n\r\n"), "HTTP/1.1 501");
    assert_refused(SLICE(HEAD("/echo") "Transfer-Encoding: gzip, chunked\r\n\r\n"), "HTTP/1.1 501");
    assert_refused(SLICE(HEAD("/echo") "Expect: a-miracle\r\n\r\n"), "HTTP/1.1 417");
}

TEST(the_head_may_be_16_kib_and_no_more)
{
    AUTO_BUF struct buf head = {0};
    int padding = (int)(HTTP_HEAD_MAX - strlen(HEAD("/echo") "A: \r\n\r\n"));
    buf_printf(&head, HEAD("/echo") "A: %0*d\r\n\r\n", padding, 0);
    OPEN_RIG(rig);
    rig_feed(&rig, buf_slice(&head));
    assert_int_equal(rig.bodies, 1);
    head.len = 0;
    buf_printf(&head, HEAD("/echo") "A: %0*d\r\n\r\n", padding + 1, 0);
    assert_refused(buf_slice(&head), "HTTP/1.1 431");
    head.len = 0;
    buf_printf(&head, CHUNKED "1;%0*d", (int)HTTP_HEAD_MAX, 0);
    assert_refused(buf_slice(&head), "HTTP/1.1 431");
}

TEST(a_body_past_the_limit_is_refused_as_soon_as_that_is_known)
{
    assert_refused(SLICE(HEAD("/echo") "Content-Length: 99999999\r\n\r\n"), "HTTP/1.1 413");
    AUTO_BUF struct buf request = {0};
    buf_printf(&request, CHUNKED "3e8\r\n%01000d\r\n1\r\nx", 0);
    assert_refused(buf_slice(&request), "HTTP/1.1 413");
    request.len = 0;
    buf_printf(&request, HEAD("/echo") "Content-Length: 1000\r\n\r\n%01000d", 0);
    OPEN_RIG(rig);
    rig_feed(&rig, buf_slice(&request));
    assert_int_equal(rig.bodies, 1);
}

TEST(trickling_does_not_extend_the_time_for_a_request)
{
    static const char *const starts[] = {"GET /", HEAD("/echo") "Content-Length: 99\r\n\r\n"};
    for (size_t i = 0; i < ARRAY_LEN(starts); i++) {
        OPEN_RIG(rig);
        rig_feed(&rig, slice_of(starts[i]));
        for (int second = 0; second < 10; second++) {
            assert_int_equal(rig.output.len, 0);
            rig_feed(&rig, SLICE("a"));
            rig_wait(&rig, SECOND, true);
        }
        assert_contains(buf_text(&rig.output), "HTTP/1.1 408");
        assert_int_equal(rig_status(&rig).phase, HTTP_PHASE_FINISHED);
    }
}

TEST(a_refused_body_that_never_comes_closes_the_connection)
{
    OPEN_RIG(rig);
    rig_feed(&rig, SLICE(HEAD("/deny") "Content-Length: 99\r\n\r\n"));
    rig_wait(&rig, RIG_REQUEST_TIMEOUT, true);
    assert_int_equal(count(&rig, "HTTP/1.1 "), 1);
    assert_int_equal(rig_status(&rig).phase, HTTP_PHASE_FINISHED);
}

TEST(silence_and_idleness_close_but_waiting_for_us_does_not)
{
    OPEN_RIG(silent);
    rig_wait(&silent, RIG_REQUEST_TIMEOUT, true);
    assert_int_equal(rig_status(&silent).phase, HTTP_PHASE_DEAD);

    OPEN_RIG(rig);
    rig_feed(&rig, SLICE(REQUEST("/later")));
    rig_wait(&rig, HOUR, true);
    answer_held(&rig);
    rig_wait(&rig, RIG_IDLE_TIMEOUT - 1, true);
    assert_int_equal(rig_status(&rig).phase, HTTP_PHASE_OPEN);
    rig_wait(&rig, 1, true);
    assert_int_not_equal(rig_status(&rig).phase, HTTP_PHASE_OPEN);
}

TEST(a_caller_that_closes_its_side_is_still_answered)
{
    OPEN_RIG(rig);
    rig_feed(&rig, SLICE(REQUEST("/later") REQUEST("/echo") "GET /unfini"));
    http_connection_receive_end(rig.connection);
    rig_flush(&rig);
    assert_false(rig_status(&rig).wants_input);
    answer_held(&rig);
    assert_int_equal(count(&rig, "HTTP/1.1 "), 2);
    assert_int_equal(rig_status(&rig).phase, HTTP_PHASE_DEAD);
}

TEST(a_shutdown_answers_all_that_was_read_and_says_close_last)
{
    OPEN_RIG(rig);
    rig_feed(&rig, SLICE(REQUEST("/later") REQUEST("/echo")));
    http_connection_shutdown(rig.connection, rig.now);
    rig_wait(&rig, MINUTE, true);
    answer_held(&rig);
    assert_int_equal(count(&rig, "connection: close"), 1);
    assert_contains(buf_text(&rig.output), "connection: close\r\n\r\nhi");
    assert_int_equal(rig_status(&rig).phase, HTTP_PHASE_FINISHED);
}

TEST(a_shutdown_gives_an_idle_caller_a_moment_for_a_request_on_its_way)
{
    for (int has_request = 0; has_request < 2; has_request++) {
        OPEN_RIG(rig);
        rig_feed(&rig, SLICE(REQUEST("/echo")));
        http_connection_shutdown(rig.connection, rig.now);
        rig_wait(&rig, HTTP_SHUTDOWN_QUIET - 1, true);
        assert_int_equal(rig_status(&rig).phase, HTTP_PHASE_OPEN);
        rig_feed(&rig, slice_of(has_request ? REQUEST("/echo") : ""));
        rig_wait(&rig, 1, true);
        assert_int_equal(count(&rig, "connection: close"), has_request);
        assert_int_equal(rig_status(&rig).phase,
                         has_request ? HTTP_PHASE_FINISHED : HTTP_PHASE_DEAD);
    }
}

TEST(shedding_refuses_the_body_being_buffered)
{
    OPEN_RIG(rig);
    rig_feed(&rig, SLICE(HEAD("/echo") "Content-Length: 900\r\n\r\nsome"));
    http_connection_free_memory(rig.connection);
    rig_flush(&rig);
    assert_contains(buf_text(&rig.output), "HTTP/1.1 503");
    assert_contains(buf_text(&rig.events), "refused 503\n");
    http_connection_free_memory(rig.connection);
    assert_int_equal(rig_status(&rig).phase, HTTP_PHASE_DEAD);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_request_is_answered_and_nothing_is_kept),
        cmocka_unit_test(each_status_of_the_api_has_a_reason_phrase),
        cmocka_unit_test(a_whole_body_is_not_copied),
        cmocka_unit_test(chunks_are_joined_and_a_trailer_is_no_header),
        cmocka_unit_test(two_keys_are_joined_so_that_neither_passes),
        cmocka_unit_test(a_target_in_absolute_form_is_served),
        cmocka_unit_test(continue_is_sent_only_once_the_handler_wants_the_body),
        cmocka_unit_test(the_body_of_a_refused_request_is_skipped_not_buffered),
        cmocka_unit_test(an_upgrade_is_ignored_and_its_body_read),
        cmocka_unit_test(pipelined_requests_wait_for_a_slow_answer),
        cmocka_unit_test(a_caller_that_does_not_read_is_not_read_and_is_dropped),
        cmocka_unit_test(a_slow_reader_gets_every_byte),
        cmocka_unit_test(shared_bytes_come_whole_whenever_the_next_request_arrives),
        cmocka_unit_test(unread_shared_bytes_count_as_held_until_the_caller_is_dropped),
        cmocka_unit_test(head_gets_the_length_but_no_body),
        cmocka_unit_test(http_1_0_closes_unless_it_asks_to_stay),
        cmocka_unit_test(a_field_cannot_split_the_answer),
        cmocka_unit_test(ambiguous_lengths_are_refused),
        cmocka_unit_test(bare_line_ends_and_folded_lines_are_refused),
        cmocka_unit_test(other_bad_heads_get_their_own_status),
        cmocka_unit_test(the_head_may_be_16_kib_and_no_more),
        cmocka_unit_test(a_body_past_the_limit_is_refused_as_soon_as_that_is_known),
        cmocka_unit_test(trickling_does_not_extend_the_time_for_a_request),
        cmocka_unit_test(a_refused_body_that_never_comes_closes_the_connection),
        cmocka_unit_test(silence_and_idleness_close_but_waiting_for_us_does_not),
        cmocka_unit_test(a_caller_that_closes_its_side_is_still_answered),
        cmocka_unit_test(a_shutdown_answers_all_that_was_read_and_says_close_last),
        cmocka_unit_test(a_shutdown_gives_an_idle_caller_a_moment_for_a_request_on_its_way),
        cmocka_unit_test(shedding_refuses_the_body_being_buffered),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
