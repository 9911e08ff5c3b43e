#include "kube/plugin.h"

#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/base64.h"
#include "base/json.h"
#include "base/mem.h"
#include "base/units.h"
#include "io/timer.h"

#define OUTPUT_MAX (256 * KIB)

struct kube_plugin_run {
    uv_process_t process;
    uv_pipe_t pipe;
    int open_handles;
    bool running;
    bool reading;
    struct timer *timer;
    struct buf output;
    struct error failure; /* what to report if the timer fires */
    void (*done)(void *context, struct slice output, const char *failure);
    void *context;
};

static void add_cluster(cJSON *spec, const struct kube_access *access)
{
    cJSON *cluster = cJSON_AddObjectToObject(spec, "cluster");
    cJSON_AddStringToObject(cluster, "server", access->server);
    cJSON_AddBoolToObject(cluster, "insecure-skip-tls-verify", access->insecure);
    cJSON_AddBoolToObject(cluster, "disable-compression", access->no_compression);
    /* cJSON adds no member for a NULL. */
    cJSON_AddStringToObject(cluster, "tls-server-name", access->server_name);
    cJSON_AddStringToObject(cluster, "proxy-url", access->proxy_url);
    if (access->ca.text.len > 0) {
        AUTO_BUF struct buf encoded = {0};
        base64_encode(&encoded, buf_slice(&access->ca.text));
        cJSON_AddStringToObject(cluster, "certificate-authority-data", buf_text(&encoded));
    }
    struct error ignored;
    cJSON *config = json_parse(slice_of(access->plugin.cluster_config), NULL, &ignored);
    cJSON_AddItemToObject(cluster, "config", config);
}

static char *exec_info(const struct kube_access *access)
{
    AUTO_JSON cJSON *info = cJSON_CreateObject();
    cJSON_AddStringToObject(info, "apiVersion", access->plugin.api_version);
    cJSON_AddStringToObject(info, "kind", "ExecCredential");
    cJSON *spec = cJSON_AddObjectToObject(info, "spec");
    cJSON_AddFalseToObject(spec, "interactive");
    if (access->plugin.wants_cluster) {
        add_cluster(spec, access);
    }
    struct buf variable = {0};
    buf_add_text(&variable, "KUBERNETES_EXEC_INFO=");
    json_write(&variable, info);
    return buf_release(&variable);
}

struct environment {
    char **items;
    size_t count, capacity;
};

/* Programs disagree on which of two equal names counts, so each is given once. */
static void set_variable(struct environment *environment, char *entry)
{
    size_t name_len = strcspn(entry, "=");
    for (size_t i = 0; i < environment->count; i++) {
        if (strncmp(environment->items[i], entry, name_len + 1) == 0) {
            environment->items[i] = entry;
            return;
        }
    }
    *ARRAY_PUSH(environment) = entry;
}

static void on_closed(uv_handle_t *handle)
{
    struct kube_plugin_run *run = handle->data;
    if (--run->open_handles == 0) {
        buf_wipe(&run->output);
        free(run);
    }
}

void kube_plugin_cancel(struct kube_plugin_run *run)
{
    if (run == NULL) {
        return;
    }
    /* libuv reaps no child whose handle is closed. */
    if (run->running && uv_process_kill(&run->process, SIGKILL) == 0) {
        waitpid(run->process.pid, NULL, 0);
    }
    timer_free(run->timer);
    if (run->process.loop != NULL) {
        uv_close((uv_handle_t *)&run->process, on_closed);
    }
    uv_close((uv_handle_t *)&run->pipe, on_closed);
}

/* The run's memory lasts until its handles have closed, which is after this returns. */
static void finish(struct kube_plugin_run *run, const char *failure)
{
    kube_plugin_cancel(run);
    run->done(run->context, buf_slice(&run->output), failure);
}

static void on_timer(void *context)
{
    struct kube_plugin_run *run = context;
    finish(run, run->failure.message);
}

static void on_process_exit(uv_process_t *process, int64_t status, int signal_number)
{
    struct kube_plugin_run *run = process->data;
    run->running = false;
    if (status != 0 || signal_number != 0) {
        error_set(&run->failure, "it ended with %s %d; kubectl will show you what it says",
                  signal_number != 0 ? "signal" : "status",
                  signal_number != 0 ? signal_number : (int)status);
        finish(run, run->failure.message);
    } else if (!run->reading) {
        finish(run, NULL);
    }
}

static void on_allocate(uv_handle_t *handle, size_t suggested, uv_buf_t *space)
{
    (void)suggested;
    struct buf *output = &((struct kube_plugin_run *)handle->data)->output;
    *space = uv_buf_init(output->data + output->len, (unsigned)(OUTPUT_MAX - output->len));
}

static void on_read(uv_stream_t *stream, ssize_t count, const uv_buf_t *space)
{
    (void)space;
    struct kube_plugin_run *run = stream->data;
    if (count >= 0) {
        run->output.len += (size_t)count;
    } else if (count == UV_ENOBUFS) {
        finish(run, "it printed more than 256 KiB");
    } else {
        run->reading = false;
        uv_read_stop(stream);
        if (!run->running) {
            finish(run, NULL);
        }
    }
}

static int spawn(struct kube_plugin_run *run, uv_loop_t *loop, const struct kube_access *access,
                 uv_file output)
{
    struct environment environment = {0};
    for (char **entry = environ; *entry != NULL; entry++) {
        set_variable(&environment, *entry);
    }
    for (char **entry = access->plugin.environment; *entry != NULL; entry++) {
        set_variable(&environment, *entry);
    }
    AUTO_FREE char *info = exec_info(access);
    set_variable(&environment, info);
    *ARRAY_PUSH(&environment) = NULL;

    uv_stdio_container_t stdio[] = {
        {.flags = UV_IGNORE},
        {.flags = UV_INHERIT_FD, .data.fd = output},
        {.flags = UV_IGNORE},
    };
    uv_process_options_t options = {
        .exit_cb = on_process_exit,
        .file = access->plugin.arguments[0],
        .args = access->plugin.arguments,
        .env = environment.items,
        .stdio_count = ARRAY_LEN(stdio),
        .stdio = stdio,
    };
    int result = uv_spawn(loop, &run->process, &options);
    free(environment.items);
    return result;
}

struct kube_plugin_run *
kube_plugin_start(uv_loop_t *loop, const struct kube_access *access, nanos timeout,
                  void (*done)(void *context, struct slice output, const char *failure),
                  void *context)
{
    struct kube_plugin_run *run = mem_alloc(sizeof *run);
    run->done = done;
    run->context = context;
    run->timer = timer_new(loop, on_timer, run);
    run->open_handles = 1;
    /* All at once, since growing would leave copies of the secret in freed memory. */
    buf_reserve(&run->output, OUTPUT_MAX);
    uv_pipe_init(loop, &run->pipe, 0);
    /* Not UV_CREATE_PIPE: that is a socket, which a plugin cannot open as /dev/stdout. */
    uv_file ends[2];
    int result = uv_pipe(ends, 0, 0);
    if (result == 0) {
        uv_pipe_open(&run->pipe, ends[0]);
        run->open_handles++; /* uv_spawn opens its handle even when it fails */
        result = spawn(run, loop, access, ends[1]);
        close(ends[1]);
    }
    run->process.data = run;
    run->pipe.data = run;
    if (result == 0) {
        run->running = true;
        result = uv_read_start((uv_stream_t *)&run->pipe, on_allocate, on_read);
    }
    if (result != 0) {
        const char *hint = result == UV_ENOENT ? access->plugin.install_hint : NULL;
        error_set(&run->failure, "cannot run it: %s%s%s", uv_strerror(result),
                  hint != NULL ? "; " : "", hint != NULL ? hint : "");
        timer_start(run->timer, 0);
        return run;
    }
    run->reading = true;
    error_set(&run->failure, "it did not finish within %s", units_format_duration(timeout).text);
    timer_start(run->timer, timeout);
    return run;
}
