#include "base/mem.h"
#include "caller.h"
#include "unit.h"

#define GRPC_HEAD "head :status=200 content-type=application/grpc"

TEST(an_answer_is_a_head_a_message_and_trailers)
{
    OPEN_CALLER(caller, MIB);
    caller_head(&caller, 1, HEADERS(POST("/echo"), "content-type", "application/grpc+proto"),
                false);
    caller_message(&caller, 1, "hi", true);
    assert_string_equal(caller_hear(&caller),
                        "1 " GRPC_HEAD "\n1 data ____<2>hi\n1 head grpc-status=0 end\n");
}

TEST(a_message_may_span_frames_or_be_empty)
{
    OPEN_CALLER(caller, MIB);
    caller_head(&caller, 1, HEADERS(GRPC("/echo")), false);
    caller_data(&caller, 1, SLICE("\0\0\0"), false);
    caller_data(&caller, 1, SLICE("\0\2h"), false);
    caller_data(&caller, 1, SLICE("i"), false);
    caller_data(&caller, 1, SLICE(""), true);
    caller_call(&caller, 3, "/echo", "");
    const char *heard = caller_hear(&caller);
    assert_contains(heard, "1 data ____<2>hi\n");
    assert_contains(heard, "3 data _____\n");
}

TEST(an_early_error_is_trailers_only_and_percent_coded)
{
    OPEN_CALLER(caller, MIB);
    caller_call(&caller, 1, "/deny", "hi");
    assert_string_equal(caller_hear(&caller),
                        "1 " GRPC_HEAD
                        " grpc-status=16 grpc-message=no \"key\": 100%25 %C3%A9 end\n");
    caller_head(&caller, 3, HEADERS(GRPC("/deny")), false);
    assert_contains(caller_hear(&caller), " end\n3 reset NO_ERROR\n");
}

TEST(bad_framing_is_refused)
{
    const struct {
        const char *path;
        struct slice body;
        const char *status;
    } cases[] = {
        {"/echo", SLICE(""), "grpc-status=3 grpc-message=this method takes exactly one"},
        {"/echo", SLICE("\0\0\0\0\0\0\0\0\0\0"), "grpc-status=3 grpc-message=this method takes"},
        {"/echo", SLICE("\0\0"), "grpc-status=3 grpc-message=the request ends inside"},
        {"/echo", SLICE("\0\0\0\0\2h"), "grpc-status=3 grpc-message=the request ends inside"},
        {"/echo", SLICE("\1\0\0\0\1h"), "grpc-status=13 "},
        {"/echo", SLICE("\0\0\0\3\xe9"), "grpc-status=8 "},
        {"/echo", SLICE("\0\xff\xff\xff\xff"), "grpc-status=8 "},
        {"/chat", SLICE("\0\0\0\0\2h"), "grpc-status=3 grpc-message=the request ends inside"},
        {"/chat", SLICE("\0\0\0\3\xe9"), "grpc-status=8 "},
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        OPEN_CALLER(caller, MIB);
        caller_head(&caller, 1, HEADERS(GRPC(cases[i].path)), false);
        caller_data(&caller, 1, cases[i].body, true);
        const char *heard = caller_hear(&caller);
        assert_contains(heard, cases[i].status);
        assert_int_equal(caller.rig.bodies, 0);
    }
}

TEST(an_unknown_compression_is_unimplemented)
{
    OPEN_CALLER(caller, MIB);
    caller_head(&caller, 1, HEADERS(GRPC("/echo"), "grpc-encoding", "snappy"), true);
    caller_head(&caller, 3, HEADERS(GRPC("/echo"), "grpc-encoding", "identity"), false);
    caller_message(&caller, 3, "hi", true);
    const char *heard = caller_hear(&caller);
    assert_contains(heard, "1 " GRPC_HEAD " grpc-status=12 ");
    assert_contains(heard, " grpc-accept-encoding=identity,gzip end\n");
    assert_contains(heard, "3 head grpc-status=0 end\n");
}

/* Compressed messages with their prefixes: "hi", then RIG_LIMIT zeros, and one zero more. */
#define GZIP_HI                                                                                    \
    "\001\000\000\000\026\037\213\010\000\000\000\000\000\002\003\313\310\004\000\254"             \
    "\052\223\330\002\000\000\000"
#define GZIP_AT_LIMIT                                                                              \
    "\001\000\000\000\035\037\213\010\000\000\000\000\000\002\003\143\140\030\005\243"             \
    "\140\024\014\167\000\000\200\027\013\006\350\003\000\000"
#define GZIP_PAST_LIMIT                                                                            \
    "\001\000\000\000\035\037\213\010\000\000\000\000\000\002\003\143\140\030\005\243"             \
    "\140\024\014\173\000\000\272\147\274\077\351\003\000\000"

TEST(gzip_is_inflated_within_the_limit)
{
    const struct {
        const char *path;
        struct slice body;
        const char *heard;
    } cases[] = {
        {"/echo", SLICE(GZIP_HI), "1 data ____<2>hi\n"},
        {"/echo", SLICE("\0\0\0\0\2hi"), "1 data ____<2>hi\n"},
        {"/echo", SLICE(GZIP_AT_LIMIT), "1 data 1005 bytes\n"},
        {"/echo", SLICE(GZIP_PAST_LIMIT), "grpc-status=8 "},
        {"/echo", SLICE("\1\0\0\0\2hi"), "grpc-status=13 grpc-message=a message is not valid gzip"},
        {"/echo", SLICE("\1\0\0\0\0"), "grpc-status=13 "},
        {"/echo", SLICE("\2\0\0\0\2hi"), "grpc-status=13 "},
        {"/chat", SLICE("\0\0\0\0\1x" GZIP_HI), "____<2>hi\n"},
        {"/chat", SLICE(GZIP_HI GZIP_PAST_LIMIT), "grpc-status=8 "},
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        OPEN_CALLER(caller, MIB);
        caller_head(&caller, 1, HEADERS(GRPC(cases[i].path), "grpc-encoding", "gzip"), false);
        caller_data(&caller, 1, cases[i].body, true);
        assert_contains(caller_hear(&caller), cases[i].heard);
    }
}

TEST(the_timeout_is_honoured)
{
    OPEN_CALLER(caller, MIB);
    caller_head(&caller, 1, HEADERS(GRPC("/later"), "grpc-timeout", "250m"), false);
    caller_message(&caller, 1, "", true);
    caller_hear(&caller);
    assert_int_equal(http_request(caller.rig.held[0])->deadline,
                     caller.rig.now + 250 * MILLISECOND);
    rig_wait(&caller.rig, 250 * MILLISECOND - 1, true);
    assert_string_equal(caller_hear(&caller), "");
    rig_wait(&caller.rig, 1, true);
    assert_contains(caller_hear(&caller), "grpc-status=4 ");
    assert_contains(buf_text(&caller.rig.events), "refused 4\n");

    caller_head(&caller, 3, HEADERS(GRPC("/echo"), "grpc-timeout", "0n"), true);
    assert_contains(caller_hear(&caller), "grpc-status=4 ");
    caller_head(&caller, 5, HEADERS(GRPC("/echo"), "grpc-timeout", "soon"), true);
    assert_contains(caller_hear(&caller), "grpc-status=3 grpc-message=grpc-timeout is malformed");
}

TEST(a_request_stream_is_answered_message_by_message)
{
    OPEN_CALLER(caller, MIB);
    caller_head(&caller, 1, HEADERS(GRPC("/chat")), false);
    caller_message(&caller, 1, "a", false);
    assert_string_equal(caller_hear(&caller), "1 " GRPC_HEAD "\n1 data ____<1>a\n");
    rig_wait(&caller.rig, 2 * RIG_REQUEST_TIMEOUT, true);
    caller_data(&caller, 1, SLICE("\0\0\0\0\1b\0\0\0\0\1c"), true);
    assert_string_equal(caller_hear(&caller),
                        "1 data ____<1>b\n1 data ____<1>c\n1 head grpc-status=0 end\n");
}

TEST(a_silent_request_stream_ends_after_the_idle_time)
{
    OPEN_CALLER(caller, MIB);
    caller_head(&caller, 1, HEADERS(GRPC("/chat")), false);
    caller_hear(&caller);
    rig_wait(&caller.rig, RIG_IDLE_TIMEOUT, true);
    assert_contains(caller_hear(&caller), "grpc-status=4 ");
}

TEST(a_request_stream_cannot_run_far_ahead_of_its_answers)
{
    OPEN_CALLER(caller, 0);
    AUTO_FREE char *text = mem_format("%01000d", 0);
    caller_head(&caller, 1, HEADERS(GRPC("/chat")), false);
    for (int i = 0; i < 300; i++) {
        caller_message(&caller, 1, text, false);
        caller_hear(&caller);
    }
    assert_int_equal(caller.rig.bodies, 1);
    assert_contains(buf_text(&caller.rig.events), "refused 8\n");
    assert_in_range(rig_status(&caller.rig).held, 1, 8 * KIB);
}

TEST(a_slow_watcher_gets_the_latest_and_no_queue)
{
    OPEN_CALLER(caller, 0);
    caller_call(&caller, 1, "/watch", "");
    assert_string_equal(caller_hear(&caller), "1 " GRPC_HEAD "\n");
    for (int i = 0; i < 1000; i++) {
        rig_publish(&caller.rig, "stale");
        rig_wait(&caller.rig, MINUTE, true);
    }
    rig_publish(&caller.rig, "latest");
    caller_number(&caller, NGHTTP2_WINDOW_UPDATE, 1, MIB);
    assert_string_equal(caller_hear(&caller), "1 data ____<5>first\n1 data ____<6>latest\n");
    rig_publish(&caller.rig, "next");
    assert_string_equal(caller_hear(&caller), "1 data ____<4>next\n");
}

TEST(a_large_broadcast_goes_in_waves_and_reaches_everyone)
{
    OPEN_CALLER(caller, MIB);
    for (uint32_t stream = 1; stream < 200; stream += 2) {
        caller_call(&caller, stream, "/watch", "");
    }
    caller_hear(&caller);
    AUTO_FREE char *large = mem_format("%0102400d", 0);
    rig_publish(&caller.rig, large);
    assert_in_range(rig_status(&caller.rig).held, MIB, 5 * MIB);
    rig_flush(&caller.rig);
    assert_in_range(caller.rig.output.len, 100 * 102400, 101 * 102400);
}

TEST(an_error_after_messages_goes_in_the_trailers)
{
    OPEN_CALLER(caller, MIB);
    caller_call(&caller, 1, "/watch", "");
    caller_hear(&caller);
    grpc_send(caller.rig.held[0], SLICE("last"));
    char value[] = "7";
    struct http_field field = {"retry-after", slice_of(value)};
    http_fail(caller.rig.held[0],
              &(struct http_failure){401, GRPC_UNAUTHENTICATED, "revoked", &field, 1});
    value[0] = '0';
    assert_string_equal(caller_hear(&caller),
                        "1 data ____<4>last\n"
                        "1 head grpc-status=16 grpc-message=revoked retry-after=7 end\n");
}

TEST(a_shutdown_ends_streams_old_and_new)
{
    OPEN_CALLER(caller, MIB);
    caller_call(&caller, 1, "/watch", "");
    caller_head(&caller, 3, HEADERS(GRPC("/chat")), false);
    caller_hear(&caller);
    http_connection_shutdown(caller.rig.connection, caller.rig.now);
    caller_call(&caller, 5, "/watch", "");
    const char *heard = caller_hear(&caller);
    assert_contains(heard, "1 head grpc-status=14 grpc-message=shutting_down end\n");
    assert_contains(heard, "3 " GRPC_HEAD " grpc-status=14 ");
    assert_contains(heard, "5 head grpc-status=14 ");
    assert_int_equal(caller.rig.open, 0);
}

TEST(an_answer_in_the_wrong_protocol_is_an_internal_error)
{
    OPEN_CALLER(caller, MIB);
    caller_call(&caller, 1, "/later", "");
    caller_head(&caller, 3, HEADERS(POST("/later")), true);
    caller_head(&caller, 5, HEADERS(POST("/chat")), true);
    assert_contains(caller_hear(&caller), "5 head :status=500");
    grpc_respond(caller.rig.held[1], SLICE("x"));
    http_respond(caller.rig.held[0], &(struct http_response){.status = 200});
    const char *heard = caller_hear(&caller);
    assert_contains(heard, "grpc-status=13 ");
    assert_contains(heard, "3 head :status=500");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_answer_is_a_head_a_message_and_trailers),
        cmocka_unit_test(a_message_may_span_frames_or_be_empty),
        cmocka_unit_test(an_early_error_is_trailers_only_and_percent_coded),
        cmocka_unit_test(bad_framing_is_refused),
        cmocka_unit_test(an_unknown_compression_is_unimplemented),
        cmocka_unit_test(gzip_is_inflated_within_the_limit),
        cmocka_unit_test(the_timeout_is_honoured),
        cmocka_unit_test(a_request_stream_is_answered_message_by_message),
        cmocka_unit_test(a_silent_request_stream_ends_after_the_idle_time),
        cmocka_unit_test(a_request_stream_cannot_run_far_ahead_of_its_answers),
        cmocka_unit_test(a_slow_watcher_gets_the_latest_and_no_queue),
        cmocka_unit_test(a_large_broadcast_goes_in_waves_and_reaches_everyone),
        cmocka_unit_test(an_error_after_messages_goes_in_the_trailers),
        cmocka_unit_test(a_shutdown_ends_streams_old_and_new),
        cmocka_unit_test(an_answer_in_the_wrong_protocol_is_an_internal_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
