#include "io/loop.h"

#include <signal.h>

#include "base/log.h"
#include "base/mem.h"

static const int stop_numbers[] = {SIGTERM, SIGINT};

struct stop_signals {
    uv_signal_t handles[ARRAY_LEN(stop_numbers)];
    size_t open;
    void (*stop)(void *context);
    void *context;
};

bool loop_open(uv_loop_t *loop, struct error *error)
{
    int status = uv_loop_init(loop);
    return status == 0 || FAIL(error, "could not start an event loop: %s", uv_strerror(status));
}

void loop_close(uv_loop_t *loop)
{
    /* A uv_stop made while the loop was not running ends the first run at once. */
    while (uv_run(loop, UV_RUN_DEFAULT) != 0) {
    }
    if (uv_loop_close(loop) != 0) {
        log_error("an event loop ended with handles still open");
    }
}

static void free_data(uv_handle_t *handle)
{
    free(handle->data);
}

void loop_close_and_free(void *handle)
{
    uv_close(handle, free_data);
}

static void on_signal(uv_signal_t *handle, int number)
{
    (void)number;
    const struct stop_signals *signals = handle->data;
    signals->stop(signals->context);
}

struct stop_signals *stop_signals_new(uv_loop_t *loop, void (*stop)(void *context), void *context)
{
    struct stop_signals *signals = mem_alloc(sizeof *signals);
    signals->stop = stop;
    signals->context = context;
    for (; signals->open < ARRAY_LEN(stop_numbers); signals->open++) {
        uv_signal_t *handle = &signals->handles[signals->open];
        uv_signal_init(loop, handle);
        handle->data = signals;
        uv_signal_start(handle, on_signal, stop_numbers[signals->open]);
        uv_unref((uv_handle_t *)handle);
    }
    return signals;
}

static void on_closed(uv_handle_t *handle)
{
    struct stop_signals *signals = handle->data;
    if (--signals->open == 0) {
        free(signals);
    }
}

void stop_signals_free(struct stop_signals *signals)
{
    for (size_t i = 0; signals != NULL && i < ARRAY_LEN(stop_numbers); i++) {
        uv_close((uv_handle_t *)&signals->handles[i], on_closed);
    }
}
