/* Invalidate: drops cached rankings, in steps. */
#include "api/call.h"
#include "api/deferred_task.h"
#include "api/routes.h"
#include "base/log.h"
#include "base/mem.h"
#include "ranking/candidate.h"
#include "ranking/wire.h"
#include "scoring/v1/scoring.pb-c.h"

struct progress {
    char cluster[CANDIDATE_NAME_MAX + 1];
    struct invalidation invalidation;
    struct deferred_task *task; /* for the next step; NULL after the last */
};

static void release(struct call *call)
{
    struct progress *progress = call->pending;
    struct invalidation *invalidation = &progress->invalidation;
    /* A caller that hangs up does not leave it half done. */
    while (progress->task != NULL && broker_invalidate_step(call_broker(call), invalidation)) {
    }
    deferred_task_cancel(progress->task);
    log_info("cache invalidated", LOG_TEXT("caller", call->caller->name),
             LOG_TEXT("cluster", invalidation->cluster), LOG_INT("removed", invalidation->removed));
    free(progress);
}

static void step(void *context)
{
    struct call *call = context;
    struct progress *progress = call->pending;
    progress->task = NULL;
    if (broker_invalidate_step(call_broker(call), &progress->invalidation)) {
        progress->task = deferred_task_post(call->worker->queue, step, call);
        return;
    }
    Scoring__V1__InvalidateResponse response = SCORING__V1__INVALIDATE_RESPONSE__INIT;
    response.removed = (uint32_t)progress->invalidation.removed;
    struct buf *message = call_scratch(call);
    wire_add_packed(message, &response.base);
    grpc_respond(call->exchange, buf_slice(message));
}

void serve_invalidate(struct call *call, struct slice body)
{
    AUTO_ARENA struct arena arena = {0};
    const Scoring__V1__InvalidateRequest *request =
        call_unpack(call, &scoring__v1__invalidate_request__descriptor, body, &arena);
    if (request == NULL) {
        return;
    }
    if (strlen(request->cluster) > CANDIDATE_NAME_MAX) {
        call_refuse(call, FAILURE_INVALID, "cluster is longer than a name can be");
        return;
    }
    struct progress *progress = mem_alloc(sizeof *progress);
    memcpy(progress->cluster, request->cluster, strlen(request->cluster));
    progress->invalidation = broker_invalidate_begin(
        call_broker(call), request->cluster[0] != '\0' ? progress->cluster : NULL);
    call->pending = progress;
    call->release = release;
    step(call);
}
