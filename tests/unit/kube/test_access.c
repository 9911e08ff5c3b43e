#include "unit.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "kube/access.h"

#define AUTO_ACCESS CLEANUP(kube_access_free)
#define KUBECONFIG(context)                                                                        \
    "{current-context: x, contexts: [{name: x, context: {cluster: c" context "}}],"                \
    " clusters: [{name: c, cluster: {server: 'https://configured'}}]}"

static char folder[] = "/tmp/kube-access-XXXXXX";
static const char *const files[][2] = {
    {"token", "t\n"},
    {"ca.crt", "-----BEGIN X-----\n-----END X-----\n"},
    {"namespace", "of-the-pod\n"},
    {"named", KUBECONFIG(", namespace: of-the-context")},
    {".kube/config", KUBECONFIG("")},
};

static int make_files(void **state)
{
    (void)state;
    require(mkdtemp(folder) != NULL && chdir(folder) == 0 && mkdir(".kube", 0700) == 0);
    for (size_t i = 0; i < ARRAY_LEN(files); i++) {
        struct error error;
        require(file_write(files[i][0], slice_of(files[i][1]), &error));
    }
    return 0;
}

static int remove_files(void **state)
{
    (void)state;
    for (size_t i = 0; i < ARRAY_LEN(files); i++) {
        unlink(files[i][0]);
    }
    return rmdir(".kube") | chdir("/") | rmdir(folder);
}

struct setting {
    const char *kubeconfig, *account, *host, *home;
};

static bool load(struct setting setting, struct kube_access *access, struct error *error)
{
    setenv("KUBERNETES_SERVICE_HOST", setting.host, 1);
    setenv("KUBERNETES_SERVICE_PORT", "6443", 1);
    setenv("HOME", setting.home, 1);
    struct kube_options options = {setting.kubeconfig, setting.account, MINUTE};
    return kube_access_load(access, &options, error);
}

TEST(the_flag_beats_the_pod_which_beats_the_home_folder)
{
    static const struct {
        struct setting setting;
        const char *server, *namespace;
    } cases[] = {
        {{"named", ".", "10.0.0.1", "."}, "https://configured", "of-the-context"},
        {{"absent::.kube/config", ".", "10.0.0.1", ""}, "https://configured", "of-the-pod"},
        {{NULL, ".", "10.0.0.1", "."}, "https://10.0.0.1:6443", "of-the-pod"},
        {{NULL, ".", "fd00::1", "."}, "https://[fd00::1]:6443", "of-the-pod"},
        {{NULL, "absent", "10.0.0.1", "."}, "https://configured", "default"},
        {{NULL, "absent", "", "."}, "https://configured", "default"},
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        AUTO_ACCESS struct kube_access access = {0};
        struct error error;
        require(load(cases[i].setting, &access, &error));
        assert_string_equal(access.server, cases[i].server);
        assert_string_equal(access.namespace, cases[i].namespace);
    }
}

TEST(having_no_way_in_says_what_to_set)
{
    static const struct {
        struct setting setting;
        const char *cause;
    } cases[] = {
        {{"absent", ".", "10.0.0.1", "."}, "absent"},
        {{"absent:gone", ".", "10.0.0.1", "."}, "none of the kubeconfig files exists"},
        {{NULL, ".", "a b", ""}, "KUBERNETES_SERVICE_HOST"},
        {{NULL, "absent", "10.0.0.1", ""}, "automountServiceAccountToken"},
        {{NULL, ".", "", "absent"}, "set --kubeconfig"},
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        AUTO_ACCESS struct kube_access access = {0};
        struct error error;
        assert_false(load(cases[i].setting, &access, &error));
        assert_contains(error.message, cases[i].cause);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_flag_beats_the_pod_which_beats_the_home_folder),
        cmocka_unit_test(having_no_way_in_says_what_to_set),
    };
    return cmocka_run_group_tests(tests, make_files, remove_files);
}
