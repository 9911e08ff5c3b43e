#include "base/address.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <strings.h>

#include "base/text.h"

#define LOOPBACK_NET 127

bool address_parse(const char *text, struct address *address, struct error *error)
{
    struct slice rest = slice_of(text);
    bool bracketed = slice_skip(&rest, "[");
    struct slice host = slice_split(&rest, bracketed ? ']' : ':');
    uint64_t port;
    if (!text_is_token(slice_of(text)) || (bracketed && !slice_skip(&rest, ":")) ||
        !slice_to_uint(rest, UINT64_MAX, &port) || host.len >= sizeof address->host) {
        return FAIL(error, "\"%.80s\" is not host:port, [::1]:port or :port", text);
    }
    if (port > UINT16_MAX) {
        return FAIL(error, "the port of \"%.80s\" is past 65535", text);
    }
    snprintf(address->host, sizeof address->host, "%.*s", SLICE_ARGS(host));
    address->port = (uint16_t)port;
    return true;
}

bool address_is_loopback(const struct address *address)
{
    struct in_addr v4;
    struct in6_addr v6;
    if (inet_pton(AF_INET, address->host, &v4) == 1) {
        return ntohl(v4.s_addr) >> 24 == LOOPBACK_NET;
    }
    if (inet_pton(AF_INET6, address->host, &v6) == 1) {
        return IN6_IS_ADDR_LOOPBACK(&v6);
    }
    return strcasecmp(address->host, "localhost") == 0;
}
