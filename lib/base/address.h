/* Addresses to listen on, as people write them. Nothing here allocates or resolves. */
#ifndef BASE_ADDRESS_H
#define BASE_ADDRESS_H

#include <stdint.h>

#include "base/error.h"

struct address {
    char host[256]; /* without brackets; empty for every interface */
    uint16_t port;  /* 0 lets the kernel choose */
};

/* "host:port", "[::1]:port" or ":port". */
MUST_CHECK bool address_parse(const char *text, struct address *address, struct error *error);
/* True for "localhost", 127.0.0.0/8 and ::1. */
bool address_is_loopback(const struct address *address);

#endif
