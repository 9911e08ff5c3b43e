#include "api/call.h"
#include "api/deferred_task.h"
#include "api/routes.h"
#include "base/log.h"
#include "base/mem.h"
#include "ranking/candidate.h"
#include "ranking/wire.h"
#include "scoring/v1/scoring.pb-c.h"

struct invalidation {
    char cluster[CANDIDATE_NAME_MAX + 1];
    struct purge purge;
    struct deferred_task *task; /* for the next step; NULL after the last */
};

static void release(struct call *call)
{
    struct invalidation *invalidation = call->pending;
    struct purge *purge = &invalidation->purge;
    /* A caller that hangs up does not leave it half done. */
    while (invalidation->task != NULL && broker_purge_step(call_broker(call), purge)) {
    }
    deferred_task_cancel(invalidation->task);
    log_info("cache invalidated", LOG_TEXT("caller", call->caller->name),
             LOG_TEXT("cluster", purge->cluster), LOG_INT("removed", purge->removed));
    free(invalidation);
}

static void step(void *context)
{
    struct call *call = context;
    struct invalidation *invalidation = call->pending;
    invalidation->task = NULL;
    if (broker_purge_step(call_broker(call), &invalidation->purge)) {
        invalidation->task = deferred_task_post(call->worker->queue, step, call);
        return;
    }
    Scoring__V1__InvalidateResponse response = SCORING__V1__INVALIDATE_RESPONSE__INIT;
    response.removed = (uint32_t)invalidation->purge.removed;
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
    struct invalidation *invalidation = mem_alloc(sizeof *invalidation);
    memcpy(invalidation->cluster, request->cluster, strlen(request->cluster));
    invalidation->purge = broker_purge_begin(
        call_broker(call), request->cluster[0] != '\0' ? invalidation->cluster : NULL);
    call->pending = invalidation;
    call->release = release;
    step(call);
}
