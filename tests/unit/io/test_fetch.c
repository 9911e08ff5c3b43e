#include "unit.h"

#include <arpa/inet.h>
#include <unistd.h>

#include "base/buf.h"
#include "base/mem.h"
#include "io/fetch.h"
#include "io/loop.h"

/* A loopback peer that gives its one caller a canned answer, and what the call made of it. */
struct scene {
    struct slice answer; /* empty to say nothing */
    int listener;
    uv_thread_t peer;
    uv_loop_t loop;
    struct fetcher *fetcher;
    struct fetch *fetch;
    struct fetch_response response;
    struct buf body;
    int answers;
    bool called;
};

static void serve(void *context)
{
    struct scene *scene = context;
    int caller = accept(scene->listener, NULL, NULL);
    if (caller < 0) {
        return;
    }
    scene->called = true;
    char request[1024];
    if (read(caller, request, sizeof request) > 0 && scene->answer.len > 0) {
        send(caller, scene->answer.data, scene->answer.len, MSG_NOSIGNAL);
    }
    while (read(caller, request, sizeof request) > 0) {
    }
    close(caller);
}

static void on_done(void *context, const struct fetch_response *response)
{
    struct scene *scene = context;
    scene->answers++;
    scene->response = *response;
    buf_add_slice(&scene->body, response->body);
    fetcher_free(scene->fetcher);
}

static void play(struct scene *scene, struct fetch_request request)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t len = sizeof address;
    struct error error;
    scene->listener = socket(AF_INET, SOCK_STREAM, 0);
    require(bind(scene->listener, (struct sockaddr *)&address, len) == 0 &&
            listen(scene->listener, 1) == 0 &&
            getsockname(scene->listener, (struct sockaddr *)&address, &len) == 0 &&
            uv_thread_create(&scene->peer, serve, scene) == 0 && loop_open(&scene->loop, &error));

    AUTO_FREE char *url = mem_format("http://127.0.0.1:%d/", ntohs(address.sin_port));
    request.url = request.url != NULL ? request.url : url;
    request.timeout = request.timeout > 0 ? request.timeout : MINUTE;
    request.max_body = 4;
    request.on_done = on_done;
    request.context = scene;
    scene->fetcher = fetcher_new(&scene->loop);
    scene->fetch = fetch_start(scene->fetcher, &request);
    assert_int_equal(scene->answers, 0);
    loop_close(&scene->loop);

    shutdown(scene->listener, SHUT_RDWR);
    uv_thread_join(&scene->peer);
    close(scene->listener);
}

TEST(no_redirect_is_followed_and_no_proxy_taken)
{
    setenv("http_proxy", "http://127.0.0.1:1", 1);
    struct scene scene = {.answer =
                              SLICE("HTTP/1.1 307 Moved\r\nLocation: /other\r\nRetry-After: 7\r\n"
                                    "Content-Length: 4\r\n\r\nbody")};
    play(&scene, (struct fetch_request){.method = "POST", .body = SLICE("{}")});
    assert_int_equal(scene.response.outcome, FETCH_ANSWERED);
    assert_int_equal(scene.response.status, 307);
    assert_int_equal(scene.response.retry_after, 7 * SECOND);
    assert_string_equal(buf_text(&scene.body), "body");
    buf_free(&scene.body);
}

TEST(an_answer_has_a_limit)
{
    struct scene scene = {.answer = SLICE("HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\n12345")};
    play(&scene, (struct fetch_request){0});
    assert_int_equal(scene.response.outcome, FETCH_TOO_LARGE);
}

#define GZIPPED(len) "HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\nContent-Length: " #len "\r\n\r\n"

TEST(gzip_is_undone_before_the_limit_applies)
{
    struct scene small = {
        .answer = SLICE(GZIPPED(24) "\x1f\x8b\x08\x00\x00\x00\x00\x00\x02\x03\x4b\xca"
                                    "\x4f\xa9\x04\x00\xb2\x0b\xa8\xdb\x04\x00\x00\x00")};
    play(&small, (struct fetch_request){.gzip = true});
    assert_string_equal(buf_text(&small.body), "body");
    buf_free(&small.body);

    struct scene thousand = {
        .answer = SLICE(GZIPPED(29) "\x1f\x8b\x08\x00\x00\x00\x00\x00\x02\x03\xab\xa8"
                                    "\x18\x05\xa3\x60\x14\x0c\x77\x00\x00\xe6\xc9\x41"
                                    "\x3b\xe8\x03\x00\x00")};
    play(&thousand, (struct fetch_request){.gzip = true});
    assert_int_equal(thousand.response.outcome, FETCH_TOO_LARGE);
}

TEST(silence_times_out)
{
    struct scene scene = {0};
    play(&scene, (struct fetch_request){.timeout = 50 * MILLISECOND});
    assert_int_equal(scene.response.outcome, FETCH_TIMED_OUT);
}

TEST(a_call_that_is_overdue_before_the_loop_runs_is_not_sent)
{
    struct scene scene = {.answer = SLICE("HTTP/1.1 204 None\r\n\r\n")};
    play(&scene, (struct fetch_request){.timeout = 1});
    assert_int_equal(scene.response.outcome, FETCH_TIMED_OUT);
    assert_false(scene.called);
}

TEST(other_schemes_and_split_headers_are_refused)
{
    struct scene file = {0};
    play(&file, (struct fetch_request){.url = "file:///dev/null"});
    assert_int_equal(file.response.outcome, FETCH_FAILED);

    struct scene header = {.answer = SLICE("HTTP/1.1 204 None\r\n\r\n")};
    play(&header, (struct fetch_request){.headers = (const char *[]){"A: b\r\nC: d", NULL}});
    assert_int_equal(header.response.outcome, FETCH_FAILED);
}

static void cancel_on_data(void *context, struct slice data)
{
    struct scene *scene = context;
    buf_add_slice(&scene->body, data);
    fetch_cancel(scene->fetch);
    fetcher_free(scene->fetcher);
}

TEST(a_stream_can_cancel_itself)
{
    struct scene scene = {.answer = SLICE("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"
                                          "5\r\nfirst\r\n6\r\nsecond\r\n")};
    play(&scene, (struct fetch_request){.on_data = cancel_on_data});
    assert_string_equal(buf_text(&scene.body), "first");
    assert_int_equal(scene.answers, 0);
    buf_free(&scene.body);
}

TEST(base_urls_are_checked)
{
    struct error error;
    AUTO_FREE char *url = fetch_base_url("https://[::1]:8/prefix//", &error);
    assert_string_equal(url, "https://[::1]:8/prefix");
    static const char *const bad[] = {"localhost:80",          "ftp://localhost",    "http://",
                                      "http://u:pw@localhost", "http://localhost/?", "http://a b"};
    for (size_t i = 0; i < ARRAY_LEN(bad); i++) {
        assert_null(fetch_base_url(bad[i], &error));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_redirect_is_followed_and_no_proxy_taken),
        cmocka_unit_test(an_answer_has_a_limit),
        cmocka_unit_test(gzip_is_undone_before_the_limit_applies),
        cmocka_unit_test(silence_times_out),
        cmocka_unit_test(a_call_that_is_overdue_before_the_loop_runs_is_not_sent),
        cmocka_unit_test(other_schemes_and_split_headers_are_refused),
        cmocka_unit_test(a_stream_can_cancel_itself),
        cmocka_unit_test(base_urls_are_checked),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
