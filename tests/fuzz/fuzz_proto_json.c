/* JSON read as each of several messages. What is accepted is valid protobuf, and survives a trip
 * through the wire format and JSON. */
#include "fuzz.h"

#include "ranking/proto_json.h"
#include "ranking/unpack.h"
#include "ranking/wire.h"
#include "scoring/v1/disruption.pb-c.h"
#include "scoring/v1/fleet.pb-c.h"

static void check(const ProtobufCMessageDescriptor *type, struct slice body)
{
    AUTO_ARENA struct arena arena = {0};
    struct error error;
    const ProtobufCMessage *message = proto_json_parse(type, body, &arena, &error);
    if (message == NULL) {
        return;
    }
    AUTO_BUF struct buf packed = {0};
    wire_add_packed(&packed, message);
    message = unpack_message(type, buf_slice(&packed), SIZE_MAX, &arena, &error);
    fuzz_require(message != NULL);

    AUTO_BUF struct buf first = {0};
    AUTO_BUF struct buf second = {0};
    proto_json_write(&first, message);
    message = proto_json_parse(type, buf_slice(&first), &arena, &error);
    if (message == NULL) {
        /* The defaults that were written out can take it past the limit on values. */
        fuzz_require(first.len > PROTO_JSON_VALUES_MAX);
        return;
    }
    proto_json_write(&second, message);
    fuzz_require(slice_equal(buf_slice(&first), buf_slice(&second)));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const ProtobufCMessageDescriptor *const types[] = {
        &scoring__v1__place_request__descriptor,
        &scoring__v1__drain_request__descriptor,
        &scoring__v1__list_clusters_response__descriptor,
        &scoring__v1__batch_evaluate_response__descriptor,
        &scoring__v1__filter_victims_request__descriptor,
    };
    for (size_t i = 0; i < ARRAY_LEN(types); i++) {
        check(types[i], (struct slice){(const char *)data, size});
    }
    return 0;
}
