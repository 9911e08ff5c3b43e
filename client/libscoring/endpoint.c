#include "endpoint.h"

#include <stdio.h>

#include "base/text.h"
#include "failure.h"

#define BAD_URL(error, why) FAILURE((error), SCORING_CAUSE_ARGUMENT, "the URL %s", why)

bool endpoint_parse(const char *url, struct endpoint *endpoint, struct scoring_error *error)
{
    struct slice rest = slice_trim(slice_of(url));
    struct slice scheme = slice_split(&rest, ':');
    endpoint->tls = slice_is_nocase(scheme, "https");
    if ((!endpoint->tls && !slice_is_nocase(scheme, "http")) || !slice_skip(&rest, "//")) {
        return BAD_URL(error, "must start with http:// or https://");
    }
    if (strchr(url, '@') != NULL) {
        return BAD_URL(error, "must not hold a user or a password");
    }
    struct slice authority = slice_split(&rest, '/');
    if (rest.len > 0 || strpbrk(url, "?#") != NULL) {
        return BAD_URL(error, "must not have a path, a query or a fragment");
    }
    if (authority.len == 0 || !text_is_token(authority)) {
        return BAD_URL(error, "needs a host, in ASCII");
    }

    bool has_port = authority.data[authority.len - 1] != ']' &&
                    memchr(authority.data, ':', authority.len) != NULL;
    const char *default_port = endpoint->tls ? ":443" : ":80";
    int len = snprintf(endpoint->authority, sizeof endpoint->authority, "%.*s%s",
                       SLICE_ARGS(authority), has_port ? "" : default_port);
    struct error ignored;
    if (len < 0 || (size_t)len >= sizeof endpoint->authority ||
        !address_parse(endpoint->authority, &endpoint->address, &ignored) ||
        endpoint->address.host[0] == '\0' || endpoint->address.port == 0) {
        return BAD_URL(error, "needs a host, and a port from 1 to 65535 if it has one");
    }
    return true;
}
