#include "commands/context.h"

#include "io/timer.h"

struct pending_call {
    bool done;
    struct reply reply;
};

struct waiter {
    uv_prepare_t handle;
    bool (*is_done)(void *subject);
    void *subject;
};

static void on_closed(uv_handle_t *handle)
{
    uv_stop(handle->loop);
}

static void before_sleep(uv_prepare_t *handle)
{
    const struct waiter *waiter = handle->data;
    if (waiter->is_done(waiter->subject)) {
        uv_close((uv_handle_t *)handle, on_closed);
    }
}

void context_wait(struct context *context, bool (*is_done)(void *subject), void *subject)
{
    struct waiter waiter = {.is_done = is_done, .subject = subject};
    uv_prepare_init(&context->env.loop, &waiter.handle);
    waiter.handle.data = &waiter;
    uv_prepare_start(&waiter.handle, before_sleep);
    uv_run(&context->env.loop, UV_RUN_DEFAULT);
}

static bool is_set(void *flag)
{
    return *(const bool *)flag;
}

void context_wait_for(struct context *context, bool *flag)
{
    context_wait(context, is_set, flag);
}

static void set_flag(void *flag)
{
    *(bool *)flag = true;
}

void context_sleep(struct context *context, nanos time)
{
    bool is_over = false;
    struct timer *timer = timer_new(&context->env.loop, set_flag, &is_over);
    timer_start(timer, time);
    context_wait_for(context, &is_over);
    timer_free(timer);
}

static void on_response(void *pointer, const struct kube_response *response)
{
    struct pending_call *call = pointer;
    call->done = true;
    call->reply.status = response->status;
    if (response->failure != NULL) {
        error_set(&call->reply.failure, "%s", response->failure);
    } else {
        call->reply.object = cJSON_Duplicate(response->object, true);
    }
}

struct reply context_call(struct context *context, struct kube_request request)
{
    struct pending_call call = {0};
    request.on_done = on_response;
    request.context = &call;
    kube_call_start(context->env.client, &request);
    context_wait_for(context, &call.done);
    return call.reply;
}

const char *context_lease_namespace(const struct context *context)
{
    const char *namespace = context->settings->lease_namespace;
    return namespace != NULL ? namespace : kube_client_namespace(context->env.client);
}
