#include "base/buf.h"
#include "engine/queue.h"
#include "unit.h"

static struct queue make(void)
{
    return queue_make(SECOND, 30 * SECOND, 1);
}

static void append(void *keys, const char *key)
{
    buf_add_text(keys, key);
}

static void assert_takes(struct queue *queue, nanos now, const char *expected)
{
    AUTO_BUF struct buf keys = {0};
    queue_take(queue, now, append, &keys);
    assert_string_equal(buf_text(&keys), expected);
}

TEST(holds_a_key_once_at_its_earliest_time)
{
    struct queue queue = make();
    queue_add(&queue, "a", 30);
    queue_add(&queue, "b", 50);
    queue_add(&queue, "a", 10);
    queue_add(&queue, "a", 40);
    assert_takes(&queue, 9, "");
    assert_takes(&queue, 10, "a");
    assert_int_equal(queue.next_due, 50);
    assert_takes(&queue, 100, "b");
    assert_int_equal(queue.next_due, QUEUE_NEVER);
    queue_free(&queue);
}

TEST(backs_off_each_key_alone_up_to_the_limit)
{
    struct queue queue = make();
    for (unsigned failures = 1; failures <= 100; failures++) {
        nanos full = failures < 6 ? SECOND << (failures - 1) : 30 * SECOND;
        assert_int_equal(queue_retry(&queue, "a", 0), failures);
        assert_in_range(queue.next_due, full / 2, full);
        assert_takes(&queue, HOUR, "a");
    }
    assert_int_equal(queue_retry(&queue, "b", 0), 1);
    queue_forget(&queue, "a");
    assert_int_equal(queue_retry(&queue, "a", 0), 1);
    assert_takes(&queue, SECOND, "ba");
    queue_free(&queue);
}

TEST(keys_that_fail_together_are_retried_together)
{
    struct queue queue = make();
    queue_retry(&queue, "a", HOUR);
    queue_retry(&queue, "b", HOUR);
    assert_takes(&queue, queue.next_due, "ab");
    queue_free(&queue);
}

TEST(an_event_does_not_wait_for_the_back_off)
{
    struct queue queue = make();
    queue_retry(&queue, "a", 0);
    queue_add(&queue, "a", 1);
    assert_takes(&queue, 1, "a");
    assert_int_equal(queue_retry(&queue, "a", 1), 2);
    queue_free(&queue);
}

TEST(only_a_waiting_key_keeps_its_back_off_and_a_dropped_one_is_gone)
{
    struct queue queue = make();
    queue_retry(&queue, "a", 0);
    queue_retry(&queue, "b", HOUR);
    queue_retry(&queue, "c", HOUR);
    assert_takes(&queue, MINUTE, "a");
    queue_forget_idle(&queue);
    queue_drop(&queue, "c");
    assert_int_equal(queue_failures(&queue, "a"), 0);
    assert_int_equal(queue_failures(&queue, "b"), 1);
    assert_int_equal(queue_failures(&queue, "c"), 0);
    assert_takes(&queue, 2 * HOUR, "b");
    queue_free(&queue);
}

static void add_again(void *queue, const char *key)
{
    queue_add(queue, key, 0);
}

TEST(a_key_added_during_its_turn_gets_another)
{
    struct queue queue = make();
    queue_add(&queue, "a", 0);
    queue_take(&queue, 0, add_again, &queue);
    assert_takes(&queue, 0, "a");
    queue_free(&queue);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(holds_a_key_once_at_its_earliest_time),
        cmocka_unit_test(backs_off_each_key_alone_up_to_the_limit),
        cmocka_unit_test(keys_that_fail_together_are_retried_together),
        cmocka_unit_test(an_event_does_not_wait_for_the_back_off),
        cmocka_unit_test(only_a_waiting_key_keeps_its_back_off_and_a_dropped_one_is_gone),
        cmocka_unit_test(a_key_added_during_its_turn_gets_another),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
