#include <pthread.h>
#include <sched.h>

#include "io/loop.h"
#include "serve/workers.h"
#include "unit.h"

#define WORKER_COUNT 3
#define DEFERRED_TASKS 3000

struct relay {
    uv_loop_t loop;
    struct workers *workers;
    pthread_t main_thread;
    size_t next[WORKER_COUNT];
    size_t returned, ran_elsewhere;
};

/* It goes to a worker, and comes back. */
struct deferred_task {
    struct message message;
    struct relay *relay;
    size_t number;
    bool ran_elsewhere;
};

static void on_return(struct message *message)
{
    struct deferred_task *task = CONTAINER_OF(message, struct deferred_task, message);
    struct relay *relay = task->relay;
    assert_int_equal(task->number / WORKER_COUNT, relay->next[task->number % WORKER_COUNT]++);
    relay->ran_elsewhere += task->ran_elsewhere;
    if (++relay->returned == DEFERRED_TASKS) {
        uv_stop(&relay->loop);
    }
}

static void on_deferred_task(struct message *message)
{
    struct deferred_task *task = CONTAINER_OF(message, struct deferred_task, message);
    task->ran_elsewhere = !pthread_equal(pthread_self(), task->relay->main_thread);
    message->deliver = on_return;
    message_queue_post(workers_main_message_queue(task->relay->workers), message);
}

static void run_relay(struct relay *relay, bool starts, bool runs)
{
    static struct deferred_task tasks[DEFERRED_TASKS];
    struct error error;
    *relay = (struct relay){.main_thread = pthread_self()};
    require(loop_open(&relay->loop, &error));
    relay->workers = workers_new(&relay->loop, WORKER_COUNT, &error);
    require(relay->workers != NULL && (!starts || workers_start(relay->workers, &error)));
    for (size_t i = 0; i < DEFERRED_TASKS; i++) {
        tasks[i] = (struct deferred_task){
            .message.deliver = on_deferred_task, .relay = relay, .number = i};
        message_queue_post(workers_message_queue(relay->workers, i % WORKER_COUNT),
                           &tasks[i].message);
    }
    if (runs) {
        uv_run(&relay->loop, UV_RUN_DEFAULT);
    }
    workers_free(relay->workers);
    loop_close(&relay->loop);
    assert_int_equal(relay->returned, DEFERRED_TASKS);
}

TEST(messages_cross_threads_in_order)
{
    struct relay relay;
    run_relay(&relay, true, true);
    assert_int_equal(relay.ran_elsewhere, DEFERRED_TASKS);
}

TEST(no_message_is_lost_at_the_end)
{
    struct relay relay;
    run_relay(&relay, true, false);
    run_relay(&relay, false, false);
    assert_int_equal(relay.ran_elsewhere, 0);
}

TEST(the_count_is_bounded)
{
    struct error error;
    assert_null(workers_new(NULL, 0, &error));
    assert_null(workers_new(NULL, WORKERS_MAX + 1, &error));
    assert_contains(error.message, "from 1 to 64");
}

TEST(the_default_count_follows_the_affinity)
{
    cpu_set_t all;
    cpu_set_t one;
    require(sched_getaffinity(0, sizeof all, &all) == 0);
    assert_in_range(workers_default_count(), 1, CPU_COUNT(&all));
    CPU_ZERO(&one);
    CPU_SET((size_t)sched_getcpu(), &one);
    require(sched_setaffinity(0, sizeof one, &one) == 0);
    assert_int_equal(workers_default_count(), 1);
    require(sched_setaffinity(0, sizeof all, &all) == 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(messages_cross_threads_in_order),
        cmocka_unit_test(no_message_is_lost_at_the_end),
        cmocka_unit_test(the_count_is_bounded),
        cmocka_unit_test(the_default_count_follows_the_affinity),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
