#include "base/stderr_queue.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/buf.h"
#include "base/process_metrics.h"

#define EXIT_WAIT_SECONDS 1

static bool is_started;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static struct buf queue;
static struct buf writing; /* what the thread is writing; it changes only under the lock */

static bool write_all(struct slice bytes)
{
    while (bytes.len > 0) {
        ssize_t count = write(STDERR_FILENO, bytes.data, bytes.len);
        if (count >= 0) {
            slice_take(&bytes, (size_t)count);
        } else if (errno == EAGAIN) {
            /* Another process that shares the pipe has made it non-blocking. */
            poll(&(struct pollfd){.fd = STDERR_FILENO, .events = POLLOUT}, 1, -1);
        } else if (errno != EINTR) {
            return false;
        }
    }
    return true;
}

/* Whole lines up to PIPE_BUF, which a pipe keeps apart from what other processes write. */
static size_t next_write_len(struct slice lines)
{
    size_t len = MIN(lines.len, PIPE_BUF);
    const char *last_end = memrchr(lines.data, '\n', len);
    return last_end != NULL ? (size_t)(last_end - lines.data) + 1 : len;
}

static void count_dropped(struct slice lines)
{
    for (size_t i = 0; i < lines.len; i++) {
        if (lines.data[i] == '\n') {
            process_metric_add(PROCESS_LOG_LINES_DROPPED, 1);
        }
    }
}

static void *write_queue(void *unused)
{
    pthread_mutex_lock(&lock);
    for (;;) {
        while (queue.len == 0) {
            pthread_cond_wait(&changed, &lock);
        }
        writing = queue;
        queue = (struct buf){0};
        pthread_mutex_unlock(&lock);

        for (struct slice rest = buf_slice(&writing); rest.len > 0;) {
            struct slice lines = slice_take(&rest, next_write_len(rest));
            if (!write_all(lines)) {
                count_dropped(lines);
            }
        }

        pthread_mutex_lock(&lock);
        buf_free(&writing);
        pthread_cond_broadcast(&changed);
    }
    return unused;
}

static void wait_until_written(void)
{
    struct timespec deadline = {0};
    clock_gettime(CLOCK_MONOTONIC, &deadline);
    deadline.tv_sec += EXIT_WAIT_SECONDS;
    pthread_mutex_lock(&lock);
    while (queue.len + writing.len > 0 &&
           pthread_cond_clockwait(&changed, &lock, CLOCK_MONOTONIC, &deadline) == 0) {
    }
    pthread_mutex_unlock(&lock);
}

void stderr_queue_start(void)
{
    struct stat status;
    if (fstat(STDERR_FILENO, &status) != 0 || S_ISREG(status.st_mode)) {
        return;
    }
    /* The thread inherits the mask, so signals stay with the main thread. */
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t thread;
    is_started = pthread_create(&thread, NULL, write_queue, NULL) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (is_started) {
        pthread_setname_np(thread, "log");
        pthread_detach(thread);
        atexit(wait_until_written);
    }
}

bool stderr_queue_write(struct slice lines)
{
    if (!is_started) {
        return write_all(lines);
    }
    pthread_mutex_lock(&lock);
    bool fits = queue.len + writing.len + lines.len <= STDERR_QUEUE_MAX;
    if (fits) {
        buf_add_slice(&queue, lines);
        pthread_cond_broadcast(&changed);
    }
    pthread_mutex_unlock(&lock);
    return fits;
}
