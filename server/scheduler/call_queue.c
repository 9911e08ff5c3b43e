#include "scheduler/call_queue.h"

#include <stdlib.h>

/* While callers' calls are queued, this many of them start for each refresh. */
#define CALLS_PER_REFRESH 3

void call_times_add(struct call_times *times, nanos duration)
{
    if (times->mean == 0) {
        times->mean = duration;
    }
    times->deviation += (llabs(duration - times->mean) - times->deviation) / 4;
    times->mean += (duration - times->mean) / 4;
}

/* However slow the scheduler is, a call that starts in the first tenth of its time is in time. */
static nanos last_start(const struct queued_call *call)
{
    const struct call_times *times = call->times;
    nanos needed = times->mean + 2 * times->deviation + times->timeout / 40;
    return *call->deadline - MIN(needed, times->timeout - times->timeout / 10);
}

bool queued_call_is_in_time(const struct queued_call *call, nanos now)
{
    return now < last_start(call);
}

/*
 * New calls that become overdue show that callers need every slot. An overdue call would then take
 * a slot that was free for only a moment, and make one more caller miss its deadline.
 */
static void note_overdue(struct call_queue *queue, struct queued_call *call)
{
    if (!call->was_overdue) {
        call->was_overdue = true;
        queue->overloaded_until =
            MAX(queue->overloaded_until, last_start(call) + 2 * call->times->mean);
    }
}

struct queued_call *call_queue_next(struct call_queue *queue, nanos now)
{
    bool refresh_is_due = queue->since_refresh >= CALLS_PER_REFRESH;
    struct queued_call *in_time = NULL;
    struct queued_call *overdue = NULL;
    struct queued_call *refresh = NULL;
    for (struct queued_call *call = TAILQ_FIRST(&queue->calls);
         call != NULL && (refresh_is_due ? refresh : in_time) == NULL;
         call = TAILQ_NEXT(call, link)) {
        if (now < call->not_before) {
            continue;
        }
        if (queued_call_is_in_time(call, now)) {
            in_time = in_time != NULL ? in_time : call;
        } else if (call->is_refresh) {
            refresh = refresh != NULL ? refresh : call;
        } else {
            note_overdue(queue, call);
            overdue = overdue != NULL ? overdue : call;
        }
    }
    if (refresh_is_due && refresh != NULL) {
        return refresh;
    }
    if (in_time != NULL) {
        return in_time;
    }
    return overdue != NULL && now >= queue->overloaded_until ? overdue : refresh;
}

void call_queue_note_start(struct call_queue *queue, const struct queued_call *call, nanos now)
{
    bool is_refresh = call->is_refresh && !queued_call_is_in_time(call, now);
    queue->since_refresh = is_refresh ? 0 : MIN(queue->since_refresh + 1, CALLS_PER_REFRESH);
}
