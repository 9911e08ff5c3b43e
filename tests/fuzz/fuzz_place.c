/* A PlaceRequest, as JSON and as protobuf. A cluster that is offered has room for the work. */
#include "fuzz.h"

#include "fleet/place_request.h"
#include "ranking/proto_json.h"
#include "ranking/unpack.h"

static struct promise_list nothing_promised(void *context, const char *cluster)
{
    (void)context, (void)cluster;
    return (struct promise_list){0};
}

static void check(const Scoring__V1__PlaceRequest *message, struct arena *arena)
{
    static struct capacity_resource resources[] = {
        {.name = "cpu", .capacity = 100, .used = 20, .limit = 72.5},
        {.name = "memory", .capacity = 1e12, .used = 0, .limit = 80}};
    static struct capacity_label label = {"gpu", "true"};
    static const struct capacity_cluster figures = {.name = "east",
                                                    .resources = resources,
                                                    .resource_count = 2,
                                                    .labels = &label,
                                                    .label_count = 1};
    static struct fleet_cluster rows[] = {
        {.name = "east", .eligibility = FLEET_ELIGIBLE, .figures = &figures},
        {.name = "west", .eligibility = FLEET_ELIGIBLE},
    };
    struct placement_request request;
    struct error error;
    if (message == NULL || !place_request_parse(message, arena, &request, &error)) {
        return;
    }
    fuzz_require(request.hold >= 0 && request.hold <= PLACE_HOLD_MAX);
    struct fleet_table table = {.clusters = rows, .count = ARRAY_LEN(rows)};
    struct placement_cache cache = {0};
    struct placement_inputs inputs = {&table, clock_wall(), nothing_promised, .cache = &cache};
    struct placement placement = placement_decide(&inputs, &request, arena);
    placement_cache_clear(&cache);
    fuzz_require(placement.count == (request.candidates.count > 0 ? request.candidates.count : 2));
    fuzz_require(placement.fitting == 0 ||
                 (placement.fitting == 1 && work_size_amount(request.size, "cpu") < 52.5001 &&
                  work_size_amount(request.size, "memory") < 8.0001e11));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const ProtobufCMessageDescriptor *type = &scoring__v1__place_request__descriptor;
    struct slice body = {(const char *)data, size};
    AUTO_ARENA struct arena arena = {0};
    struct error error;
    check(proto_json_parse(type, body, &arena, &error), &arena);
    check(unpack_message(type, body, MIB, &arena, &error), &arena);
    return 0;
}
