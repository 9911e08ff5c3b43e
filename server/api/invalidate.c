#include "api/call.h"
#include "api/routes.h"
#include "base/log.h"
#include "ranking/candidate.h"
#include "ranking/wire.h"
#include "scoring/v1/scoring.pb-c.h"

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
    struct broker *broker = call_broker(call);
    const char *cluster = request->cluster[0] != '\0' ? request->cluster : NULL;
    size_t removed = cache_invalidate(broker_lock(broker), cluster, clock_now());
    broker_unlock(broker);
    log_info("cache invalidated", LOG_TEXT("caller", call->caller->name),
             LOG_TEXT("cluster", cluster), LOG_INT("removed", removed));

    Scoring__V1__InvalidateResponse response = SCORING__V1__INVALIDATE_RESPONSE__INIT;
    response.removed = (uint32_t)removed;
    struct buf *message = call_scratch(call);
    wire_add_packed(message, &response.base);
    grpc_respond(call->exchange, buf_slice(message));
}
