#include "unit.h"

#include "kube/list.h"
#include "script.h"

#define PODS                                                                                       \
    {                                                                                              \
        "v1", "pods"                                                                               \
    }
#define SHELL_PLUGIN(code)                                                                         \
    "exec: {apiVersion: client.authentication.k8s.io/v1, command: sh, args: [-c, '" code "']}"
/* Its process id makes each run's token new. */
#define TOKEN_PLUGIN                                                                               \
    SHELL_PLUGIN("printf ''{\"kind\":\"ExecCredential\",\"apiVersion\":"                           \
                 "\"client.authentication.k8s.io/v1\",\"status\":{\"token\":\"run-%s\"}}'' $$")

static const struct scene silence[] = {{0}};

struct result {
    size_t done;
    int status;
    nanos retry_after;
    struct error text; /* the failure, or else the object's name or the list's version */
    struct buf names;
};

static void on_done(void *context, const struct kube_response *response)
{
    struct result *result = context;
    result->done++;
    result->status = response->status;
    result->retry_after = response->retry_after;
    error_set(&result->text, "%s",
              response->failure != NULL ? response->failure : json_text(response->object, "name"));
}

static struct result call(struct script *script, struct kube_request request)
{
    struct result result = {0};
    request.resource = (struct kube_resource)PODS;
    request.on_done = on_done;
    request.context = &result;
    kube_call_start(script->client, &request);
    assert_int_equal(result.done, 0);
    while (result.done == 0) {
        script_turn(script);
    }
    return result;
}

TEST(each_verb_has_its_method_and_type)
{
    static const struct scene scenes[] = {
        {"GET /api/v1/pods/p ", .status = 200, "{\"name\":\"got\"}"},
        {"POST /api/v1/pods ", .status = 201, "{\"name\":\"created\"}"},
        {"PUT /api/v1/pods/p ", .status = 200, "{\"name\":\"updated\"}"},
        {"PATCH /api/v1/pods/p/status ", .status = 200, "{\"name\":\"patched\"}"},
        {0},
    };
    struct script script;
    script_start(&script, scenes, "token: t0ken, as: alice, as-groups: [a, b]");
    AUTO_JSON cJSON *body = cJSON_CreateObject();
    cJSON_AddNullToObject(body, "gone");
    struct kube_request requests[] = {
        {.name = "p"},
        {.verb = KUBE_CREATE, .body = body},
        {.verb = KUBE_UPDATE, .name = "p", .body = body},
        {.verb = KUBE_PATCH, .name = "p", .subresource = "status", .body = body},
    };
    for (size_t i = 0; i < ARRAY_LEN(requests); i++) {
        script.requests.len = 0;
        struct result result = call(&script, requests[i]);
        assert_contains(scenes[i].body, result.text.message);
    }
    const char *patch = buf_text(&script.requests);
    assert_contains(patch, "Content-Type: application/merge-patch+json\r\n");
    assert_contains(patch, "Authorization: Bearer t0ken\r\n");
    assert_contains(patch,
                    "Impersonate-User: alice\r\nImpersonate-Group: a\r\nImpersonate-Group: b");
    assert_contains(patch, "gzip");
    assert_contains(patch, "User-Agent: kube_test_client/");
    assert_contains(patch, "\r\n\r\n{\"gone\":null}");
    script_stop(&script);
}

TEST(failures_come_with_their_status_and_wait)
{
    static const struct scene scenes[] = {
        {"GET", 429, "slow down", .header = "Retry-After: 7\r\n"},
        {"GET", .status = 429, "{\"kind\":\"Status\",\"details\":{\"retryAfterSeconds\":3}}"},
        {"GET", .status = 401, "{}"},
        {"GET", .status = 200, "<html>"},
        {"GET", 200, "{", .ending = ENDS_CUT},
        {0},
    };
    struct script script;
    script_start(&script, scenes, "token: t");
    struct kube_request get = {.name = "p"};
    assert_int_equal(call(&script, get).retry_after, 7 * SECOND);
    assert_int_equal(call(&script, get).retry_after, 3 * SECOND);
    assert_int_equal(call(&script, get).status, 401);
    struct result result = call(&script, get);
    assert_int_equal(result.status, 0);
    assert_contains(result.text.message, "cannot read");
    result = call(&script, get);
    assert_int_equal(result.status, 0);
    assert_contains(result.text.message, "no answer from http://127.0.0.1");
    result = call(&script, (struct kube_request){.name = ".."});
    assert_contains(result.text.message, "cannot be the name");
    result = call(&script, (struct kube_request){.timeout = 50 * MILLISECOND});
    assert_contains(result.text.message, "no answer");
    script_stop(&script);
}

TEST(a_cancelled_call_never_reports)
{
    struct script script;
    script_start(&script, silence, "");
    struct result result = {0};
    struct kube_request request = {
        .resource = PODS, .timeout = MILLISECOND, .on_done = on_done, .context = &result};
    kube_call_cancel(kube_call_start(script.client, &request));
    call(&script, (struct kube_request){.timeout = 50 * MILLISECOND});
    kube_call_start(script.client, &request);
    script_stop(&script);
    assert_int_equal(result.done, 0);
}

static size_t count_tokens(const char *requests)
{
    size_t count = 0;
    long last = 0;
    for (const char *at = requests; (at = strstr(at, "Bearer run-")) != NULL; at++) {
        long run = strtol(at + strlen("Bearer run-"), NULL, 10);
        count += run != last;
        last = run;
    }
    return count;
}

TEST(a_plugin_runs_once_until_its_token_is_refused)
{
    static const struct scene scenes[] = {
        {"GET", .status = 200, "{\"name\":\"\"}"},
        {"GET", .status = 200, "{\"name\":\"\"}"},
        {"GET", .status = 401, "{}"},
        {"GET", .status = 200, "{\"name\":\"\"}"},
        {"GET", .status = 401, "{}"},
        {"GET", .status = 401, "{}"},
        {0},
    };
    struct script script;
    script_start(&script, scenes, TOKEN_PLUGIN);
    struct result both = {0};
    struct kube_request request = {.resource = PODS, .on_done = on_done, .context = &both};
    kube_call_start(script.client, &request);
    kube_call_start(script.client, &request);
    while (both.done < 2) {
        script_turn(&script);
    }
    assert_int_equal(count_tokens(buf_text(&script.requests)), 1);
    assert_int_equal(call(&script, request).status, 200);
    assert_int_equal(count_tokens(buf_text(&script.requests)), 2);
    assert_int_equal(call(&script, request).status, 401);
    script_stop(&script);
}

TEST(a_failing_plugin_fails_the_call_with_the_cause)
{
    static const char *const cases[][2] = {
        {SHELL_PLUGIN("exit 3"), "exec plugin sh: it ended with status 3"},
        {SHELL_PLUGIN("echo hello"), "did not print JSON"},
        {SHELL_PLUGIN("exec yes"), "more than 256 KiB"},
        {"exec: {apiVersion: client.authentication.k8s.io/v1, command: /nonexistent, "
         "installHint: ask your admin}",
         "ask your admin"},
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        struct script script;
        script_start(&script, silence, cases[i][0]);
        struct result result = call(&script, (struct kube_request){0});
        assert_contains(result.text.message, cases[i][1]);
        assert_int_equal(script.requests.len, 0);
        script_stop(&script);
    }
}

TEST(a_hung_plugin_blocks_neither_the_loop_nor_the_exit)
{
    struct script script;
    script_start(&script, silence, SHELL_PLUGIN("exec sleep 100"));
    struct result result = call(&script, (struct kube_request){.timeout = 50 * MILLISECOND});
    assert_contains(result.text.message, "timed out waiting for the exec plugin");
    script_stop(&script);
}

static void on_item(void *context, const cJSON *object)
{
    struct result *result = context;
    buf_add_text(&result->names, json_text(object, "metadata.name"));
}

static void on_listed(void *context, const struct kube_list_result *listed)
{
    struct result *result = context;
    result->done++;
    error_set(&result->text, "%s",
              listed->failure != NULL ? listed->failure : listed->resource_version);
}

static void check_list(const struct scene *scenes, const char *names, const char *text)
{
    struct script script;
    script_start(&script, scenes, "");
    struct result result = {0};
    kube_list_start(script.client, &(struct kube_list_options){.resource = PODS,
                                                               .namespace = "n",
                                                               .page_size = 2,
                                                               .on_object = on_item,
                                                               .on_done = on_listed,
                                                               .context = &result});
    while (result.done == 0) {
        script_turn(&script);
    }
    assert_string_equal(buf_text(&result.names), names);
    assert_contains(result.text.message, text);
    buf_free(&result.names);
    script_stop(&script);
}

#define ITEM(name) "{\"metadata\":{\"name\":\"" name "\"}}"
#define PAGE(items, next)                                                                          \
    "{\"items\":[" items "],\"metadata\":{\"resourceVersion\":\"v9\",\"continue\":\"" next "\"}}"

TEST(a_list_outlasts_bad_items_throttling_and_an_expired_token)
{
    static const struct scene scenes[] = {
        {"GET /api/v1/namespaces/n/pods?limit=2 ", .status = 200, PAGE(ITEM("a") ",{}", "x+=")},
        {"limit=2&continue=x%2B%3D ", .status = 429, "{}"},
        {"continue=x%2B%3D ", .status = 410, "{\"metadata\":{\"continue\":\"fresh\"}}"},
        {"continue=fresh ", .status = 200, PAGE("{\"bad\":1e999}," ITEM("b"), "")},
        {0},
    };
    check_list(scenes, "ab", "v9");
}

TEST(what_is_not_a_list_is_not_an_empty_list)
{
    static const char *const cases[][2] = {
        {"{}", "no items"},
        {"{\"items\":[]}", "no resourceVersion"},
        {"<html>", "cannot read"},
        {"", "cannot read"},
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        check_list((struct scene[]){{"GET", .status = 200, cases[i][0]}, {0}}, "", cases[i][1]);
    }
    check_list((struct scene[]){{"GET", .status = 200, PAGE("", "x")},
                                {"GET", .status = 200, PAGE("", "x")},
                                {0}},
               "", "repeats its continue token");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_verb_has_its_method_and_type),
        cmocka_unit_test(failures_come_with_their_status_and_wait),
        cmocka_unit_test(a_cancelled_call_never_reports),
        cmocka_unit_test(a_plugin_runs_once_until_its_token_is_refused),
        cmocka_unit_test(a_failing_plugin_fails_the_call_with_the_cause),
        cmocka_unit_test(a_hung_plugin_blocks_neither_the_loop_nor_the_exit),
        cmocka_unit_test(a_list_outlasts_bad_items_throttling_and_an_expired_token),
        cmocka_unit_test(what_is_not_a_list_is_not_an_empty_list),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
