#include "base/buf.h"
#include "engine/write_queue.h"
#include "unit.h"

struct write {
    struct queued queued;
    char key[2];
};

/* Adds a write for each letter of `keys`. */
static void add(struct write_queue *queue, struct write *room, enum write_class class,
                const char *keys)
{
    for (; *keys != '\0'; keys++) {
        struct write *write = &room[(unsigned char)*keys];
        *write = (struct write){.key = {*keys}};
        write_queue_add(queue, &write->queued, class);
    }
}

static void assert_order(struct write_queue *queue, size_t failing_in_flight, const char *expected)
{
    AUTO_BUF struct buf order = {0};
    struct write *write = NULL;
    while ((write = write_queue_next(queue, failing_in_flight)) != NULL) {
        buf_add_text(&order, write->key);
        write_queue_take(queue, &write->queued);
    }
    assert_string_equal(buf_text(&order), expected);
}

TEST(withdrawals_go_first_then_handles_with_no_score)
{
    struct write room[128];
    struct write_queue queue = {0};
    add(&queue, room, WRITE_STATUS_ONLY, "g");
    add(&queue, room, WRITE_RESCORE, "ef");
    add(&queue, room, WRITE_FIRST_SCORE, "cd");
    add(&queue, room, WRITE_WITHDRAWAL, "b");
    add(&queue, room, WRITE_SECOND_PATCH, "a");
    assert_order(&queue, 0, "abcdefg");
}

TEST(failing_writes_get_one_turn_in_five_but_none_ahead_of_a_withdrawal)
{
    struct write room[128];
    struct write_queue queue = {0};
    add(&queue, room, WRITE_FAILING, "WXYZ");
    add(&queue, room, WRITE_FAILING_WITHDRAWAL, "V");
    add(&queue, room, WRITE_RESCORE, "abcdefghi");
    add(&queue, room, WRITE_WITHDRAWAL, "123456");
    assert_order(&queue, 0, "123456VabcdWefghXiYZ");
}

TEST(failing_writes_wait_while_they_have_their_share_of_the_calls)
{
    struct write room[128];
    struct write_queue queue = {0};
    add(&queue, room, WRITE_FAILING, "X");
    add(&queue, room, WRITE_RESCORE, "abcdef");
    assert_order(&queue, FAILING_IN_FLIGHT_MAX, "abcdef");
    assert_order(&queue, FAILING_IN_FLIGHT_MAX - 1, "X");
}

TEST(a_decision_is_classed_by_its_urgency_and_by_failure)
{
    struct handle handle = {0};
    struct decision decision = {.handle = &handle, .action = ACTION_PATCH, .reason = REASON_RANKED};
    assert_int_equal(write_class_of(&decision, false), WRITE_FIRST_SCORE);
    assert_int_equal(write_class_of(&decision, true), WRITE_FAILING);
    handle.score = score_of(1);
    assert_int_equal(write_class_of(&decision, false), WRITE_NOT_OURS);
    handle.record.score = handle.score;
    assert_int_equal(write_class_of(&decision, false), WRITE_RESCORE);
    decision.reason = REASON_CLOSED;
    assert_int_equal(write_class_of(&decision, false), WRITE_WITHDRAWAL);
    assert_int_equal(write_class_of(&decision, true), WRITE_FAILING_WITHDRAWAL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(withdrawals_go_first_then_handles_with_no_score),
        cmocka_unit_test(failing_writes_get_one_turn_in_five_but_none_ahead_of_a_withdrawal),
        cmocka_unit_test(failing_writes_wait_while_they_have_their_share_of_the_calls),
        cmocka_unit_test(a_decision_is_classed_by_its_urgency_and_by_failure),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
