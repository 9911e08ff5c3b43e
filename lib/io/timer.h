/* A timer on a libuv loop that may be freed at any moment, even from its own callback. */
#ifndef IO_TIMER_H
#define IO_TIMER_H

#include <stdbool.h>
#include <uv.h>

#include "base/clock.h"

struct timer;

NEVER_NULL struct timer *timer_new(uv_loop_t *loop, void (*fire)(void *context), void *context);
/* Fires once, after at least `delay` by clock_now(). Replaces an earlier start. */
void timer_start(struct timer *timer, nanos delay);
/* Fires every `interval`, until stopped. */
void timer_repeat(struct timer *timer, nanos interval);
void timer_stop(struct timer *timer);
bool timer_is_running(const struct timer *timer);
void timer_free(struct timer *timer); /* NULL is fine */

#endif
