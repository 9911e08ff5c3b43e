#include "base/mem.h"
#include "caller.h"
#include "unit.h"

TEST(a_request_is_answered_and_nothing_is_kept)
{
    OPEN_CALLER(caller, MIB);
    caller_head(&caller, 1, HEADERS(POST("/echo?q"), "x-api-key", "k "), false);
    caller_data(&caller, 1, SLICE("h"), false);
    caller_data(&caller, 1, SLICE("i"), false);
    caller_head(&caller, 1, HEADERS("x-api-key", "trailer"), true);
    assert_string_equal(caller_hear(&caller),
                        "1 head :status=200 content-length=2\n1 data hi end\n");
    assert_string_equal(buf_text(&caller.rig.events),
                        "head POST /echo query=q key=k\nbody hi\nanswered 200\n");
    assert_int_equal(rig_status(&caller.rig).held, 0);
}

TEST(all_that_one_read_produced_is_one_write)
{
    OPEN_CALLER(caller, MIB);
    for (uint32_t stream = 1; stream < 64; stream += 2) {
        caller_call(&caller, stream, "/echo", "hi");
    }
    struct http_connection *connection = caller.rig.connection;
    rig_give(&caller.rig, buf_slice(&caller.unsent));
    http_connection_sent(connection, http_connection_output(connection, caller.rig.now).len);
    assert_int_equal(caller.rig.bodies, 32);
    assert_int_equal(http_connection_output(connection, caller.rig.now).len, 0);
    assert_int_equal(caller.rig.wakes, 0);
}

TEST(interleaved_bodies_stay_apart)
{
    OPEN_CALLER(caller, MIB);
    caller_head(&caller, 1, HEADERS(POST("/echo")), false);
    caller_head(&caller, 3, HEADERS(POST("/echo")), false);
    caller_data(&caller, 1, SLICE("one"), false);
    caller_data(&caller, 3, SLICE("three"), false);
    assert_string_equal(caller_hear(&caller), "");
    caller_data(&caller, 3, SLICE(""), true);
    caller_data(&caller, 1, SLICE("!"), true);
    const char *heard = caller_hear(&caller);
    assert_contains(heard, "1 data one! end\n");
    assert_contains(heard, "3 data three end\n");
}

TEST(a_caller_refused_early_is_reset_only_if_it_never_finishes)
{
    OPEN_CALLER(caller, MIB);
    caller_head(&caller, 1, HEADERS(POST("/echo"), "content-length", "1001"), false);
    const char *heard = caller_hear(&caller);
    assert_contains(heard, "1 head :status=413 content-type=application/json");
    assert_contains(heard,
                    "1 data {\"detail\":\"the request's body is larger than 1000 bytes\"} end");
    assert_null(strstr(heard, "reset"));
    rig_wait(&caller.rig, RIG_REQUEST_TIMEOUT, true);
    assert_string_equal(caller_hear(&caller), "1 reset NO_ERROR\n");
    assert_int_equal(rig_status(&caller.rig).held, 0);
}

TEST(continue_is_sent)
{
    OPEN_CALLER(caller, MIB);
    caller_head(&caller, 1, HEADERS(POST("/echo"), "expect", "100-continue"), false);
    assert_string_equal(caller_hear(&caller), "1 head :status=100\n");
    caller_data(&caller, 1, SLICE("hi"), true);
    assert_contains(caller_hear(&caller), "1 data hi end\n");
}

TEST(a_reset_tells_the_handler)
{
    OPEN_CALLER(caller, MIB);
    caller_head(&caller, 1, HEADERS(POST("/later")), true);
    caller_number(&caller, NGHTTP2_RST_STREAM, 1, NGHTTP2_CANCEL);
    assert_string_equal(caller_hear(&caller), "");
    assert_contains(buf_text(&caller.rig.events), "gone 499\n");
}

TEST(a_large_head_is_refused_and_the_connection_lives)
{
    OPEN_CALLER(caller, MIB);
    AUTO_FREE char *large = mem_format("%016384d", 0);
    caller_head(&caller, 1, HEADERS(POST("/echo"), "a", large), true);
    caller_head(&caller, 3, HEADERS(POST("/echo"), "a", large, "content-type", "application/grpc"),
                true);
    caller_call(&caller, 5, "/echo", "hi");
    const char *heard = caller_hear(&caller);
    assert_contains(heard, "1 head :status=431");
    assert_contains(heard, "3 head :status=200 content-type=application/grpc grpc-status=8 ");
    assert_contains(heard, "5 head grpc-status=0 end\n");
    assert_int_equal(caller.rig.bodies, 1);
}

TEST(a_head_that_expands_without_end_is_reset)
{
    OPEN_CALLER(caller, MIB);
    AUTO_FREE char *value = mem_format("%02000d", 0);
    const char *headers[8 + 200 + 1] = {POST("/echo")};
    for (size_t i = 8; i < 208; i += 2) {
        headers[i] = "tracestate";
        headers[i + 1] = value;
    }
    caller_head(&caller, 1, headers, true);
    assert_in_range(caller.unsent.len, 1, 4000);
    assert_string_equal(caller_hear(&caller), "1 reset ENHANCE_YOUR_CALM\n");
}

TEST(streams_past_the_limit_are_refused)
{
    OPEN_CALLER(caller, MIB);
    for (uint32_t i = 0; i <= HTTP_STREAMS_MAX; i++) {
        caller_head(&caller, 2 * i + 1, HEADERS(POST("/later")), true);
    }
    assert_string_equal(caller_hear(&caller), "513 reset REFUSED_STREAM\n");
}

TEST(a_flood_of_resets_ends_the_connection)
{
    OPEN_CALLER(caller, MIB);
    for (uint32_t stream = 1; stream < 40000; stream += 2) {
        caller_head(&caller, stream, HEADERS(POST("/later")), true);
        caller_number(&caller, NGHTTP2_RST_STREAM, stream, NGHTTP2_CANCEL);
        rig_feed(&caller.rig, buf_slice(&caller.unsent));
        caller.unsent.len = 0;
    }
    assert_contains(caller_hear(&caller), "goaway ");
    assert_in_range(caller.rig.bodies, 1000, 10000);
    assert_int_not_equal(rig_status(&caller.rig).phase, HTTP_PHASE_OPEN);
}

TEST(so_does_making_us_reset_streams)
{
    OPEN_CALLER(caller, MIB);
    uint32_t stream = 1;
    for (; stream < 4000 && rig_status(&caller.rig).phase == HTTP_PHASE_OPEN; stream += 2) {
        caller_head(&caller, stream, HEADERS(POST("/later")), true);
        caller_hear(&caller);
    }
    assert_int_equal(stream / 2, HTTP_STREAMS_MAX + 1001);
    assert_contains(buf_text(&caller.heard), "ENHANCE_YOUR_CALM");
}

/* Some versions of nghttp2 reset such a stream, and others end the connection at once. */
TEST(malformed_streams_reach_no_handler_and_end_the_connection)
{
    OPEN_CALLER(caller, MIB);
    uint32_t stream = 1;
    for (; stream < 4000 && rig_status(&caller.rig).phase == HTTP_PHASE_OPEN; stream += 2) {
        caller_head(&caller, stream, HEADERS(POST("/later"), "content-length", "1"), false);
        caller_data(&caller, stream, SLICE("more than it said"), true);
        caller_hear(&caller);
    }
    assert_in_range(stream / 2, 1, 1001);
    assert_contains(buf_text(&caller.heard), "goaway ");
    assert_int_equal(caller.rig.bodies, 0);
    assert_int_equal(rig_hits(&caller.rig, HTTP_LIMIT_PROTOCOL), 1);
}

TEST(a_flood_of_continuations_or_pings_ends_the_connection)
{
    for (int is_ping = 0; is_ping < 2; is_ping++) {
        OPEN_CALLER(caller, MIB);
        if (!is_ping) {
            caller_frame(&caller, NGHTTP2_HEADERS, 0, 1, SLICE("\x82"));
        }
        for (int i = 0; i < 2000; i++) {
            caller_frame(&caller, is_ping ? NGHTTP2_PING : NGHTTP2_CONTINUATION, 0, !is_ping,
                         slice_of(is_ping ? "12345678" : ""));
        }
        caller_hear(&caller);
        assert_int_equal(rig_status(&caller.rig).phase, HTTP_PHASE_DEAD);
        assert_int_equal(rig_hits(&caller.rig, HTTP_LIMIT_PROTOCOL), 1);
    }
}

TEST(an_unfinished_header_block_times_out)
{
    OPEN_CALLER(caller, MIB);
    caller_frame(&caller, NGHTTP2_HEADERS, 0, 1, SLICE("\x82"));
    caller_hear(&caller);
    rig_wait(&caller.rig, RIG_REQUEST_TIMEOUT, true);
    assert_int_equal(rig_status(&caller.rig).phase, HTTP_PHASE_DEAD);
}

TEST(a_slow_body_times_out_alone)
{
    OPEN_CALLER(caller, MIB);
    caller_head(&caller, 1, HEADERS(POST("/echo")), false);
    caller_head(&caller, 3, HEADERS(POST("/later")), true);
    caller_hear(&caller);
    rig_wait(&caller.rig, RIG_REQUEST_TIMEOUT, true);
    assert_contains(caller_hear(&caller), "1 head :status=408");
    assert_int_equal(caller.rig.held_count, 1);
}

TEST(requests_wait_while_answers_go_unread)
{
    OPEN_CALLER(caller, 0);
    for (uint32_t stream = 1; stream < 200; stream += 2) {
        caller_head(&caller, stream, HEADERS(POST("/big")), true);
    }
    caller_hear(&caller);
    assert_int_equal(caller.rig.bodies, 3);
    assert_in_range(rig_status(&caller.rig).held, 3 * RIG_BIG, 2 * MIB);
    for (uint32_t stream = 1; stream < 200; stream += 2) {
        caller_number(&caller, NGHTTP2_WINDOW_UPDATE, stream, MIB);
    }
    assert_contains(caller_hear(&caller), "199 data 8192 bytes end\n");
    assert_int_equal(caller.rig.bodies, 100);
    assert_int_equal(rig_status(&caller.rig).held, 0);
}

TEST(an_answer_that_is_never_read_is_dropped)
{
    OPEN_CALLER(caller, 0);
    caller_head(&caller, 1, HEADERS(POST("/big")), true);
    caller_hear(&caller);
    rig_wait(&caller.rig, RIG_REQUEST_TIMEOUT, true);
    assert_string_equal(caller_hear(&caller), "1 reset CANCEL\n");
    assert_int_equal(rig_status(&caller.rig).held, 0);
}

TEST(one_event_cannot_copy_answers_without_bound)
{
    static const char large[MIB];
    OPEN_CALLER(caller, 0);
    for (uint32_t stream = 1; stream < 40; stream += 2) {
        caller_head(&caller, stream, HEADERS(POST("/later")), true);
    }
    caller_hear(&caller);
    while (caller.rig.held_count > 0) {
        http_respond(caller.rig.held[0],
                     &(struct http_response){.status = 200, .body = {large, sizeof large}});
    }
    assert_int_equal(rig_hits(&caller.rig, HTTP_LIMIT_BUFFERED_BYTES), 15);
    assert_contains(caller_hear(&caller), ":status=503");
}

TEST(pings_do_not_keep_an_idle_connection)
{
    OPEN_CALLER(caller, MIB);
    for (int minute = 0; minute < 5; minute++) {
        caller_frame(&caller, NGHTTP2_PING, 0, 0, SLICE("12345678"));
        assert_string_equal(caller_hear(&caller), "ping\n");
        rig_wait(&caller.rig, MINUTE, true);
    }
    assert_string_equal(caller_hear(&caller), "goaway 0 NO_ERROR\n");
    assert_int_equal(rig_status(&caller.rig).phase, HTTP_PHASE_FINISHED);
}

TEST(a_shutdown_sends_goaway_twice_and_loses_no_call)
{
    OPEN_CALLER(caller, MIB);
    caller_call(&caller, 1, "/later", "");
    caller_hear(&caller);
    http_connection_shutdown(caller.rig.connection, caller.rig.now);
    assert_string_equal(caller_hear(&caller), "goaway 2147483647 NO_ERROR\nping\n");

    caller_call(&caller, 3, "/echo", "sent before the GOAWAY was seen");
    caller_frame(&caller, NGHTTP2_PING, NGHTTP2_FLAG_ACK, 0, SLICE("\0\0\0\0\0\0\0\0"));
    const char *heard = caller_hear(&caller);
    assert_contains(heard, "goaway 3 NO_ERROR\n");
    assert_contains(heard, "3 head grpc-status=0 end\n");

    caller_call(&caller, 5, "/echo", "too late");
    assert_string_equal(caller_hear(&caller), "");
    rig_wait(&caller.rig, MINUTE, true);
    grpc_respond(caller.rig.held[0], SLICE("late"));
    assert_contains(caller_hear(&caller), "1 head grpc-status=0 end\n");
    assert_int_equal(rig_status(&caller.rig).phase, HTTP_PHASE_FINISHED);
}

TEST(a_shutdown_does_not_wait_long_for_a_caller_that_sleeps)
{
    OPEN_CALLER(caller, MIB);
    http_connection_shutdown(caller.rig.connection, caller.rig.now);
    assert_string_equal(caller_hear(&caller), "goaway 2147483647 NO_ERROR\nping\n");
    rig_wait(&caller.rig, HTTP_SHUTDOWN_QUIET, true);
    assert_string_equal(caller_hear(&caller), "goaway 0 NO_ERROR\n");
    assert_int_equal(rig_status(&caller.rig).phase, HTTP_PHASE_DEAD);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_request_is_answered_and_nothing_is_kept),
        cmocka_unit_test(all_that_one_read_produced_is_one_write),
        cmocka_unit_test(interleaved_bodies_stay_apart),
        cmocka_unit_test(a_caller_refused_early_is_reset_only_if_it_never_finishes),
        cmocka_unit_test(continue_is_sent),
        cmocka_unit_test(a_reset_tells_the_handler),
        cmocka_unit_test(a_large_head_is_refused_and_the_connection_lives),
        cmocka_unit_test(a_head_that_expands_without_end_is_reset),
        cmocka_unit_test(streams_past_the_limit_are_refused),
        cmocka_unit_test(a_flood_of_resets_ends_the_connection),
        cmocka_unit_test(so_does_making_us_reset_streams),
        cmocka_unit_test(malformed_streams_reach_no_handler_and_end_the_connection),
        cmocka_unit_test(a_flood_of_continuations_or_pings_ends_the_connection),
        cmocka_unit_test(an_unfinished_header_block_times_out),
        cmocka_unit_test(a_slow_body_times_out_alone),
        cmocka_unit_test(requests_wait_while_answers_go_unread),
        cmocka_unit_test(an_answer_that_is_never_read_is_dropped),
        cmocka_unit_test(one_event_cannot_copy_answers_without_bound),
        cmocka_unit_test(pings_do_not_keep_an_idle_connection),
        cmocka_unit_test(a_shutdown_sends_goaway_twice_and_loses_no_call),
        cmocka_unit_test(a_shutdown_does_not_wait_long_for_a_caller_that_sleeps),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
