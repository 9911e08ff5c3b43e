/* A sync against a store in memory, whose operations end when the test says so. */
#include "unit.h"

#include "base/mem.h"
#include "io/loop.h"
#include "state/sync.h"

#define KIND_DRAIN "drain"

static const struct sync_rules rules = {.name = "test",
                                        .limits = {.retention = HOUR, .bytes = 64 * KIB},
                                        .write_interval = HOUR,
                                        .burst = 2 * HOUR,
                                        .bytes_per_second = MIB};

static struct rig {
    uv_loop_t loop;
    struct store store;
    struct sync *sync;
    char operation;    /* under way: 'r', 'w' or none */
    struct buf stored; /* what a read finds */
    struct buf sent;   /* by the last write */
    size_t news;
} rig;

struct drain_command {
    struct transaction transaction;
    const char *cluster; /* NULL changes nothing */
    bool is_done, saw_west;
    struct error failure;
};

static void start_read(struct store *store)
{
    (void)store;
    assert_int_equal(rig.operation, 0);
    rig.operation = 'r';
}

static void start_write(struct store *store, struct slice bytes)
{
    (void)store;
    rig.operation = 'w';
    rig.sent.len = 0;
    buf_add_slice(&rig.sent, bytes);
}

static void free_store(struct store *store)
{
    (void)store;
}

static void on_record(void *context, const struct record *record)
{
    (void)context, (void)record;
    rig.news++;
}

static void set_stored(const char *text)
{
    rig.stored.len = 0;
    buf_add_text(&rig.stored, text);
}

static void finish(char operation, enum store_outcome outcome)
{
    while (rig.operation == 0) {
        uv_run(&rig.loop, UV_RUN_NOWAIT);
    }
    assert_int_equal(rig.operation, operation);
    rig.operation = 0;
    if (operation == 'w' && outcome == STORE_DONE) {
        set_stored(buf_text(&rig.sent));
    }
    struct store_result result = {outcome, "it is away", buf_slice(&rig.stored)};
    rig.store.listener.on_done(rig.store.listener.context, &result);
}

static void read_and_write(void)
{
    finish('r', STORE_DONE);
    finish('w', STORE_DONE);
}

static void await_write(void)
{
    while (rig.operation == 0) {
        uv_run(&rig.loop, UV_RUN_NOWAIT);
    }
    assert_int_equal(rig.operation, 'w');
}

static void change_store(const char *text)
{
    set_stored(text);
    rig.store.listener.on_change(rig.store.listener.context);
}

static void apply(struct transaction *transaction, struct records *draft, nanos now)
{
    struct drain_command *command = CONTAINER_OF(transaction, struct drain_command, transaction);
    command->saw_west = records_get(draft, KIND_DRAIN, "west") != NULL;
    if (command->cluster != NULL) {
        struct record_head head = {KIND_DRAIN, command->cluster, .written = now, .priority = 1};
        records_merge(draft, record_new(head, cJSON_CreateObject()));
    }
}

static void done(struct transaction *transaction, const char *failure)
{
    struct drain_command *command = CONTAINER_OF(transaction, struct drain_command, transaction);
    assert_false(command->is_done);
    command->is_done = true;
    error_set(&command->failure, "%s", failure != NULL ? failure : "");
}

static void commit(struct drain_command *command, const char *cluster)
{
    *command = (struct drain_command){.transaction = {apply, done}, .cluster = cluster};
    sync_commit(rig.sync, &command->transaction);
}

static void put(const char *key)
{
    struct record_head head = {.kind = KIND_DRAIN, .key = key, .written = clock_wall()};
    sync_put(rig.sync, record_new(head, cJSON_CreateObject()));
}

static bool has(const char *cluster)
{
    return records_get(sync_records(rig.sync), KIND_DRAIN, cluster) != NULL;
}

#define HEADER(version, count)                                                                     \
    "{\"format\":\"scoring-proxy-state\",\"version\":" #version ",\"records\":" #count "}\n"
#define WEST                                                                                       \
    "{\"kind\":\"drain\",\"key\":\"west\",\"written\":\"2020-01-01T00:00:00Z\",\"value\":{}}\n"

static int set_up(void **state)
{
    struct sync_rules chosen = rules;
    if (*state != NULL) {
        chosen.is_exact = true;
        chosen.write_interval = 0;
    }
    rig = (struct rig){.store = {.name = (char *)"the store",
                                 .read = start_read,
                                 .write = start_write,
                                 .free = free_store}};
    struct error error;
    require(loop_open(&rig.loop, &error));
    rig.sync = sync_new(&rig.loop, &chosen, &rig.store);
    sync_listen(rig.sync, &(struct sync_listener){.on_record = on_record});
    finish('r', STORE_DONE);
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    sync_free(rig.sync);
    loop_close(&rig.loop);
    buf_free(&rig.stored);
    buf_free(&rig.sent);
    return 0;
}

TEST(a_change_counts_only_once_it_is_stored)
{
    struct drain_command first;
    struct drain_command second;
    commit(&first, "east");
    await_write();
    commit(&second, "north");
    assert_false(first.is_done || has("east"));
    finish('w', STORE_DONE);
    assert_true(first.is_done && has("east"));
    assert_string_equal(first.failure.message, "");
    assert_false(second.is_done || has("north"));
    finish('w', STORE_DONE);
    assert_true(second.is_done && has("north"));
}

TEST(after_a_conflict_both_changes_are_stored)
{
    struct drain_command command;
    commit(&command, "east");
    await_write();
    set_stored(HEADER(1, 1) WEST);
    finish('w', STORE_CONFLICT);
    assert_false(command.is_done);
    read_and_write();
    assert_true(command.is_done && has("west"));
    assert_contains(buf_text(&rig.stored), WEST);
    assert_contains(buf_text(&rig.stored), "east");
}

TEST(a_failed_change_counts_only_if_it_landed_after_all)
{
    struct drain_command command;
    commit(&command, "east");
    finish('w', STORE_FAILED);
    assert_string_equal(command.failure.message, "the store: it is away");
    AUTO_FREE char *late = mem_text(buf_text(&rig.sent));
    read_and_write();
    assert_false(has("east"));
    assert_string_equal(buf_text(&rig.stored), HEADER(1, 0));

    change_store(late);
    finish('r', STORE_DONE);
    assert_true(has("east"));
}

static void assert_up(const char *value)
{
    AUTO_BUF struct buf metrics = {0};
    sync_write_metrics(&metrics, &rig.sync, 1);
    AUTO_FREE char *line = mem_format("state_up{document=\"test\"} %s\n", value);
    assert_contains(buf_text(&metrics), line);
}

TEST(a_store_that_refused_a_write_is_down_until_it_takes_one)
{
    struct drain_command command;
    commit(&command, "east");
    finish('w', STORE_FAILED);
    finish('r', STORE_DONE);
    assert_up("0");
    finish('w', STORE_DONE);
    assert_up("1");
}

TEST(a_deletion_past_its_retention_still_ends_the_drain_that_we_hold)
{
    change_store(HEADER(1, 1) WEST);
    finish('r', STORE_DONE);
    change_store(HEADER(1, 1) "{\"kind\":\"drain\",\"key\":\"west\","
                              "\"written\":\"2020-01-02T00:00:00Z\"}\n");
    finish('r', STORE_DONE);
    put("north");
    finish('w', STORE_DONE);
    assert_false(has("west"));
}

TEST(a_deleted_store_is_written_again_and_a_complete_one_is_not)
{
    change_store(HEADER(1, 1) WEST);
    finish('r', STORE_DONE);
    assert_int_equal(rig.operation, 0);
    change_store("");
    read_and_write();
    assert_string_equal(buf_text(&rig.stored), HEADER(1, 1) WEST);
    assert_int_equal(rig.news, 1);
}

TEST(an_unreadable_document_is_never_written_over)
{
    static const char *const cases[][2] = {{HEADER(2, 0), "a later release"},
                                           {HEADER(1, 2) WEST, "but it has 1"}};
    put("north");
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        struct drain_command command;
        change_store(cases[i][0]);
        commit(&command, "east");
        finish('r', STORE_DONE);
        assert_contains(command.failure.message, cases[i][1]);
        assert_int_equal(rig.operation, 0);
    }
    change_store("");
    read_and_write();
    assert_contains(buf_text(&rig.stored), "north");
}

TEST(writes_wait_once_the_burst_is_spent_but_for_a_flush)
{
    for (const char *key = "abc"; *key != '\0'; key++) {
        put(key);
        finish('w', STORE_DONE);
    }
    put("late");
    change_store(buf_text(&rig.sent));
    finish('r', STORE_DONE);
    assert_int_equal(rig.operation, 0);

    sync_flush(rig.sync);
    finish('r', STORE_DONE);
    assert_true(sync_is_flushing(rig.sync));
    finish('w', STORE_DONE);
    assert_false(sync_is_flushing(rig.sync));
    assert_contains(buf_text(&rig.stored), "late");
}

TEST(a_flush_does_not_wait_for_the_write_that_was_under_way)
{
    for (const char *key = "ab"; *key != '\0'; key++) {
        put(key);
        finish('w', STORE_DONE);
    }
    put("c");
    await_write();
    put("late");
    sync_flush(rig.sync);
    finish('w', STORE_DONE);
    finish('r', STORE_DONE);
    assert_int_equal(rig.operation, 'w');
    finish('w', STORE_DONE);
    assert_false(sync_is_flushing(rig.sync));
    assert_contains(buf_text(&rig.stored), "late");
}

TEST(memory_is_bounded_while_the_store_stalls)
{
    for (int i = 0; i < 10000; i++) {
        AUTO_FREE char *key = mem_format("c%d", i);
        put(key);
        assert_true(sync_records(rig.sync)->bytes <= 2 * rules.limits.bytes);
    }
}

TEST(stopping_fails_the_changes_under_way_and_later_ones)
{
    struct drain_command before;
    struct drain_command after;
    commit(&before, "east");
    sync_stop(rig.sync);
    commit(&after, "west");
    assert_contains(before.failure.message, "shutting down");
    assert_contains(after.failure.message, "shutting down");
    assert_false(has("east") || has("west"));
}

TEST(a_decision_that_changes_nothing_waits_for_a_read_that_began_after_it)
{
    struct drain_command first;
    struct drain_command second;
    set_stored(HEADER(1, 1) WEST); /* and the watch has not said so yet */
    commit(&first, NULL);
    while (rig.operation == 0) {
        uv_run(&rig.loop, UV_RUN_NOWAIT);
    }
    commit(&second, NULL);
    finish('r', STORE_DONE);
    assert_true(first.is_done && first.saw_west);
    assert_false(second.is_done);
    finish('r', STORE_DONE);
    assert_true(second.is_done);
    assert_int_equal(rig.sent.len, 0);
}

#define EXACT(lineage, serial, count)                                                              \
    "{\"format\":\"scoring-proxy-state\",\"version\":1,\"records\":" #count                        \
    ",\"lineage\":" #lineage ",\"serial\":" #serial "}\n"

TEST(an_exact_document_is_replaced_by_its_descendant)
{
    change_store(EXACT(7, 1, 1) WEST);
    finish('r', STORE_DONE);
    change_store(EXACT(7, 5, 0));
    finish('r', STORE_DONE);
    assert_false(has("west"));
    assert_int_equal(rig.operation, 0);
}

TEST(an_exact_document_that_was_restored_deleted_or_begun_again_is_repaired)
{
    static const char *const losses[] = {EXACT(7, 4, 0), "", EXACT(8, 9, 0)};
    change_store(EXACT(7, 5, 1) WEST);
    finish('r', STORE_DONE);
    for (size_t i = 0; i < ARRAY_LEN(losses); i++) {
        change_store(losses[i]);
        read_and_write();
        assert_contains(buf_text(&rig.stored), WEST);
        assert_null(strstr(buf_text(&rig.stored), "\"lineage\":7,"));
    }
}

TEST(a_full_exact_document_refuses_the_change_and_drops_nothing)
{
    size_t stored = 0;
    for (struct drain_command command = {0}; command.failure.message[0] == '\0';) {
        AUTO_FREE char *key = mem_format("%04000zu", stored);
        commit(&command, key);
        while (!command.is_done) {
            uv_run(&rig.loop, UV_RUN_NOWAIT);
            if (rig.operation == 'w') {
                finish('w', STORE_DONE);
                stored++;
            }
        }
        assert_int_equal(sync_records(rig.sync)->count, stored);
    }
    assert_in_range(stored, 10, 16);
}

TEST(a_change_that_does_not_fit_fails_alone)
{
    AUTO_FREE char *huge = mem_format("%070000d", 0);
    const char *clusters[] = {"a", NULL, huge, "b", "c"};
    struct drain_command commands[ARRAY_LEN(clusters)];
    for (size_t i = 0; i < ARRAY_LEN(clusters); i++) {
        commit(&commands[i], clusters[i]);
    }
    while (!commands[4].is_done) {
        uv_run(&rig.loop, UV_RUN_NOWAIT);
        if (rig.operation != 0) {
            finish(rig.operation, STORE_DONE);
        }
    }
    for (size_t i = 0; i < ARRAY_LEN(clusters); i++) {
        assert_string_equal(commands[i].failure.message, clusters[i] == huge ? sync_is_full : "");
    }
    assert_true(has("a") && has("b") && has("c") && !has(huge));
}

TEST(a_backup_brings_back_nothing_that_was_pruned_and_loses_nothing_newer)
{
    change_store(EXACT(7, 5, 0));
    finish('r', STORE_DONE);
    change_store(EXACT(7, 1, 1) WEST);
    finish('r', STORE_DONE);
    AUTO_FREE char *added =
        mem_format(EXACT(7, 6, 2) WEST
                   "{\"kind\":\"drain\",\"key\":\"new\",\"written\":\"%s\",\"value\":{}}\n",
                   clock_format(clock_wall(), 3).text);
    set_stored(added);
    finish('w', STORE_CONFLICT);
    read_and_write();
    assert_true(has("new") && !has("west"));
    assert_null(strstr(buf_text(&rig.stored), "west"));
}

TEST(a_store_that_is_never_left_idle_is_seen_to_work_again)
{
    struct drain_command first;
    struct drain_command second;
    change_store("");
    finish('r', STORE_FAILED);
    commit(&first, NULL);
    while (rig.operation == 0) {
        uv_run(&rig.loop, UV_RUN_NOWAIT);
    }
    commit(&second, NULL);
    finish('r', STORE_DONE);
    assert_up("1");
    finish('r', STORE_DONE);
}

#define WITH_EXACT(test) cmocka_unit_test_prestate_setup_teardown(test, set_up, tear_down, &rig)
#define WITH_RIG(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        WITH_RIG(a_change_counts_only_once_it_is_stored),
        WITH_RIG(after_a_conflict_both_changes_are_stored),
        WITH_RIG(a_failed_change_counts_only_if_it_landed_after_all),
        WITH_RIG(a_store_that_refused_a_write_is_down_until_it_takes_one),
        WITH_RIG(a_deletion_past_its_retention_still_ends_the_drain_that_we_hold),
        WITH_RIG(a_deleted_store_is_written_again_and_a_complete_one_is_not),
        WITH_RIG(an_unreadable_document_is_never_written_over),
        WITH_RIG(writes_wait_once_the_burst_is_spent_but_for_a_flush),
        WITH_RIG(a_flush_does_not_wait_for_the_write_that_was_under_way),
        WITH_RIG(memory_is_bounded_while_the_store_stalls),
        WITH_RIG(stopping_fails_the_changes_under_way_and_later_ones),
        WITH_RIG(a_decision_that_changes_nothing_waits_for_a_read_that_began_after_it),
        WITH_EXACT(an_exact_document_is_replaced_by_its_descendant),
        WITH_EXACT(an_exact_document_that_was_restored_deleted_or_begun_again_is_repaired),
        WITH_EXACT(a_full_exact_document_refuses_the_change_and_drops_nothing),
        WITH_EXACT(a_change_that_does_not_fit_fails_alone),
        WITH_EXACT(a_backup_brings_back_nothing_that_was_pruned_and_loses_nothing_newer),
        WITH_RIG(a_store_that_is_never_left_idle_is_seen_to_work_again),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
