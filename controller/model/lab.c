#include "model/lab.h"

#include "base/text.h"
#include "load/work_size.h"

/* The states that Babylon's ResourceProviders put in their statusSummaryTemplate. */
static const char *const starting[] = {
    "requested",    "initializing",    "provision-pending", "provision-queued",
    "provisioning", "start-scheduled", "start-pending",     "starting",
};
/* A seat that is made before its class goes through these, and its load leaves the figures. */
static const char *const stopping[] = {"stop-scheduled", "stop-pending", "stopping", "stopped"};
/* A lab that has failed may never be ready, so nothing more is expected of it. */
static const char *const settled[] = {
    "started",          "validation-failed", "provision-canceled", "provision-error",
    "provision-failed", "start-canceled",    "start-error",        "start-failed",
    "stop-canceled",    "stop-error",        "stop-failed",
};

enum lab_state lab_state_of(const char *state, enum condition ready)
{
    const char *name = state != NULL ? state : "";
    if (name_list_has((struct name_list){starting, ARRAY_LEN(starting)}, name)) {
        return LAB_STARTING;
    }
    if (name_list_has((struct name_list){stopping, ARRAY_LEN(stopping)}, name)) {
        return LAB_STOPPED;
    }
    bool is_settled = name_list_has((struct name_list){settled, ARRAY_LEN(settled)}, name);
    return !is_settled && ready == CONDITION_FALSE ? LAB_STARTING : LAB_RUNNING;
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
