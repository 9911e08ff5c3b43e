#include "unit.h"

#include "kube/request.h"

static void check_path(struct kube_request request, const char *expected)
{
    AUTO_BUF struct buf path = {0};
    struct error error;
    assert_true(kube_request_path(&path, &request, &error));
    assert_string_equal(buf_text(&path), expected);
}

TEST(paths_follow_the_group_and_the_scope)
{
    check_path((struct kube_request){.resource = {"v1", "pods"}, .query = "limit=1"},
               "/api/v1/pods?limit=1");
    check_path((struct kube_request){.resource = {"policy/v1", NULL}}, "/apis/policy/v1");
    check_path((struct kube_request){.resource = {"g.io/v1", "things"},
                                     .namespace = "n",
                                     .name = "a?b#c d",
                                     .subresource = "status"},
               "/apis/g.io/v1/namespaces/n/things/a%3Fb%23c%20d/status");
}

TEST(a_name_cannot_reach_another_path)
{
    const char *names[] = {"", ".", "..", "a/status", "%2e%2e"};
    for (size_t i = 0; i < 2 * ARRAY_LEN(names); i++) {
        struct kube_request request = {.resource = {"v1", "pods"}, .namespace = "n", .name = "p"};
        *(i % 2 == 0 ? &request.name : &request.namespace) = names[i / 2];
        AUTO_BUF struct buf path = {0};
        struct error error;
        assert_false(kube_request_path(&path, &request, &error));
        assert_contains(error.message, "cannot be the name");
    }
}

static void check_description(int status, const char *body, const char *expected)
{
    struct error error;
    AUTO_JSON cJSON *tree = json_parse(slice_of(body), NULL, &error);
    kube_status_describe(&error, status, tree);
    assert_string_equal(error.message, expected);
}

TEST(a_failure_is_one_readable_line)
{
    check_description(404, "{\"kind\":\"Status\",\"message\":\"pods \\\"p\\\" not found\"}",
                      "pods \"p\" not found (HTTP 404)");
    check_description(502, "<html>", "the API server answered HTTP 502");
    check_description(500, "{\"message\":\"not a Status\"}", "the API server answered HTTP 500");
    check_description(401, "{\"kind\":\"Status\",\"message\":\"Unauthorized\"}",
                      "the API server does not accept our credentials (HTTP 401)");
}

TEST(a_failure_never_quotes_an_object)
{
    check_description(422, "{\"kind\":\"Status\",\"message\":\"Invalid value: {password:x}\"}",
                      "Invalid value: ... (HTTP 422)");
    check_description(422, "{\"kind\":\"Status\",\"message\":\"Invalid value: map[password:x]\"}",
                      "Invalid value: ... (HTTP 422)");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(paths_follow_the_group_and_the_scope),
        cmocka_unit_test(a_name_cannot_reach_another_path),
        cmocka_unit_test(a_failure_is_one_readable_line),
        cmocka_unit_test(a_failure_never_quotes_an_object),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
