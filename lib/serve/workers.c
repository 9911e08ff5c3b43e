#include "serve/workers.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"
#include "base/mem.h"
#include "io/loop.h"
#include "io/timer.h"
#include "serve/cpus.h"

/* Checks are counted, not timed, so that a pause of the whole process blames no worker. */
#define CHECK_INTERVAL SECOND
#define STUCK_AFTER_CHECKS 10

struct worker {
    uv_loop_t loop;
    struct message_queue *queue;
    struct message stop, ping;
    atomic_uint unanswered_checks;
    pthread_t thread;
};

struct workers {
    struct message_queue *main_message_queue;
    struct timer *check_timer;
    size_t count, running;
    struct worker items[];
};

size_t workers_default_count(void)
{
    cpu_set_t allowed;
    long cpus = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed)
                                                                    : sysconf(_SC_NPROCESSORS_ONLN);
    size_t count = (size_t)MIN(MAX(cpus, 1), WORKERS_MAX);
    AUTO_BUF struct buf membership = {0};
    struct error ignored;
    if (!file_read_text("/proc/self/cgroup", 64 * KIB, &membership, &ignored)) {
        return count;
    }
    size_t quota = cpus_by_quota("/sys/fs/cgroup", buf_slice(&membership));
    return MIN(count, quota);
}

static void on_stop(struct message *message)
{
    uv_stop(&CONTAINER_OF(message, struct worker, stop)->loop);
}

static void on_ping(struct message *message)
{
    atomic_store(&CONTAINER_OF(message, struct worker, ping)->unanswered_checks, 0);
}

static void check_workers(void *context)
{
    struct workers *workers = context;
    for (size_t i = 0; i < workers->running; i++) {
        struct worker *worker = &workers->items[i];
        unsigned unanswered = atomic_fetch_add(&worker->unanswered_checks, 1);
        if (unanswered == 0) {
            message_queue_post(worker->queue, &worker->ping);
        } else if (unanswered == STUCK_AFTER_CHECKS) {
            log_error("a worker is stuck", LOG_INT("worker", i));
        }
    }
}

size_t workers_stuck(const struct workers *workers)
{
    size_t stuck = 0;
    for (size_t i = 0; i < workers->count; i++) {
        stuck += atomic_load(&workers->items[i].unanswered_checks) > STUCK_AFTER_CHECKS;
    }
    return stuck;
}

struct workers *workers_new(uv_loop_t *main_loop, size_t count, struct error *error)
{
    if (count < 1 || count > WORKERS_MAX) {
        error_set(error, "there must be from 1 to %d workers", WORKERS_MAX);
        return NULL;
    }
    struct message_queue *main_queue = message_queue_new(main_loop, error);
    if (main_queue == NULL) {
        return NULL;
    }
    struct workers *workers = mem_alloc(sizeof *workers + count * sizeof workers->items[0]);
    workers->main_message_queue = main_queue;
    workers->check_timer = timer_new(main_loop, check_workers, workers);
    for (; workers->count < count; workers->count++) {
        struct worker *worker = &workers->items[workers->count];
        if (!loop_open(&worker->loop, error)) {
            workers_free(workers);
            return NULL;
        }
        worker->queue = message_queue_new(&worker->loop, error);
        if (worker->queue == NULL) {
            loop_close(&worker->loop);
            workers_free(workers);
            return NULL;
        }
        worker->stop.deliver = on_stop;
        worker->ping.deliver = on_ping;
    }
    return workers;
}

static void *work(void *context)
{
    struct worker *worker = context;
    pthread_setname_np(pthread_self(), "worker");
    uv_run(&worker->loop, UV_RUN_DEFAULT);
    return NULL;
}

bool workers_start(struct workers *workers, struct error *error)
{
    /* A thread inherits the mask, and these are the main loop's to handle. */
    sigset_t blocked;
    sigset_t before;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGTERM);
    sigaddset(&blocked, SIGINT);
    pthread_sigmask(SIG_BLOCK, &blocked, &before);
    int failure = 0;
    while (workers->running < workers->count && failure == 0) {
        struct worker *worker = &workers->items[workers->running];
        failure = pthread_create(&worker->thread, NULL, work, worker);
        workers->running += failure == 0;
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (failure != 0) {
        workers_stop(workers);
        return FAIL(error, "cannot start a worker thread: %s", strerror(failure));
    }
    timer_repeat(workers->check_timer, CHECK_INTERVAL);
    return true;
}

static void deliver_all(struct workers *workers)
{
    bool had_any = true;
    while (had_any) {
        had_any = message_queue_deliver(workers->main_message_queue);
        for (size_t i = 0; i < workers->count; i++) {
            had_any |= message_queue_deliver(workers->items[i].queue);
        }
    }
}

void workers_stop(struct workers *workers)
{
    timer_stop(workers->check_timer);
    for (size_t i = 0; i < workers->running; i++) {
        message_queue_post(workers->items[i].queue, &workers->items[i].stop);
    }
    for (size_t i = 0; i < workers->running; i++) {
        pthread_join(workers->items[i].thread, NULL);
    }
    workers->running = 0;
    deliver_all(workers);
}

void workers_free(struct workers *workers)
{
    if (workers == NULL) {
        return;
    }
    workers_stop(workers);
    for (size_t i = 0; i < workers->count; i++) {
        message_queue_free(workers->items[i].queue);
        loop_close(&workers->items[i].loop);
    }
    message_queue_free(workers->main_message_queue);
    timer_free(workers->check_timer);
    free(workers);
}

size_t workers_count(const struct workers *workers)
{
    return workers->count;
}

uv_loop_t *workers_loop(struct workers *workers, size_t index)
{
    return &workers->items[index].loop;
}

struct message_queue *workers_message_queue(struct workers *workers, size_t index)
{
    return workers->items[index].queue;
}

struct message_queue *workers_main_message_queue(struct workers *workers)
{
    return workers->main_message_queue;
}
