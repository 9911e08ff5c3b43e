#include "engine/call_slots.h"

#include <string.h>

nanos call_slots_delay(const struct call_slots *slots, bool is_urgent, nanos now)
{
    if (slots->count >= (is_urgent ? CALLS_MAX : CALLS_ORDINARY_MAX)) {
        return CALL_SLOW;
    }
    if (slots->count < CALL_SLOTS) {
        return 0;
    }
    return MAX(slots->started[slots->count - CALL_SLOTS] + CALL_SLOW - now, 0);
}

void call_slots_take(struct call_slots *slots, nanos now)
{
    slots->started[slots->count++] = now;
}

void call_slots_release(struct call_slots *slots, nanos started)
{
    size_t i = 0;
    while (slots->started[i] != started) {
        i++;
    }
    slots->count--;
    memmove(&slots->started[i], &slots->started[i + 1], (slots->count - i) * sizeof(nanos));
}
