#include "base/mem.h"
#include "io/fetch.h"
#include "io/loop.h"
#include "serve/probes.h"
#include "unit.h"

struct scene {
    uv_loop_t loop;
    struct probes *probes;
    uint16_t port;
    const char *unready;
    char heard[256];
};

static const char *why_unready(void *context)
{
    return ((struct scene *)context)->unready;
}

static void write_text(void *context, struct buf *out)
{
    (void)context;
    buf_add_text(out, "text");
}

/* Of what the loop polls, only the listener is a socket. */
static void note_port(uv_handle_t *handle, void *context)
{
    int fd = -1;
    struct sockaddr_in6 bound = {0}; /* IPv4 has its port in the same place */
    if (uv_fileno(handle, &fd) == 0 &&
        getsockname(fd, (struct sockaddr *)&bound, &(socklen_t){sizeof bound}) == 0) {
        ((struct scene *)context)->port = ntohs(bound.sin6_port);
    }
}

static void open_scene(struct scene *scene, const char *address, struct probes_options options)
{
    struct error error;
    *scene = (struct scene){0};
    options.name = "probes";
    options.context = scene;
    require(loop_open(&scene->loop, &error) && address_parse(address, &options.address, &error));
    scene->probes = probes_new(&scene->loop, &options, &error);
    require(scene->probes != NULL);
    uv_walk(&scene->loop, note_port, scene);
    require(scene->port != 0);
}

static void close_scene(struct scene *scene)
{
    probes_free(scene->probes);
    loop_close(&scene->loop);
}

static void on_done(void *context, const struct fetch_response *response)
{
    struct scene *scene = context;
    snprintf(scene->heard, sizeof scene->heard, "%d %.*s", response->status,
             SLICE_ARGS(response->body));
    uv_stop(&scene->loop);
}

static const char *get(struct scene *scene, const char *host, const char *path, const char *header)
{
    AUTO_FREE char *url = mem_format("http://%s:%u%s", host, scene->port, path);
    struct fetcher *fetcher = fetcher_new(&scene->loop);
    fetch_start(fetcher, &(struct fetch_request){.url = url,
                                                 .headers = (const char *[]){header, NULL},
                                                 .timeout = MINUTE,
                                                 .max_body = KIB,
                                                 .on_done = on_done,
                                                 .context = scene});
    uv_run(&scene->loop, UV_RUN_DEFAULT);
    fetcher_free(fetcher);
    return scene->heard;
}

static bool has_ipv6_loopback(void)
{
    uv_interface_address_t *addresses = NULL;
    int count = 0;
    bool has_it = false;
    require(uv_interface_addresses(&addresses, &count) == 0);
    for (int i = 0; i < count; i++) {
        has_it |= addresses[i].is_internal && addresses[i].address.address6.sin6_family == AF_INET6;
    }
    uv_free_interface_addresses(addresses, count);
    return has_it;
}

TEST(readiness_gives_its_reason_and_absent_routes_are_not_served)
{
    struct scene scene;
    open_scene(&scene, "localhost:0", (struct probes_options){.why_unready = why_unready});
    assert_string_equal(get(&scene, "127.0.0.1", "/readyz", NULL), "200 ok\n");
    scene.unready = "still listing";
    assert_string_equal(get(&scene, "127.0.0.1", "/readyz", NULL), "503 still listing\n");
    assert_string_equal(get(&scene, "127.0.0.1", "/healthz", NULL), "200 ok\n");
    assert_string_equal(get(&scene, "127.0.0.1", "/metrics", NULL),
                        "404 {\"detail\":\"this port has no such route\"}");
    close_scene(&scene);
}

TEST(the_page_and_the_metrics_need_the_password)
{
    struct scene scene;
    open_scene(&scene, "127.0.0.1:0",
               (struct probes_options){.write_metrics = write_text,
                                       .write_page = write_text,
                                       .username = "a",
                                       .password = "b:c"});
    static const char *const paths[] = {"/", "/metrics"};
    for (size_t i = 0; i < ARRAY_LEN(paths); i++) {
        assert_string_equal(get(&scene, "127.0.0.1", paths[i], "Authorization: basic YTpiOmM="),
                            "200 text");
        assert_memory_equal(get(&scene, "127.0.0.1", paths[i], "Authorization: Bearer YTpiOmM="),
                            "401", 3);
    }
    close_scene(&scene);
}

TEST(an_address_with_no_host_serves_both_ip_versions)
{
    struct scene scene;
    open_scene(&scene, ":0", (struct probes_options){.why_unready = why_unready});
    assert_string_equal(get(&scene, "127.0.0.1", "/healthz", NULL), "200 ok\n");
    if (has_ipv6_loopback()) {
        assert_string_equal(get(&scene, "[::1]", "/healthz", NULL), "200 ok\n");
    }
    close_scene(&scene);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(readiness_gives_its_reason_and_absent_routes_are_not_served),
        cmocka_unit_test(the_page_and_the_metrics_need_the_password),
        cmocka_unit_test(an_address_with_no_host_serves_both_ip_versions),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
