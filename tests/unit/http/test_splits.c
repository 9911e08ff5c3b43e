/* However the bytes of a connection are split into reads, the result is the same. */
#include "base/random.h"
#include "caller.h"
#include "unit.h"

#define HOST " HTTP/1.1\r\nHost: x\r\n"
#define SEEDS 300

static const char http1_script[] =
    "POST /echo?q" HOST "X-API-Key: key\r\nContent-Length: 5\r\n\r\nhello"
    "\r\nPOST /deny" HOST "Content-Length: 3\r\n\r\nabc"
    "POST /echo" HOST "Transfer-Encoding: chunked\r\n\r\n2;a=b\r\nhe\r\n1\r\ny\r\n0\r\nT: 1\r\n\r\n"
    "PUT /echo" HOST "Expect: 100-continue\r\nUpgrade: h2c\r\nConnection: upgrade\r\n"
    "Content-Length: 1\r\n\r\n!"
    "HEAD /echo" HOST "\r\n";

/* In pieces of up to `most` bytes; whole if that is 0. */
static void feed(struct rig *rig, struct slice bytes, size_t most, struct random *random)
{
    while (bytes.len > 0) {
        rig_feed(rig, slice_take(&bytes, most == 0 ? bytes.len : 1 + random_below(random, most)));
    }
}

static void describe_http1(struct buf *out, struct slice bytes, size_t most, struct random *random)
{
    OPEN_RIG(rig);
    feed(&rig, bytes, most, random);
    buf_printf(out, "%s phase %d\n", buf_text(&rig.events), rig_status(&rig).phase);
    for (struct slice rest = buf_slice(&rig.output); rest.len > 0;) {
        struct slice line = slice_split(&rest, '\n');
        if (!slice_skip(&line, "date: ")) {
            buf_add_slice(out, line);
        }
    }
}

static void assert_http1_agrees(struct slice bytes, struct random *random)
{
    AUTO_BUF struct buf whole = {0};
    describe_http1(&whole, bytes, 0, random);
    for (size_t most = 1; most < 100; most *= 8) {
        AUTO_BUF struct buf split = {0};
        describe_http1(&split, bytes, most, random);
        assert_string_equal(buf_text(&split), buf_text(&whole));
    }
}

TEST(http1)
{
    OPEN_RIG(rig);
    rig_feed(&rig, slice_of(http1_script));
    assert_int_equal(rig.bodies, 4);
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        struct random random = {seed};
        assert_http1_agrees(slice_of(http1_script), &random);
    }
}

TEST(http1_with_any_one_byte_damaged)
{
    static const char damage[] = "\r\n \t:;0a";
    struct random random = {1};
    for (size_t at = 0; at < sizeof http1_script - 1; at++) {
        for (size_t i = 0; i < sizeof damage; i++) {
            char script[sizeof http1_script];
            memcpy(script, http1_script, sizeof script);
            script[at] = damage[i];
            assert_http1_agrees((struct slice){script, sizeof script - 1}, &random);
        }
    }
}

static void describe_http2(struct buf *out, size_t most, struct random *random)
{
    OPEN_CALLER(caller, MIB);
    caller_call(&caller, 1, "/echo", "unary");
    caller_head(&caller, 3, HEADERS(POST("/echo?q"), "x-api-key", "key"), false);
    caller_head(&caller, 5, HEADERS(GRPC("/echo")), false);
    caller_data(&caller, 5, SLICE("\0\0\0"), false);
    caller_frame(&caller, NGHTTP2_DATA, NGHTTP2_FLAG_PADDED | NGHTTP2_FLAG_END_STREAM, 3,
                 SLICE("\3padded\0\0\0"));
    caller_data(&caller, 5, SLICE("\0\4span"), true);
    caller_head(&caller, 7, HEADERS(GRPC("/deny")), true);
    caller_call(&caller, 9, "/chat", "one");
    feed(&caller.rig, buf_slice(&caller.unsent), most, random);
    caller.unsent.len = 0;
    buf_add_slice(out, buf_slice(&caller.rig.events));
    /* Streams may interleave differently, but each says the same. */
    struct slice heard = slice_of(caller_hear(&caller));
    for (int stream = '1'; stream <= '9'; stream++) {
        for (struct slice rest = heard; rest.len > 0;) {
            struct slice line = slice_split(&rest, '\n');
            buf_add(out, line.data, line.data[0] == stream ? line.len : 0);
        }
    }
}

TEST(http2_and_grpc)
{
    AUTO_BUF struct buf whole = {0};
    describe_http2(&whole, 0, NULL);
    assert_contains(buf_text(&whole), "3 data padded end");
    assert_contains(buf_text(&whole), "5 data ____<4>span");
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        struct random random = {seed};
        AUTO_BUF struct buf split = {0};
        describe_http2(&split, 1 + seed % 80, &random);
        assert_string_equal(buf_text(&split), buf_text(&whole));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(http1),
        cmocka_unit_test(http1_with_any_one_byte_damaged),
        cmocka_unit_test(http2_and_grpc),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
