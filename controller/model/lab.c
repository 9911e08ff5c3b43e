#include "model/lab.h"

#include "base/text.h"
#include "load/work_size.h"

/* Babylon's states on the way to "started". In its others, a lab still runs or has failed. */
static const char *const starting[] = {
    "requested",    "initializing",    "provision-pending", "provision-queued",
    "provisioning", "start-scheduled", "start-pending",     "starting",
};

enum lab_state lab_state_of(const char *state, enum condition ready)
{
    if (state == NULL) {
        return ready == CONDITION_FALSE ? LAB_STARTING : LAB_RUNNING;
    }
    if (name_list_has((struct name_list){starting, ARRAY_LEN(starting)}, state)) {
        return LAB_STARTING;
    }
    return text_equal(state, "stopped") ? LAB_STOPPED : LAB_RUNNING;
}

bool lab_is_awaited(const struct handle *handle, nanos wall)
{
    /* Once its run is over, a lab may stay stopped for days. Counting it would refuse work that
     * fits, and in the simulator it lowers no peak. */
    bool is_over = handle->stops_at != 0 && handle->stops_at <= wall;
    return handle->state == LAB_STARTING || (handle->state == LAB_STOPPED && !is_over);
}

bool lab_has_run_for(const struct handle *handle, nanos span, nanos wall)
{
    return handle->state == LAB_RUNNING && wall - handle->started_at >= span;
}

double lab_unseen_share(const struct handle *handle, nanos observed, nanos wall)
{
    nanos age = observed - handle->started_at;
    /* Kubernetes rounds its times down to the second. */
    if (lab_is_awaited(handle, wall) || age < SECOND) {
        return 1;
    }
    return age >= LAB_SHOW_TIME ? 0 : 1 - (double)age / (double)LAB_SHOW_TIME;
}

bool lab_may_partly_show(const struct handle *handle, nanos observed)
{
    nanos age = observed - handle->started_at;
    return handle->state != LAB_STOPPED && age >= SECOND && age < LAB_SHOW_TIME;
}

void lab_follow(struct handle *fresh, const struct handle *known, nanos wall)
{
    bool has_started = known->state != LAB_RUNNING && fresh->state == LAB_RUNNING;
    fresh->started_at = !known->bound || has_started ? wall : known->started_at;
    fresh->was_seen_starting = has_started || known->was_seen_starting;
}
