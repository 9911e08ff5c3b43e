/* WatchRankings: an evaluation, and then whatever news the cache has for the same set. */
#include "api/call.h"
#include "api/encode.h"
#include "api/fields.h"
#include "api/routes.h"
#include "base/mem.h"
#include "ranking/ranking_proto.h"
#include "ranking/wire.h"

struct watch {
    struct call *call; /* NULL once it has ended; a message under way then frees the watch */
    struct broker *broker;
    struct message_queue *queue;
    struct pending_result *pending_result; /* for the first answer */
    bool is_watching;
    /* Under the broker's lock: */
    struct watcher watcher;
    struct message message;
    bool is_posted;
};

static void send_answer(struct call *call, const struct answer *answer, enum cache_state state)
{
    nanos now = clock_now();
    struct buf *message = call_scratch(call);
    size_t response = wire_open(message, WATCH_RESPONSE_RESPONSE);
    encode_response(message, answer, state, now);
    wire_close(message, response);
    call_count_answer(call, answer, state, now);
    grpc_send(call->exchange, buf_slice(message));
}

/* While the caller is not reading, news stays with the watcher, where later news replaces it. */
static void send_news(struct call *call)
{
    struct watch *watch = call->pending;
    if (!grpc_can_send(call->exchange)) {
        return;
    }
    const struct cache *cache = broker_lock(watch->broker);
    struct answer *news = watcher_take(&watch->watcher);
    broker_unlock(watch->broker);
    if (news != NULL) {
        send_answer(call, news, cache_state_of(cache, news, clock_now()));
        answer_release(news);
    }
}

static void on_message(struct message *message)
{
    struct watch *watch = CONTAINER_OF(message, struct watch, message);
    broker_lock(watch->broker);
    watch->is_posted = false;
    broker_unlock(watch->broker);
    if (watch->call != NULL) {
        send_news(watch->call);
    } else {
        free(watch);
    }
}

static void wake(struct watcher *watcher)
{
    struct watch *watch = CONTAINER_OF(watcher, struct watch, watcher);
    if (!watch->is_posted) {
        watch->is_posted = true;
        message_queue_post(watch->queue, &watch->message);
    }
}

static void release(struct call *call)
{
    struct watch *watch = call->pending;
    pending_result_cancel(watch->pending_result);
    struct cache *cache = broker_lock(watch->broker);
    if (watch->is_watching) {
        cache_unwatch(cache, &watch->watcher);
    }
    bool is_posted = watch->is_posted;
    broker_unlock(watch->broker);
    watch->call = NULL;
    if (!is_posted) {
        free(watch);
    }
}

static void on_first_result(void *context, struct cache_result *result)
{
    struct watch *watch = context;
    watch->pending_result = NULL;
    if (result->answer == NULL) {
        call_fail(watch->call, &result->failure);
        return;
    }
    watch->is_watching =
        cache_watch(broker_lock(watch->broker), &watch->watcher, result->answer, clock_now());
    broker_unlock(watch->broker);
    if (watch->is_watching) {
        send_answer(watch->call, result->answer, result->state);
    } else {
        call_refuse(watch->call, FAILURE_OVER_LIMIT, "the proxy has too many watchers");
    }
    answer_release(result->answer);
}

void serve_watch(struct call *call, struct slice body)
{
    AUTO_BUF struct buf key = {0};
    struct error error;
    if (!ranking_proto_read_request(body, &key, &error)) {
        call_refuse(call, FAILURE_INVALID, error.message);
        return;
    }
    struct watch *watch = mem_alloc(sizeof *watch);
    *watch = (struct watch){.call = call,
                            .broker = call_broker(call),
                            .queue = call->worker->queue,
                            .watcher.wake = wake,
                            .message.deliver = on_message};
    call->pending = watch;
    call->release = release;
    call->resume = send_news;

    struct cache_result result;
    watch->pending_result = call_get(call, buf_slice(&key), on_first_result, watch, &result);
    if (watch->pending_result == NULL) {
        on_first_result(watch, &result);
    }
}
