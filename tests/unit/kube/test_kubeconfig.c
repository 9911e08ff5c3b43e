#include "unit.h"

#include "base/mem.h"
#include "kube/credentials.h"
#include "kube/kubeconfig.h"

#define AUTO_ACCESS CLEANUP(kube_access_free)
#define SECRET "hunter2"
#define PEM "-----BEGIN X-----\n-----END X-----\n"
#define PEM_BASE64 "LS0tLS1CRUdJTiBYLS0tLS0KLS0tLS1FTkQgWC0tLS0tCg=="
#define SERVER "server: 'https://k:6443'"
#define EXEC_V1 "apiVersion: client.authentication.k8s.io/v1"

/* The cluster is on line 3, and the user on line 4. */
static bool parse(const char *cluster, const char *user, struct kube_access *access,
                  struct error *error)
{
    AUTO_FREE char *text = mem_format("current-context: x\n"
                                      "contexts: [{name: x, context: {cluster: c, user: u}}]\n"
                                      "clusters: [{name: c, cluster: {%s}}]\n"
                                      "users: [{name: u, user: {%s}}]\n",
                                      cluster, user);
    return kubeconfig_parse(&(struct kubeconfig_text){"/etc/kube/config", slice_of(text)}, 1,
                            access, error);
}

TEST(paths_are_relative_to_their_file)
{
    AUTO_ACCESS struct kube_access access = {0};
    struct error error;
    require(parse("server: 'https://k/prefix/', certificate-authority: ca.crt",
                  "tokenFile: ../token, token: old, client-certificate: /c.crt, client-key: d/k",
                  &access, &error));
    assert_string_equal(access.server, "https://k/prefix");
    assert_string_equal(access.ca.path, "/etc/kube/ca.crt");
    assert_string_equal(access.token.path, "/etc/kube/../token");
    assert_string_equal(access.certificate.path, "/c.crt");
    assert_string_equal(access.key.path, "/etc/kube/d/k");
    assert_null(access.namespace);
}

TEST(a_server_with_no_scheme_gets_tls)
{
    AUTO_ACCESS struct kube_access access = {0};
    struct error error;
    require(parse("server: 'k:6443'", "", &access, &error));
    assert_string_equal(access.server, "https://k:6443");
}

TEST(data_forms_are_decoded_and_empty_fields_are_absent)
{
    AUTO_ACCESS struct kube_access access = {0};
    struct error error;
    require(parse(SERVER ", certificate-authority: '', certificate-authority-data: " PEM_BASE64,
                  "token: \"007\\n\", username: '', as-user-extra: {}, as: ''", &access, &error));
    assert_string_equal(buf_text(&access.ca.text), PEM);
    assert_string_equal(buf_text(&access.token.text), "007");
    assert_int_equal(access.impersonation.count, 0);
}

TEST(the_first_file_to_give_a_name_wins)
{
    const struct kubeconfig_text files[] = {
        {"empty", SLICE("")},
        {"a/one", SLICE("current-context: ''\nclusters: null\n"
                        "users: [{name: u, user: {tokenFile: t}}]\n")},
        {"b/two", SLICE("current-context: x\n"
                        "clusters: [{name: c, cluster: {" SERVER ", certificate-authority: ca}}]\n"
                        "users: [{name: u, user: {token: loser}}]\n")},
        {"three", SLICE("current-context: y\n"
                        "contexts: [{name: x, context: {cluster: c, user: u, namespace: n}}]\n")},
    };
    AUTO_ACCESS struct kube_access access = {0};
    struct error error;
    require(kubeconfig_parse(files, ARRAY_LEN(files), &access, &error));
    assert_string_equal(access.token.path, "a/t");
    assert_string_equal(access.ca.path, "b/ca");
    assert_string_equal(access.namespace, "n");
}

TEST(a_plugin_is_found_on_the_path_or_beside_the_file)
{
    AUTO_ACCESS struct kube_access bare = {0};
    AUTO_ACCESS struct kube_access relative = {0};
    AUTO_ACCESS struct kube_access beaten = {0};
    struct error error;
    require(parse(SERVER,
                  "exec: {" EXEC_V1 ", command: aws, args: [eks, 007], env: [{name: A, value: 1}]}",
                  &bare, &error));
    assert_string_equal(bare.plugin.arguments[0], "aws");
    assert_string_equal(bare.plugin.arguments[2], "007");
    assert_null(bare.plugin.arguments[3]);
    assert_string_equal(bare.plugin.environment[0], "A=1");
    require(parse(SERVER, "exec: {" EXEC_V1 ", command: bin/x, env: null}", &relative, &error));
    assert_string_equal(relative.plugin.arguments[0], "/etc/kube/bin/x");
    require(parse(SERVER, "token: t, exec: {" EXEC_V1 ", command: aws}", &beaten, &error));
    assert_null(beaten.plugin.arguments);
}

TEST(a_wrong_entry_is_named_with_its_line_and_no_secret)
{
    static const char *const cases[][3] = {
        {"sever: x", "", "server"},
        {"", "", "server"},
        {"server: 'ftp://k'", "", "server"},
        {"server: 'https://me:" SECRET "@k'", "", "server"},
        {SERVER ", tls-server-name: 'a b'", "", "tls-server-name"},
        {SERVER ", certificate-authority-data: '!'", "", "not base64"},
        {SERVER ", certificate-authority-data: AAAA", "", "PEM"},
        {SERVER ", certificate-authority: a, certificate-authority-data: AAAA", "", "not both"},
        {SERVER ", certificate-authority: a, insecure-skip-tls-verify: true", "", "not both"},
        {SERVER, "token: \"" SECRET "\\r\\nX: y\"", "token"},
        {SERVER, "client-certificate: c", "go together"},
        {SERVER, "password: " SECRET, "password is not supported"},
        {SERVER, "auth-provider: {name: oidc}", "auth-provider is not supported"},
        {SERVER, "as: \"a\\nb\"", "one line"},
        {SERVER, "exec: {command: x}", "apiVersion"},
        {SERVER, "exec: {" EXEC_V1 "}", "needs a command"},
        {SERVER, "exec: {" EXEC_V1 ", command: x, interactiveMode: Always}", "no terminal"},
        {SERVER, "exec: {" EXEC_V1 ", command: x, args: [[]]}", "args"},
        {SERVER, "exec: {" EXEC_V1 ", command: x, env: [{value: " SECRET "}]}", "needs a name"},
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        AUTO_ACCESS struct kube_access access = {0};
        struct error error;
        assert_false(parse(cases[i][0], cases[i][1], &access, &error));
        assert_contains(error.message, cases[i][1][0] == '\0' ? "/etc/kube/config: line 3: "
                                                              : "/etc/kube/config: line 4: ");
        assert_contains(error.message, cases[i][2]);
        assert_null(strstr(error.message, SECRET));
    }
}

TEST(a_wrong_reference_is_named)
{
    static const char *const cases[][2] = {
        {"", "current-context is not set"},
        {"current_context: x", "current-context is not set"},
        {"[]", "expected a mapping"},
        {"current-context: x", "no context named \"x\""},
        {"{current-context: x, contexts: [{name: x}]}", "no cluster with a server"},
        {"{current-context: x, contexts: [{name: x, context: {cluster: c}}]}",
         "no cluster named \"c\""},
        {"{current-context: x, contexts: [{name: x, context: c}]}", "context: expected a mapping"},
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        AUTO_ACCESS struct kube_access access = {0};
        struct error error;
        assert_false(kubeconfig_parse(&(struct kubeconfig_text){"f", slice_of(cases[i][0])}, 1,
                                      &access, &error));
        assert_contains(error.message, cases[i][1]);
    }
}

#define CREDENTIAL(status)                                                                         \
    "{\"kind\":\"ExecCredential\",\"apiVersion\":\"v\",\"status\":" status "}"

TEST(a_plugin_gives_a_token_that_may_expire)
{
    AUTO_ACCESS struct kube_access access = {.plugin.api_version = "v"};
    struct error error;
    nanos expires = 0;
    require(kube_credentials_parse(
        SLICE(CREDENTIAL("{\"token\":\"t\",\"expirationTimestamp\":\"1970-01-01T00:01:00Z\"}")),
        &access, &expires, &error));
    assert_string_equal(buf_text(&access.token.text), "t");
    assert_int_equal(expires, MINUTE);
    require(
        kube_credentials_parse(SLICE(CREDENTIAL("{\"token\":\"u\"}")), &access, &expires, &error));
    assert_int_equal(expires, INT64_MAX);
}

TEST(a_wrong_answer_from_a_plugin_is_not_quoted)
{
    static const char *const cases[][2] = {
        {SECRET, "did not print JSON"},
        {"{\"token\":\"" SECRET "\"}", "ExecCredential"},
        {CREDENTIAL("{}"), "neither"},
        {CREDENTIAL("{\"token\":\"" SECRET " x\"}"), "status.token"},
        {CREDENTIAL("{\"clientKeyData\":\"" SECRET "\"}"), "clientCertificateData"},
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        AUTO_ACCESS struct kube_access access = {.plugin.api_version = "v"};
        struct error error;
        nanos expires = 0;
        assert_false(kube_credentials_parse(slice_of(cases[i][0]), &access, &expires, &error));
        assert_contains(error.message, cases[i][1]);
        assert_null(strstr(error.message, SECRET));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(paths_are_relative_to_their_file),
        cmocka_unit_test(a_server_with_no_scheme_gets_tls),
        cmocka_unit_test(data_forms_are_decoded_and_empty_fields_are_absent),
        cmocka_unit_test(the_first_file_to_give_a_name_wins),
        cmocka_unit_test(a_plugin_is_found_on_the_path_or_beside_the_file),
        cmocka_unit_test(a_wrong_entry_is_named_with_its_line_and_no_secret),
        cmocka_unit_test(a_wrong_reference_is_named),
        cmocka_unit_test(a_plugin_gives_a_token_that_may_expire),
        cmocka_unit_test(a_wrong_answer_from_a_plugin_is_not_quoted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
