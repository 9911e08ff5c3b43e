#include "unit.h"

#include "base/random.h"
#include "ranking/unpack.h"
#include "ranking/wire.h"
#include "scoring/v1/scoring.pb-c.h"

TEST(fields_of_any_length_read_back)
{
    static const size_t lengths[] = {0, 1, 127, 128, 16383, 16384, 3000000};
    for (size_t i = 0; i < ARRAY_LEN(lengths); i++) {
        AUTO_BUF struct buf contents = {0};
        while (contents.len < lengths[i]) {
            buf_add_char(&contents, (char)(contents.len % 251));
        }
        AUTO_BUF struct buf nested = {0};
        size_t opened = wire_open(&nested, 300);
        buf_add_slice(&nested, buf_slice(&contents));
        wire_close(&nested, opened);
        AUTO_BUF struct buf direct = {0};
        wire_add_bytes(&direct, 300, buf_slice(&contents));

        assert_true(slice_equal(buf_slice(&nested), buf_slice(&direct)));
        assert_true(slice_equal(wire_find(buf_slice(&nested), 300), buf_slice(&contents)));
    }
}

TEST(numbers_read_back)
{
    struct random random = {1};
    for (unsigned shift = 0; shift < 64; shift++) {
        uint64_t value = (random_next(&random) | 1ULL << 63) >> shift;
        AUTO_BUF struct buf out = {0};
        Google__Protobuf__Timestamp message = GOOGLE__PROTOBUF__TIMESTAMP__INIT;
        message.seconds = (int64_t)value;
        wire_add_packed(&out, &message.base);
        struct slice rest = buf_slice(&out);
        struct wire_field field;
        require(wire_next(&rest, &field));
        assert_int_equal(field.number, wire_number(message.base.descriptor, "seconds"));
        assert_int_equal(field.value, value);
        assert_int_equal(rest.len, 0);
    }
}

TEST(a_malformed_field_is_left_unread)
{
    const struct slice cases[] = {
        SLICE("\x00\x00"),     /* field 0 */
        SLICE("\x08\x80"),     /* a varint with no end */
        SLICE("\x0a\x05xyz"),  /* a length past the end */
        SLICE("\x0b"),         /* a group */
        SLICE("\x09\x01\x02"), /* a short double */
        SLICE("\x0a\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01"),
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        struct slice rest = cases[i];
        struct wire_field field;
        assert_false(wire_next(&rest, &field));
        assert_int_equal(rest.len, cases[i].len);
    }
}

static const char *refusal(const ProtobufCMessageDescriptor *type, struct slice bytes)
{
    static struct error error;
    AUTO_ARENA struct arena arena = {0};
    require(unpack_message(type, bytes, 64 * KIB, &arena, &error) == NULL);
    assert_true(arena.size < 192 * KIB);
    return error.message;
}

TEST(unpack_refuses_what_protobuf_c_lets_through)
{
    const ProtobufCMessageDescriptor *request = &scoring__v1__evaluate_request__descriptor;
    assert_contains(refusal(request, SLICE("\x0a\x05\x0a\x03x\0y")), "name holds a NUL");
    assert_contains(refusal(request, SLICE("\x0a\x04\x12\x02x\xff")), "handle_name holds");
    assert_contains(refusal(request, SLICE("\x0a\x09")), "not a valid EvaluateRequest");
    /* Inside a oneof. */
    assert_contains(refusal(&scoring__v1__batch_result__descriptor, SLICE("\x12\x03\x12\x01\0")),
                    "message holds");
}

TEST(unpack_stops_at_its_memory_limit)
{
    AUTO_BUF struct buf empty_candidates = {0};
    for (size_t i = 0; i < 100000; i++) {
        wire_add_bytes(&empty_candidates, 1, (struct slice){0});
    }
    assert_contains(
        refusal(&scoring__v1__evaluate_request__descriptor, buf_slice(&empty_candidates)),
        "too many fields");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(fields_of_any_length_read_back),
        cmocka_unit_test(numbers_read_back),
        cmocka_unit_test(a_malformed_field_is_left_unread),
        cmocka_unit_test(unpack_refuses_what_protobuf_c_lets_through),
        cmocka_unit_test(unpack_stops_at_its_memory_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
