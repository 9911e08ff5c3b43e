/* Parses the proxy's URL into a host, a port and whether to use TLS. */
#ifndef LIBSCORING_ENDPOINT_H
#define LIBSCORING_ENDPOINT_H

#include <scoring.h>

#include "base/address.h"

struct endpoint {
    bool tls;
    struct address address;
    char authority[272]; /* "host:port" */
};

/* An error never quotes the URL, which may hold a password. */
MUST_CHECK bool endpoint_parse(const char *url, struct endpoint *endpoint,
                               struct scoring_error *error);

#endif
