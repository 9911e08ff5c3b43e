/*
 * gRPC's side of a response: headers, length-prefixed messages and trailers go in; answers and a
 * status come out. It knows nothing of HTTP/2.
 */
#ifndef LIBSCORING_REPLY_H
#define LIBSCORING_REPLY_H

#include "http/grpc_wire.h"
#include "rpc.h"

/* Start with the first three fields set and the rest zero. */
struct reply {
    enum rpc_id rpc;
    size_t asked; /* as for decoded_new */
    size_t max_bytes;

    struct decoded *latest; /* the caller may take it */
    bool answered;          /* a whole message has come */

    unsigned http_status; /* 0 until the headers come */
    bool is_grpc;
    bool has_status;
    int32_t status;
    char detail[1024];

    char prefix[GRPC_PREFIX_LEN];
    size_t prefix_len;
    char *message;
    size_t message_len, message_size;
};

void reply_header(struct reply *reply, struct slice name, struct slice value);
MUST_CHECK bool reply_data(struct reply *reply, struct slice data, struct scoring_error *error);
/* The stream has ended. True for a unary call that succeeded. */
MUST_CHECK bool reply_end(const struct reply *reply, struct scoring_error *error);
void reply_free(struct reply *reply);

#endif
