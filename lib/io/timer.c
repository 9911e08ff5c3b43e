#include "io/timer.h"

#include "base/mem.h"
#include "io/loop.h"

struct timer {
    uv_timer_t handle;
    void (*fire)(void *context);
    void *context;
    nanos due;
    nanos interval; /* 0 if it fires once */
};

static void on_timer(uv_timer_t *handle);

static void arm(struct timer *timer, nanos delay)
{
    uv_update_time(timer->handle.loop);
    uint64_t milliseconds = (uint64_t)(delay / MILLISECOND + (delay % MILLISECOND != 0));
    uv_timer_start(&timer->handle, on_timer, milliseconds, 0);
}

static void schedule(struct timer *timer, nanos delay)
{
    nanos now = clock_now();
    delay = MIN(MAX(delay, 0), INT64_MAX - now);
    timer->due = now + delay;
    arm(timer, delay);
}

static void on_timer(uv_timer_t *handle)
{
    struct timer *timer = handle->data;
    /* libuv's clock is coarser than ours, and can run a timer a little early by it. */
    nanos early = timer->due - clock_now();
    if (early > 0) {
        arm(timer, early);
        return;
    }
    if (timer->interval > 0) {
        schedule(timer, timer->interval);
    }
    timer->fire(timer->context);
}

struct timer *timer_new(uv_loop_t *loop, void (*fire)(void *context), void *context)
{
    struct timer *timer = mem_alloc(sizeof *timer);
    uv_timer_init(loop, &timer->handle);
    timer->handle.data = timer;
    timer->fire = fire;
    timer->context = context;
    return timer;
}

void timer_start(struct timer *timer, nanos delay)
{
    timer->interval = 0;
    schedule(timer, delay);
}

void timer_repeat(struct timer *timer, nanos interval)
{
    timer->interval = MAX(interval, MILLISECOND);
    schedule(timer, timer->interval);
}

void timer_stop(struct timer *timer)
{
    uv_timer_stop(&timer->handle);
}

bool timer_is_running(const struct timer *timer)
{
    return uv_is_active((const uv_handle_t *)&timer->handle) != 0;
}

void timer_free(struct timer *timer)
{
    if (timer != NULL) {
        loop_close_and_free(&timer->handle);
    }
}
