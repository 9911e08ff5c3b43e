#include <pthread.h>
#include <sched.h>

#include "io/loop.h"
#include "serve/workers.h"
#include "unit.h"

#define WORKER_COUNT 3
#define ERRANDS 3000

struct relay {
    uv_loop_t loop;
    struct workers *workers;
    pthread_t main_thread;
    size_t next[WORKER_COUNT];
    size_t returned, ran_elsewhere;
};

/* It goes to a worker, and comes back. */
struct errand {
    struct letter letter;
    struct relay *relay;
    size_t number;
    bool ran_elsewhere;
};

static void on_return(struct letter *letter)
{
    struct errand *errand = CONTAINER_OF(letter, struct errand, letter);
    struct relay *relay = errand->relay;
    assert_int_equal(errand->number / WORKER_COUNT, relay->next[errand->number % WORKER_COUNT]++);
    relay->ran_elsewhere += errand->ran_elsewhere;
    if (++relay->returned == ERRANDS) {
        uv_stop(&relay->loop);
    }
}

static void on_errand(struct letter *letter)
{
    struct errand *errand = CONTAINER_OF(letter, struct errand, letter);
    errand->ran_elsewhere = !pthread_equal(pthread_self(), errand->relay->main_thread);
    letter->deliver = on_return;
    mailbox_post(workers_main_mailbox(errand->relay->workers), letter);
}

static void run_relay(struct relay *relay, bool starts, bool runs)
{
    static struct errand errands[ERRANDS];
    struct error error;
    *relay = (struct relay){.main_thread = pthread_self()};
    require(loop_open(&relay->loop, &error));
    relay->workers = workers_new(&relay->loop, WORKER_COUNT, &error);
    require(relay->workers != NULL && (!starts || workers_start(relay->workers, &error)));
    for (size_t i = 0; i < ERRANDS; i++) {
        errands[i] = (struct errand){.letter.deliver = on_errand, .relay = relay, .number = i};
        mailbox_post(workers_mailbox(relay->workers, i % WORKER_COUNT), &errands[i].letter);
    }
    if (runs) {
        uv_run(&relay->loop, UV_RUN_DEFAULT);
    }
    workers_free(relay->workers);
    loop_close(&relay->loop);
    assert_int_equal(relay->returned, ERRANDS);
}

TEST(letters_cross_threads_in_order)
{
    struct relay relay;
    run_relay(&relay, true, true);
    assert_int_equal(relay.ran_elsewhere, ERRANDS);
}

TEST(no_letter_is_lost_at_the_end)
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
        cmocka_unit_test(letters_cross_threads_in_order),
        cmocka_unit_test(no_letter_is_lost_at_the_end),
        cmocka_unit_test(the_count_is_bounded),
        cmocka_unit_test(the_default_count_follows_the_affinity),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
