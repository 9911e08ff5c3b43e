/* The client with no server: its options, its callbacks, and look-ups by a resolver of our own. */
#include "unit.h"

#include <netdb.h>
#include <netinet/in.h>
#include <poll.h>
#include <scoring.h>
#include <semaphore.h>
#include <stdio.h>
#include <unistd.h>

#include "base/macros.h"

static sem_t may_answer;

/* These two replace the C library's. No name is ever sent to a real resolver. */
int getaddrinfo(const char *name, const char *service, const struct addrinfo *req,
                struct addrinfo **pai)
{
    (void)req;
    static struct sockaddr_in addresses[2];
    static struct addrinfo list[2];
    if (strcmp(name, "slow.test") == 0) {
        sem_wait(&may_answer);
    }
    if (strcmp(name, "twice.test") != 0 && strcmp(name, "twice.test.") != 0) {
        return EAI_NONAME;
    }
    /* Port 0 refuses every connection. */
    addresses[1].sin_port = htons((uint16_t)strtoul(service, NULL, 10));
    for (size_t i = 0; i < 2; i++) {
        addresses[i].sin_family = AF_INET;
        addresses[i].sin_addr.s_addr = htonl(INADDR_LOOPBACK);
        list[i] = (struct addrinfo){.ai_family = AF_INET,
                                    .ai_addr = (struct sockaddr *)&addresses[i],
                                    .ai_addrlen = sizeof addresses[i],
                                    .ai_next = i == 0 ? &list[1] : NULL};
    }
    *pai = list;
    return 0;
}

void freeaddrinfo(struct addrinfo *ai)
{
    (void)ai;
}

static struct scoring_client *new_client(const char *url, struct scoring_error *error)
{
    return scoring_client_new(
        &(struct scoring_options){.size = sizeof(struct scoring_options), .url = url}, error);
}

static bool is_readable(const struct scoring_client *client, int timeout_ms)
{
    return poll(&(struct pollfd){.fd = scoring_client_fd(client), .events = POLLIN}, 1,
                timeout_ms) == 1;
}

TEST(urls_are_checked)
{
    const char *good[] = {"http://a", "HTTPS://a.b:1/", "http://[::1]", "http://[::1]:8",
                          " http://a:80\n"};
    for (size_t i = 0; i < ARRAY_LEN(good); i++) {
        struct scoring_client *client = new_client(good[i], NULL);
        assert_non_null(client);
        scoring_client_free(client);
    }
    const char *bad[][2] = {
        {NULL, "http://"},          {"a:80", "http://"},          {"grpc://a", "http://"},
        {"http://", "host"},        {"http://:80", "host"},       {"http://a:0", "port"},
        {"http://a:65536", "port"}, {"http://::1", "host"},       {"http://a b", "host"},
        {"http://a/v1", "path"},    {"http://a?secret", "query"}, {"http://u:secret@a", "password"},
    };
    for (size_t i = 0; i < ARRAY_LEN(bad); i++) {
        struct scoring_error error;
        assert_null(new_client(bad[i][0], &error));
        assert_int_equal(error.code, SCORING_INVALID_ARGUMENT);
        assert_contains(error.message, bad[i][1]);
        assert_null(strstr(error.message, "secret"));
    }
}

TEST(options_may_grow)
{
    struct {
        struct scoring_options known;
        uint64_t later;
    } options = {.known = {.size = sizeof options, .url = "http://a"}};
    struct scoring_client *client = scoring_client_new(&options.known, NULL);
    assert_non_null(client);
    scoring_client_free(client);

    struct scoring_error error;
    options.later = 1;
    assert_null(scoring_client_new(&options.known, &error));
    assert_contains(error.message, "does not have");
    options.known.size = 0;
    assert_null(scoring_client_new(&options.known, &error));
    assert_contains(error.message, "options.size");
}

TEST(the_options_of_place_may_grow)
{
    struct scoring_client *client = new_client("http://none.test", NULL);
    const struct scoring_work work = {0};
    struct {
        struct scoring_place_options known;
        uint64_t later;
    } options = {.known.size = sizeof options, .later = 1};
    assert_contains(
        scoring_wait(scoring_place_with(client, &work, &options.known, 0))->error.message,
        "does not have");
    options.later = 0;
    options.known.exclude_count = 1;
    assert_contains(
        scoring_wait(scoring_place_with(client, &work, &options.known, 0))->error.message,
        "an array is NULL");
    assert_contains(scoring_wait(scoring_place_with(client, &work, NULL, 0))->error.message,
                    "options.size");
    scoring_client_free(client);
}

/* Programs that are already built rely on these. */
TEST(layouts_are_frozen)
{
    const size_t word = sizeof(void *);
    assert_int_equal(sizeof(struct scoring_error), 520);
    assert_int_equal(sizeof(struct scoring_candidate), 5 * word);
    assert_int_equal(sizeof(struct scoring_set), 2 * word);
    assert_int_equal(sizeof(struct scoring_label), 2 * word);
    assert_int_equal(sizeof(struct scoring_pod), 6 * word + 8);
    assert_int_equal(offsetof(struct scoring_options, keepalive_ms), 7 * word + 4);
    assert_int_equal(offsetof(struct scoring_result, removed), 520 + 10 * word + 4);
    assert_int_equal(offsetof(struct scoring_ranking, candidates), 6 * word + 16);
    assert_int_equal(offsetof(struct scoring_row, ineligibility_reason),
                     offsetof(struct scoring_row, score) + 8 + 2 * word);
    assert_int_equal(offsetof(struct scoring_row, eligible), 3 * word + 1);
    assert_int_equal(offsetof(struct scoring_part, value), word);
    assert_int_equal(offsetof(struct scoring_outcome, error), word);
    assert_int_equal(offsetof(struct scoring_verdict, reason), 3 * word);
}

TEST(tls_settings_are_never_ignored)
{
    struct scoring_client *client = new_client("http://a", NULL);
    struct scoring_error error;
    assert_false(scoring_client_set_tls(client, "ca", NULL, NULL, &error));
    assert_contains(error.message, "https://");
    scoring_client_free(client);
}

TEST(bad_arguments_are_the_result)
{
    struct scoring_client *client = new_client("http://none.test", NULL);
    const struct scoring_candidate later = {.name = "a", .reserved = {NULL, "x"}};
    const struct scoring_result *result = scoring_wait(scoring_evaluate(client, &later, 1, 0));
    assert_int_equal(result->error.cause, SCORING_CAUSE_ARGUMENT);
    assert_contains(result->error.message, "reserved");
    result = scoring_wait(scoring_evaluate(client, NULL, 1, 0));
    assert_contains(result->error.message, "NULL");
    result = scoring_wait(scoring_evaluate(client, &later, SIZE_MAX, 0));
    assert_contains(result->error.message, "64 MiB");
    result = scoring_wait(scoring_invalidate(client, "", 0));
    assert_int_equal(result->error.cause, SCORING_CAUSE_ARGUMENT);
    assert_int_equal(scoring_wait(NULL)->error.cause, SCORING_CAUSE_SYSTEM);
    assert_false(scoring_notify(NULL, NULL, NULL));
    scoring_client_free(client);
}

TEST(an_unknown_host_is_named)
{
    struct scoring_client *client = new_client("http://none.test", NULL);
    const struct scoring_result *result = scoring_wait(scoring_check_health(client, NULL, 60000));
    assert_int_equal(result->error.cause, SCORING_CAUSE_RESOLVE);
    assert_contains(result->error.message, "none.test");
    scoring_client_free(client);
}

TEST(a_stuck_look_up_blocks_nothing)
{
    struct scoring_client *client = new_client("http://slow.test", NULL);
    const struct scoring_result *result = scoring_wait(scoring_check_health(client, NULL, 300));
    assert_int_equal(result->error.cause, SCORING_CAUSE_TIMEOUT);
    scoring_client_free(client);
    sem_post(&may_answer);
}

/* A client with a call under way to `site`, at the port of a new listener. */
static struct scoring_client *call_listener(const char *site, int *listener)
{
    *listener = socket(AF_INET, SOCK_STREAM, 0);
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    require(bind(*listener, (struct sockaddr *)&address, size) == 0 && listen(*listener, 1) == 0 &&
            getsockname(*listener, (struct sockaddr *)&address, &size) == 0);
    char url[64];
    snprintf(url, sizeof url, "%s:%u", site, ntohs(address.sin_port));
    struct scoring_client *client = new_client(url, NULL);
    assert_non_null(scoring_check_health(client, NULL, 60000));
    return client;
}

static void process_until_readable(struct scoring_client *client, int fd)
{
    struct pollfd ready[] = {{fd, POLLIN, 0}, {scoring_client_fd(client), POLLIN, 0}};
    while (ready[0].revents == 0) {
        scoring_client_process(client);
        require(poll(ready, ARRAY_LEN(ready), 60000) > 0);
    }
}

TEST(the_next_address_is_tried)
{
    int listener;
    struct scoring_client *client = call_listener("http://twice.test", &listener);
    process_until_readable(client, listener);
    scoring_client_free(client);
    close(listener);
}

TEST(the_name_in_tls_has_no_final_dot)
{
    int listener;
    struct scoring_client *client = call_listener("https://twice.test.", &listener);
    process_until_readable(client, listener);
    int server = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
    process_until_readable(client, server);
    char hello[4096];
    ssize_t len = read(server, hello, sizeof hello);
    static const char counted_name[] = "\0\012twice.test";
    require(len > 0);
    assert_non_null(memmem(hello, (size_t)len, counted_name, sizeof counted_name - 1));
    scoring_client_free(client);
    close(server);
    close(listener);
}

struct scene {
    struct scoring_client *client;
    struct scoring_call *calls[3];
    int callbacks;
};

/* Frees its own call and the next, and starts one that has failed already. */
static void meddle(void *context, const struct scoring_result *result)
{
    struct scene *scene = context;
    assert_int_equal(result->error.cause, SCORING_CAUSE_ARGUMENT);
    assert_contains(scoring_wait(scene->calls[2])->error.message, "callback");
    scene->callbacks++;
    scoring_call_free(scene->calls[0]);
    scoring_call_free(scene->calls[1]);
    scene->calls[1] = NULL;
    scene->calls[0] = scoring_evaluate(scene->client, NULL, 1, 0);
    scoring_notify(scene->calls[0], meddle, scene);
}

TEST(a_callback_may_free_and_start_calls)
{
    struct scene scene = {.client = new_client("http://none.test", NULL)};
    assert_false(is_readable(scene.client, 0));
    for (size_t i = 0; i < ARRAY_LEN(scene.calls); i++) {
        scene.calls[i] = scoring_evaluate(scene.client, NULL, 1, 0);
    }
    scoring_notify(scene.calls[0], meddle, &scene);
    scoring_notify(scene.calls[1], meddle, &scene);
    for (int turn = 0; turn < 3; turn++) {
        assert_int_equal(scene.callbacks, turn);
        assert_true(is_readable(scene.client, 60000));
        scoring_client_process(scene.client);
    }
    scoring_call_free(scene.calls[0]);
    scoring_client_process(scene.client);
    assert_false(is_readable(scene.client, 0));
    scoring_client_free(scene.client);
}

static void free_other(void *other, const struct scoring_result *result)
{
    (void)result;
    scoring_call_free(other);
}

static void adopt_other(void *other, const struct scoring_result *result)
{
    (void)result;
    scoring_notify(other, free_other, NULL);
}

TEST(a_callback_may_end_a_wait_for_another_call)
{
    struct scoring_client *client = new_client("http://none.test", NULL);
    struct scoring_call *call = scoring_check_health(client, NULL, 60000);
    assert_true(scoring_notify(scoring_evaluate(client, NULL, 1, 0), free_other, call));
    const struct scoring_result *result = scoring_wait(call);
    assert_int_equal(result->error.code, SCORING_CANCELLED);
    assert_int_equal(result->error.cause, SCORING_CAUSE_FREED);

    call = scoring_check_health(client, NULL, 60000);
    scoring_notify(scoring_evaluate(client, NULL, 1, 0), adopt_other, call);
    assert_contains(scoring_wait(call)->error.message, "callback");
    scoring_client_free(client);
}

int main(void)
{
    sem_init(&may_answer, 0, 0);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(urls_are_checked),
        cmocka_unit_test(options_may_grow),
        cmocka_unit_test(the_options_of_place_may_grow),
        cmocka_unit_test(layouts_are_frozen),
        cmocka_unit_test(tls_settings_are_never_ignored),
        cmocka_unit_test(bad_arguments_are_the_result),
        cmocka_unit_test(an_unknown_host_is_named),
        cmocka_unit_test(a_stuck_look_up_blocks_nothing),
        cmocka_unit_test(the_next_address_is_tried),
        cmocka_unit_test(the_name_in_tls_has_no_final_dot),
        cmocka_unit_test(a_callback_may_free_and_start_calls),
        cmocka_unit_test(a_callback_may_end_a_wait_for_another_call),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
