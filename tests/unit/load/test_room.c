#include <math.h>

#include "load/timeline.h"
#include "unit.h"

#define SIZE(...)                                                                                  \
    ((struct work_size){(struct work_amount[]){__VA_ARGS__},                                       \
                        ARRAY_LEN(((struct work_amount[]){__VA_ARGS__}))})
#define NAMES(...)                                                                                 \
    ((struct name_list){(const char *[]){__VA_ARGS__}, ARRAY_LEN(((const char *[]){__VA_ARGS__}))})
#define CORES(amount) SIZE({"cpu", amount})

enum {
    CPU,
    MEMORY,
    GPU,
    SLOTS,
    WIDTH
};

/* A cluster, put together as the proxy does. Each node has 100 of memory and 10 slots. */
static struct {
    struct node items[32];
    double allocatable[32][WIDTH], requested[32][WIDTH];
    struct nodes nodes;
    struct nodes_total totals[NODES_RESOURCES_MAX];
    struct capacity_resource resources[SLOTS];
    struct capacity_cluster cluster;
    struct room room;
    struct arena arena;
} the;

static int reset(void **state __attribute__((unused)))
{
    static const char *const names[] = {"cpu", "memory", "nvidia_com_gpu", "pods"};
    room_close(&the.room);
    arena_free(&the.arena);
    memset(&the, 0, sizeof the);
    the.nodes = (struct nodes){names, WIDTH, the.items, 0};
    return 0;
}

static struct node *add(double cores, double requested)
{
    size_t i = the.nodes.count++;
    memcpy(the.allocatable[i], (double[]){cores, 100, 0, 10}, sizeof the.allocatable[i]);
    the.requested[i][CPU] = requested;
    the.items[i] = (struct node){
        .is_ready = true, .allocatable = the.allocatable[i], .requested = the.requested[i]};
    return &the.items[i];
}

static void reopen(void)
{
    room_close(&the.room);
    room_open(&the.room, &the.cluster);
}

static void settle(const struct waiting_pods *waiting, size_t count)
{
    nodes_settle(&the.nodes, waiting, count, the.totals);
    for (size_t r = 0; r < SLOTS; r++) {
        the.resources[r] = (struct capacity_resource){.name = the.nodes.resources[r],
                                                      .capacity = the.totals[r].capacity,
                                                      .used = the.totals[r].requested,
                                                      .queued = the.totals[r].queued,
                                                      .limit = 100};
    }
    the.cluster = (struct capacity_cluster){
        .resources = the.resources, .resource_count = SLOTS, .nodes = &the.nodes};
    reopen();
}

static struct room_fit fit(struct promise work)
{
    work.count = 1;
    struct room_ask ask = room_ask(&the.room, &work, true, &the.arena);
    return room_fit(&the.room, &ask, &the.arena);
}

static int copies(struct work_size size, size_t parts)
{
    return (int)fit((struct promise){.size = size, .parts = parts}).copies;
}

static void promise(struct promise firm)
{
    firm.count = MAX(firm.count, 1);
    firm.is_firm = true;
    room_add(&the.room, &firm);
}

TEST(totals_are_those_of_the_nodes_that_ordinary_work_can_use)
{
    add(16, 15);
    add(16, 8)->is_ready = false;
    add(16, 8)->is_cordoned = true;
    add(16, 8)->taints = NAMES("infra");
    struct node *gpus = add(16, 8);
    gpus->taints = NAMES("nvidia.com/gpu");
    gpus->allocatable[GPU] = 4;
    settle(NULL, 0);
    assert_true(the.totals[CPU].capacity == 16 && the.totals[CPU].requested == 15);
    assert_true(the.totals[GPU].capacity == 4);
    assert_null(node_why_left_out(&the.items[0], &the.arena));
    const char *reasons[] = {"not ready", "cordoned", "tainted infra", "tainted nvidia.com/gpu"};
    for (size_t i = 0; i < ARRAY_LEN(reasons); i++) {
        assert_string_equal(node_why_left_out(&the.items[i + 1], &the.arena), reasons[i]);
    }
}

TEST(a_waiting_pod_counts_only_if_some_node_could_hold_it)
{
    add(16, 10);
    add(64, 0)->taints = NAMES("infra");
    struct waiting_pods waiting[] = {
        {{.requests = {500}}, 1},
        {{.requests = {32}}, 1},
        {{.requests = {1, 0, 1}}, 1},                           /* never */
        {{.requests = {4}}, 3},                                 /* one now, and two later */
        {{.requests = {32}, .tolerations = NAMES("infra")}, 1}, /* elsewhere */
    };
    settle(waiting, ARRAY_LEN(waiting));
    assert_true(the.totals[CPU].requested == 22 && the.totals[CPU].queued == 8);
    assert_true(the.requested[0][SLOTS] == 1 && the.requested[1][CPU] == 32);
    assert_int_equal(copies(CORES(2), 1), 1);
    assert_int_equal(copies(CORES(2), 0), 1);
    assert_int_equal(copies(CORES(3), 0), 0);
}

TEST(each_part_needs_a_node_but_work_with_no_parts_does_not)
{
    for (int i = 0; i < 24; i++) {
        add(16, 12);
    }
    settle(NULL, 0);
    assert_int_equal(copies(CORES(8), 1), 0);
    assert_int_equal(copies(CORES(8), 2), 12);
    assert_int_equal(copies(CORES(9), 3), 8);
    assert_int_equal(copies(CORES(8), 0), 12);
    assert_true(fit((struct promise){.size = CORES(8)}).node_copies == 0);
}

TEST(a_nodes_resources_stay_together)
{
    add(16, 0)->requested[MEMORY] = 95;
    add(16, 15);
    add(16, 0)->requested[SLOTS] = 10;
    add(16, 12)->requested[MEMORY] = 70;
    settle(NULL, 0);
    assert_int_equal(copies(SIZE({"cpu", 8}, {"memory", 50}), 1), 0);
    struct work_size largest = room_largest(&the.room, &the.arena);
    assert_true(work_size_amount(largest, "cpu") == 4 && work_size_amount(largest, "memory") == 30);
    assert_int_equal(copies(largest, 1), 1);
}

TEST(with_no_pod_slot_nothing_fits)
{
    add(16, 0)->requested[SLOTS] = 9;
    settle(NULL, 0);
    assert_int_equal(copies(CORES(1), 0), 1);
    promise((struct promise){.size = CORES(1)});
    assert_int_equal(copies(CORES(1), 0), 0);
    assert_true(work_size_amount(room_largest(&the.room, &the.arena), "cpu") == 0);
}

TEST(work_on_tainted_nodes_has_their_room_and_takes_no_other)
{
    add(16, 14);
    struct node *gpus = add(64, 0);
    gpus->taints = NAMES("nvidia.com/gpu");
    gpus->allocatable[GPU] = 2;
    add(32, 0)->taints = NAMES("a", "b");
    settle(NULL, 0);
    struct work_size training = SIZE({"cpu", 20}, {"nvidia.com/gpu", 1});
    assert_int_equal(copies(training, 1), 2);
    promise((struct promise){.size = training, .count = 2, .parts = 1});
    assert_int_equal(copies(training, 1), 0);
    assert_int_equal(copies(CORES(1), 1), 2);

    struct promise work = {.size = CORES(16), .parts = 1, .tolerations = NAMES("a")};
    assert_true(fit(work).copies == 0);
    work.tolerations = NAMES("b", "a");
    assert_true(fit(work).copies == 2);
}

TEST(promises_spread_over_the_nodes_as_the_scheduler_spreads_pods)
{
    add(16, 0);
    add(16, 0);
    settle(NULL, 0);
    promise((struct promise){.size = CORES(4), .parts = 2});
    assert_int_equal(copies(CORES(15), 1), 0);
    assert_int_equal(copies(CORES(14), 1), 2);
    promise((struct promise){.size = CORES(20)});
    assert_int_equal(copies(CORES(5), 1), 0);
    assert_int_equal(copies(CORES(4), 1), 2);
}

TEST(a_node_that_prefers_no_pods_fills_last)
{
    add(16, 8);
    add(64, 0)->is_last_resort = true;
    settle(NULL, 0);
    promise((struct promise){.size = CORES(8), .parts = 2});
    assert_int_equal(copies(CORES(64), 1), 1);
}

TEST(a_promise_that_is_not_firm_adds_load_and_refuses_nothing)
{
    add(16, 8);
    settle(NULL, 0);
    room_add(&the.room, &(struct promise){.size = CORES(8), .count = 1});
    struct room_fit found = fit((struct promise){.size = CORES(8), .parts = 1});
    assert_true(found.copies == 1 && projection_load(&found.all, CORES(8), 1) == 1.5);
}

TEST(an_autoscaler_adds_nodes_of_the_shapes_that_it_has)
{
    add(16, 12);
    settle(NULL, 0);
    the.resources[CPU].capacity = 400;
    reopen();
    struct work_size size = SIZE({"cpu", 9}, {"memory", 60});
    assert_int_equal(copies(CORES(17), 1), 0);
    assert_true(work_size_amount(room_largest(&the.room, &the.arena), "cpu") == 16);
    for (int left = 24; left > 0; left--) {
        assert_int_equal(copies(size, 1), left);
        promise((struct promise){.size = size, .parts = 1});
    }
    assert_int_equal(copies(size, 1), 0);
    assert_int_equal(copies(CORES(7), 1), 24);
}

static struct promise booked(uint64_t serial, const char *id, const struct work_amount *cores,
                             nanos start, nanos end)
{
    return (struct promise){serial, id, {cores, 1}, 1, 1, {0}, true, start, end};
}

TEST(work_is_judged_at_its_worst_moment_and_the_cache_changes_nothing)
{
    add(100, 0)->allocatable[SLOTS] = 1000;
    settle(NULL, 0);
    const struct work_amount cores[] = {{"cpu", 1}, {"cpu", 10}, {"cpu", 30}, {"cpu", 40}};
    const struct promise all[] = {
        booked(1, "running", &cores[1], 0, 25), booked(2, "a", &cores[2], 20, 30),
        booked(3, "b", &cores[3], 30, 40),      booked(4, "c", &cores[2], 35, 50),
        booked(5, "overdue", &cores[0], 0, 5),
    };
    const struct promise *items[] = {&all[0], &all[1], &all[2], &all[3], &all[4]};
    const struct {
        const char *id;
        nanos start, end, moment;
        double copies;
    } cases[] = {
        {NULL, 0, 20, 0, 89},   {NULL, 0, 21, 20, 60}, {NULL, 25, 30, 0, 70},
        {NULL, 25, 35, 30, 60}, {NULL, 0, 99, 35, 30}, {"b", 30, 40, 35, 70},
        {NULL, 50, 99, 0, 100},
    };
    struct timeline_inputs inputs = {&the.cluster, {items, ARRAY_LEN(items)}, 10};
    struct timeline timeline = {0};
    for (size_t turn = 0; turn < 3 * ARRAY_LEN(cases); turn++) {
        size_t i = turn * (1 + turn / ARRAY_LEN(cases)) % ARRAY_LEN(cases);
        struct promise work = booked(0, cases[i].id, cores, cases[i].start, cases[i].end);
        nanos moment = -1;
        assert_true(timeline_fit(&timeline, &inputs, &work, true, &moment, &the.arena).copies ==
                    cases[i].copies);
        assert_int_equal(moment, cases[i].moment);
    }
    inputs.promises = (struct promise_list){items + 1, 3};
    assert_true(timeline_room(&timeline, &inputs)->firm.pending[CPU] == 0);
    timeline_free(&timeline);
}

TEST(a_kept_room_follows_the_clock_and_the_promises)
{
    add(100, 0)->allocatable[SLOTS] = 1000;
    settle(NULL, 0);
    const struct work_amount cores[] = {{"cpu", 1}, {"cpu", 10}, {"cpu", 30}};
    const struct promise all[] = {booked(1, "a", &cores[1], 20, 30),
                                  booked(2, "b", &cores[2], 15, 30)};
    const struct promise *items[] = {&all[0], &all[1]};
    const struct {
        size_t promises;
        nanos now, start, end;
        double copies;
    } steps[] = {
        {1, 10, 0, 11, 100}, {1, 19, 0, 20, 100}, {1, 20, 0, 21, 90},
        {1, 19, 0, 20, 100}, {1, 10, 0, 25, 90},  {2, 10, 0, 25, 60},
        {2, 10, 20, 25, 60}, {1, 10, 20, 25, 90}, {1, 10, 30, 35, 100},
    };
    struct timeline timeline = {0};
    for (size_t i = 0; i < ARRAY_LEN(steps); i++) {
        struct timeline_inputs inputs = {&the.cluster, {items, steps[i].promises}, steps[i].now};
        struct promise work = booked(0, NULL, cores, steps[i].start, steps[i].end);
        nanos moment = 0;
        assert_true(timeline_fit(&timeline, &inputs, &work, true, &moment, &the.arena).copies ==
                    steps[i].copies);
    }
    timeline_free(&timeline);
}

#define FRESH(test) cmocka_unit_test_setup_teardown(test, reset, reset)

int main(void)
{
    const struct CMUnitTest tests[] = {
        FRESH(totals_are_those_of_the_nodes_that_ordinary_work_can_use),
        FRESH(a_waiting_pod_counts_only_if_some_node_could_hold_it),
        FRESH(each_part_needs_a_node_but_work_with_no_parts_does_not),
        FRESH(a_nodes_resources_stay_together),
        FRESH(with_no_pod_slot_nothing_fits),
        FRESH(work_on_tainted_nodes_has_their_room_and_takes_no_other),
        FRESH(promises_spread_over_the_nodes_as_the_scheduler_spreads_pods),
        FRESH(a_node_that_prefers_no_pods_fills_last),
        FRESH(a_promise_that_is_not_firm_adds_load_and_refuses_nothing),
        FRESH(an_autoscaler_adds_nodes_of_the_shapes_that_it_has),
        FRESH(work_is_judged_at_its_worst_moment_and_the_cache_changes_nothing),
        FRESH(a_kept_room_follows_the_clock_and_the_promises),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
