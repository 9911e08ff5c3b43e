/* The JSON form of protobuf messages. */
#include "unit.h"

#include "ranking/proto_json.h"
#include "scoring/v1/fleet.pb-c.h"

#define PLACE (&scoring__v1__place_request__descriptor)
#define FLEET (&scoring__v1__list_clusters_response__descriptor)
#define CACHE (&scoring__v1__cache_info__descriptor)

/* `expected` is the message as it is written back, or the error. */
static void check(const ProtobufCMessageDescriptor *type, const char *json, const char *expected)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_BUF struct buf out = {0};
    struct error error;
    const ProtobufCMessage *message = proto_json_parse(type, slice_of(json), &arena, &error);
    if (message != NULL) {
        proto_json_write(&out, message);
    }
    assert_string_equal(message != NULL ? buf_text(&out) : error.message, expected);
}

TEST(defaults_are_written_but_absent_fields_are_not)
{
    const char *empty = "{\"candidates\":[],\"request_id\":\"\",\"hold\":\"\",\"dry_run\":false}";
    check(PLACE, "", empty);
    check(PLACE, "{\"resources\":null,\"candidates\":null,\"dryRun\":null}", empty);
    check(&scoring__v1__cluster_resource__descriptor, "{\"used\":0}",
          "{\"used\":0,\"reserved\":0,\"limit\":0,\"committed\":0}");
}

TEST(names_may_be_camel_case_and_quantities_numbers)
{
    check(PLACE,
          "{\"resources\":{\"cpu\":0.5,\"memory\":68719476736,\"vms\":\"5\"},\"requestId\":\"r\","
          "\"requireLabels\":{\"fooBar\":\"x\"},\"dryRun\":true}",
          "{\"resources\":{\"cpu\":\"0.5\",\"memory\":\"68719476736\",\"vms\":\"5\"},"
          "\"candidates\":[],\"require_labels\":{\"fooBar\":\"x\"},\"request_id\":\"r\","
          "\"hold\":\"\",\"dry_run\":true}");
}

TEST(enums_come_by_name_or_number_and_numbers_as_strings)
{
    const char *hit = "{\"state\":\"HIT\",\"age_seconds\":100}";
    check(CACHE, "{\"state\":2,\"ageSeconds\":\"100\"}", hit);
    check(CACHE, "{\"state\":\"CACHE_STATE_HIT\",\"age_seconds\":1e2}", hit);
    check(CACHE, "{\"state\":\"hit\",\"age_seconds\":100.0}", hit);
    check(CACHE, "{\"state\":77}", "{\"state\":77,\"age_seconds\":0}");
    check(CACHE, "{\"state\":\"warm\"}", "state must be a value of CacheState");
    check(CACHE, "{\"age_seconds\":-1}", "age_seconds must be a whole number from 0 to 4294967295");
    check(CACHE, "{\"ageSeconds\":1.5}", "ageSeconds must be a whole number from 0 to 4294967295");
}

TEST(times_are_written_in_utc)
{
    check(CACHE, "{\"fetched_at\":\"2026-04-26T16:30:00+02:00\"}",
          "{\"state\":\"UNSPECIFIED\",\"fetched_at\":\"2026-04-26T14:30:00Z\",\"age_seconds\":0}");
    check(CACHE, "{\"fetched_at\":\"1969-12-31T23:59:59.2509Z\"}",
          "{\"state\":\"UNSPECIFIED\",\"fetched_at\":\"1969-12-31T23:59:59.250Z\","
          "\"age_seconds\":0}");
    check(CACHE, "{\"fetched_at\":5}", "fetched_at must be a time such as 2026-04-26T14:30:00Z");
}

TEST(an_error_gives_the_path_of_the_field)
{
    check(PLACE, "[]", "the body must be an object");
    check(PLACE, "{\"dryrun\":true}", "dryrun is not a known field; did you mean dry_run?");
    check(PLACE, "{\"dry_run\":true,\"dryRun\":false}", "dry_run is given twice");
    check(PLACE, "{\"dry_run\":\"yes\"}", "dry_run must be true or false");
    check(PLACE, "{\"hold\":600}", "hold must be a string");
    check(PLACE, "{\"resources\":[]}", "resources must be an object");
    check(PLACE, "{\"require_labels\":{\"gpu\":true}}", "require_labels.gpu must be a string");
    check(PLACE, "{\"candidates\":[{},\"east\"]}", "candidates[1] must be an object");
    check(FLEET, "{\"clusters\":[{\"resources\":{\"cpu\":{\"used\":\"NaN\"}}}]}",
          "clusters[0].resources.cpu.used must be a number");
    check(&scoring__v1__batch_result__descriptor, "{\"error\":{},\"response\":{}}",
          "response cannot be set beside the other field of its oneof");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(defaults_are_written_but_absent_fields_are_not),
        cmocka_unit_test(names_may_be_camel_case_and_quantities_numbers),
        cmocka_unit_test(enums_come_by_name_or_number_and_numbers_as_strings),
        cmocka_unit_test(times_are_written_in_utc),
        cmocka_unit_test(an_error_gives_the_path_of_the_field),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
