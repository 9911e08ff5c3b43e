/* What both ends of a gRPC call need. Nothing here allocates or aborts: libscoring links it. */
#ifndef HTTP_GRPC_WIRE_H
#define HTTP_GRPC_WIRE_H

#include "base/clock.h"
#include "base/slice.h"

enum grpc_code {
    GRPC_OK,
    GRPC_CANCELLED,
    GRPC_UNKNOWN,
    GRPC_INVALID_ARGUMENT,
    GRPC_DEADLINE_EXCEEDED,
    GRPC_NOT_FOUND,
    GRPC_ALREADY_EXISTS,
    GRPC_PERMISSION_DENIED,
    GRPC_RESOURCE_EXHAUSTED,
    GRPC_FAILED_PRECONDITION,
    GRPC_ABORTED,
    GRPC_OUT_OF_RANGE,
    GRPC_UNIMPLEMENTED,
    GRPC_INTERNAL,
    GRPC_UNAVAILABLE,
    GRPC_DATA_LOSS,
    GRPC_UNAUTHENTICATED,
};

#define GRPC_CODE_COUNT (GRPC_UNAUTHENTICATED + 1)

NEVER_NULL const char *grpc_code_name(enum grpc_code code); /* "INVALID_ARGUMENT" */
/* "application/grpc", alone or followed by "+" or ";". */
bool grpc_is_content_type(struct slice value);

/* Each message starts with a byte of flags and its length. */
#define GRPC_PREFIX_LEN 5
#define GRPC_FLAG_COMPRESSED 1

struct grpc_prefix {
    uint8_t flags; /* 0 for a message that is not compressed */
    uint32_t len;
};

void grpc_prefix_write(char prefix[GRPC_PREFIX_LEN], uint32_t len);
/* False if `bytes` is too short to hold a prefix. */
MUST_CHECK bool grpc_prefix_read(struct slice bytes, struct grpc_prefix *prefix);

/*
 * To and from the percent coding of grpc-message. Both write as much as fits in `size` (at least 1)
 * with a NUL, and return the length. Encoding never cuts a character in two. Decoding keeps a
 * malformed escape, and %00, as it stands; what it gives may be any other bytes.
 */
size_t grpc_message_encode(char *out, size_t size, struct slice text);
size_t grpc_message_decode(char *out, size_t size, struct slice value);

/* The value of grpc-timeout, rounded up. Less than a nanosecond is "1n". */
struct clock_text grpc_timeout_format(nanos timeout);
/* Takes more than the protocol's 8 digits, as gRPC's C core does. Ten years is the most. */
MUST_CHECK bool grpc_timeout_parse(struct slice value, nanos *timeout);

#endif
