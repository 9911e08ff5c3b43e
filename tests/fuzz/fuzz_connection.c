/*
 * A whole connection: HTTP/1.1, HTTP/2 or gRPC. The input is what the caller sends, except that
 * 0xfe and the byte after it stand for something that happens at that point. The rig checks the
 * promises made to a handler; this checks that, left alone, every connection ends.
 */
#include "../unit/http/rig.h"
#include "fuzz.h"

#define ESCAPE '\xfe'

enum event {
    EVENT_NEXT_READ,
    EVENT_LITERAL_ESCAPE,
    EVENT_TOGGLE_READING,
    EVENT_SHORT_WAIT,
    EVENT_LONG_WAIT,
    EVENT_ANSWER,
    EVENT_PUBLISH,
    EVENT_SHUTDOWN,
    EVENT_FREE_MEMORY,
    EVENT_COUNT,
};

static void answer_one(struct rig *rig)
{
    if (rig->held_count > 0) {
        http_fail(rig->held[0], &(struct http_failure){
                                    .status = 502, .code = GRPC_UNAVAILABLE, .detail = "late"});
    }
}

static void apply(struct rig *rig, enum event event, bool *is_reading)
{
    switch (event) {
    case EVENT_LITERAL_ESCAPE:
        rig_give(rig, (struct slice){&(char){ESCAPE}, 1});
        break;
    case EVENT_TOGGLE_READING:
        *is_reading = !*is_reading;
        break;
    case EVENT_SHORT_WAIT:
    case EVENT_LONG_WAIT:
        rig_wait(rig, event == EVENT_SHORT_WAIT ? SECOND : MINUTE, *is_reading);
        break;
    case EVENT_ANSWER:
        answer_one(rig);
        break;
    case EVENT_PUBLISH:
        rig_publish(rig, "news");
        break;
    case EVENT_SHUTDOWN:
        http_connection_shutdown(rig->connection, rig->now);
        break;
    case EVENT_FREE_MEMORY:
        http_connection_free_memory(rig->connection);
        break;
    default:
        break;
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    OPEN_RIG(rig);
    bool is_reading = true;
    struct slice rest = {(const char *)data, size};
    while (rest.len > 0 && rig_status(&rig).phase == HTTP_PHASE_OPEN) {
        rig_give(&rig, slice_split(&rest, ESCAPE));
        if (rest.len > 0) {
            apply(&rig, (uint8_t)slice_take(&rest, 1).data[0] % EVENT_COUNT, &is_reading);
        }
        rig_wait(&rig, 0, is_reading);
        rig.output.len = 0;
    }

    for (size_t turns = 0; rig_status(&rig).phase == HTTP_PHASE_OPEN; turns++) {
        fuzz_require(turns < size + 2);
        answer_one(&rig);
        rig_wait(&rig, HOUR, is_reading);
        rig.output.len = 0;
    }
    return 0;
}
