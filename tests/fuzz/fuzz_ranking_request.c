/* A caller's request, read as JSON and as protobuf. A set that is accepted has one key in both. */
#include "fuzz.h"

#include "api/descriptors.h"
#include "ranking/ranking_json.h"
#include "ranking/ranking_proto.h"

static void check_key(struct slice key)
{
    fuzz_require(candidate_set_is_key(key));
    struct error error;
    AUTO_BUF struct buf body = {0};
    AUTO_BUF struct buf again = {0};
    ranking_proto_write_candidates(&body, key);
    fuzz_require(ranking_proto_read_request(buf_slice(&body), &again, &(nanos){0}, &error));
    fuzz_require(slice_equal(key, buf_slice(&again)));

    bool is_extended = true;
    body.len = again.len = 0;
    buf_add_text(&body, "{\"candidates\":");
    ranking_json_write_candidates(&body, key);
    buf_add_char(&body, '}');
    fuzz_require(ranking_json_read_request(buf_slice(&body), &again, &is_extended, &error));
    fuzz_require(!is_extended && slice_equal(key, buf_slice(&again)));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct slice body = {(const char *)data, size};
    struct error error;
    bool is_extended = false;
    AUTO_BUF struct buf key = {0};
    if (ranking_json_read_request(body, &key, &is_extended, &error)) {
        check_key(buf_slice(&key));
    }
    key.len = 0;
    if (ranking_proto_read_request(body, &key, &(nanos){0}, &error)) {
        check_key(buf_slice(&key));
    }
    if (candidate_set_is_key(body)) {
        check_key(body);
    }
    /* And as a symbol that reflection is asked for. */
    struct slice file = descriptors_by_symbol(body);
    fuzz_require(file.len == 0 || descriptors_with_imports(file).count < DESCRIPTOR_FILES_MAX);
    return 0;
}
