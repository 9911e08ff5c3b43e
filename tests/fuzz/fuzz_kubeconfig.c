/* Kubeconfig files, two at a time, and a plugin's answer. No file is opened and nothing is run. */
#include "fuzz.h"

#include "base/text.h"
#include "kube/credentials.h"
#include "kube/kubeconfig.h"

static void require_safe_headers(const struct kube_access *access)
{
    fuzz_require(access->token.text.len == 0 || text_is_token(buf_slice(&access->token.text)));
    for (size_t i = 0; i < access->impersonation.count; i++) {
        fuzz_require(strpbrk(access->impersonation.items[i], "\r\n") == NULL);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct slice rest = {(const char *)data, size};
    struct slice first = slice_split(&rest, '\f');
    const struct kubeconfig_text files[] = {{"a/config", first}, {"config", rest}};
    struct error error;
    CLEANUP(kube_access_free) struct kube_access access = {0};
    if (kubeconfig_parse(files, ARRAY_LEN(files), &access, &error)) {
        fuzz_require(access.server != NULL);
        require_safe_headers(&access);
    }

    CLEANUP(kube_access_free) struct kube_access renewed = {.plugin.api_version = "v1"};
    nanos expires = 0;
    if (kube_credentials_parse(first, &renewed, &expires, &error)) {
        require_safe_headers(&renewed);
    }
    return 0;
}
