#include "unit.h"

#include "script.h"

#include <unistd.h>

#include "base/file.h"
#include "base/mem.h"
#include "io/loop.h"

struct peer {
    uv_tcp_t tcp;
    struct script *script;
    struct peer *next;
    struct buf request;
};

static void hang_up(struct peer *peer)
{
    if (!uv_is_closing((uv_handle_t *)&peer->tcp)) {
        uv_close((uv_handle_t *)&peer->tcp, NULL);
    }
}

static void play(struct peer *peer, const struct scene *scene)
{
    assert_contains(buf_text(&peer->request), scene->expected);
    AUTO_BUF struct buf answer = {0};
    buf_printf(&answer,
               "HTTP/1.1 %d X\r\nConnection: close\r\nTransfer-Encoding: chunked\r\n%s\r\n",
               scene->status, scene->header != NULL ? scene->header : "");
    if (scene->body[0] != '\0') {
        buf_printf(&answer, "%zx\r\n%s\r\n", strlen(scene->body), scene->body);
    }
    if (scene->ending == ENDS_WELL) {
        buf_add_text(&answer, "0\r\n\r\n");
    }
    uv_buf_t bytes = uv_buf_init(answer.data, (unsigned)answer.len);
    assert_int_equal(uv_try_write((uv_stream_t *)&peer->tcp, &bytes, 1), answer.len);
    if (scene->ending != ENDS_NEVER) {
        hang_up(peer);
    }
}

static bool is_whole(const char *request)
{
    const char *head_end = strstr(request, "\r\n\r\n");
    const char *length = strcasestr(request, "Content-Length: ");
    return head_end != NULL &&
           (length == NULL || strlen(head_end + 4) == strtoul(length + 16, NULL, 10));
}

static void on_allocate(uv_handle_t *handle, size_t size, uv_buf_t *space)
{
    struct peer *peer = handle->data;
    *space = uv_buf_init(buf_reserve(&peer->request, size), (unsigned)size);
}

static void on_read(uv_stream_t *stream, ssize_t count, const uv_buf_t *space)
{
    (void)space;
    struct peer *peer = stream->data;
    struct script *script = peer->script;
    if (count < 0) {
        hang_up(peer);
        return;
    }
    peer->request.len += (size_t)count;
    if (count > 0 && is_whole(buf_text(&peer->request))) {
        buf_add_slice(&script->requests, buf_slice(&peer->request));
        if (script->scenes[script->played].expected != NULL) {
            play(peer, &script->scenes[script->played++]);
        }
    }
}

static void on_connection(uv_stream_t *listener, int status)
{
    assert_int_equal(status, 0);
    struct script *script = listener->data;
    struct peer *peer = mem_alloc(sizeof *peer);
    peer->script = script;
    peer->next = script->peers;
    script->peers = peer;
    uv_tcp_init(&script->loop, &peer->tcp);
    peer->tcp.data = peer;
    assert_int_equal(uv_accept(listener, (uv_stream_t *)&peer->tcp), 0);
    uv_read_start((uv_stream_t *)&peer->tcp, on_allocate, on_read);
}

static int listen_on_loopback(struct script *script)
{
    struct sockaddr_in address;
    int size = sizeof address;
    uv_ip4_addr("127.0.0.1", 0, &address);
    uv_tcp_init(&script->loop, &script->listener);
    script->listener.data = script;
    assert_int_equal(uv_tcp_bind(&script->listener, (struct sockaddr *)&address, 0), 0);
    assert_int_equal(uv_listen((uv_stream_t *)&script->listener, 16, on_connection), 0);
    uv_tcp_getsockname(&script->listener, (struct sockaddr *)&address, &size);
    return ntohs(address.sin_port);
}

void script_start(struct script *script, const struct scene *scenes, const char *user)
{
    *script = (struct script){.scenes = scenes, .kubeconfig = "/tmp/kubeconfig-XXXXXX"};
    struct error error;
    require(loop_open(&script->loop, &error));
    AUTO_FREE char *text =
        mem_format("current-context: x\n"
                   "contexts: [{name: x, context: {cluster: c, user: u}}]\n"
                   "clusters: [{name: c, cluster: {server: 'http://127.0.0.1:%d'}}]\n"
                   "users: [{name: u, user: {%s}}]\n",
                   listen_on_loopback(script), user);
    close(mkstemp(script->kubeconfig));
    require(file_write(script->kubeconfig, slice_of(text), &error));
    struct kube_options options = {script->kubeconfig, "/nonexistent", SECOND};
    script->client = kube_client_new(&script->loop, &options, &error);
    unlink(script->kubeconfig);
    if (script->client == NULL) {
        fail_msg("%s", error.message);
    }
    alarm(60);
}

void script_turn(struct script *script)
{
    uv_run(&script->loop, UV_RUN_ONCE);
}

void script_stop(struct script *script)
{
    assert_null(script->scenes[script->played].expected);
    kube_client_free(script->client);
    for (struct peer *peer = script->peers; peer != NULL; peer = peer->next) {
        hang_up(peer);
    }
    uv_close((uv_handle_t *)&script->listener, NULL);
    loop_close(&script->loop);
    while (script->peers != NULL) {
        struct peer *peer = script->peers;
        script->peers = peer->next;
        buf_free(&peer->request);
        free(peer);
    }
    buf_free(&script->requests);
    alarm(0);
}
