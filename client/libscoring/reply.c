#include "reply.h"

#include <stdlib.h>

#include "failure.h"

enum {
    DECODE_FACTOR = 8
};

void reply_header(struct reply *reply, struct slice name, struct slice value)
{
    uint64_t number = 0;
    if (slice_is(name, ":status") && slice_to_uint(value, 999, &number)) {
        reply->http_status = (unsigned)number;
    } else if (slice_is(name, "content-type")) {
        reply->is_grpc = grpc_is_content_type(value);
    } else if (slice_is(name, "grpc-status")) {
        reply->has_status = true;
        reply->status = slice_to_uint(value, INT32_MAX, &number) ? (int32_t)number : GRPC_UNKNOWN;
    } else if (slice_is(name, "grpc-message")) {
        grpc_message_decode(reply->detail, sizeof reply->detail, value);
    }
}

static bool check_headers(const struct reply *reply, struct scoring_error *error)
{
    unsigned status = reply->http_status;
    /* gRPC reads these as UNAVAILABLE. */
    if (status == 429 || (status >= 502 && status <= 504)) {
        return FAILURE(error, SCORING_CAUSE_LOST, "a gateway answered HTTP %u for the proxy",
                       status);
    }
    if (status != 200 || !reply->is_grpc) {
        return FAILURE(error, SCORING_CAUSE_ANSWER, "the answer is not gRPC (HTTP %u)", status);
    }
    return true;
}

static bool begin_message(struct reply *reply, struct scoring_error *error)
{
    struct grpc_prefix prefix;
    if (!grpc_prefix_read((struct slice){reply->prefix, reply->prefix_len}, &prefix) ||
        prefix.flags != 0) {
        return MALFORMED(error, "it is marked as compressed");
    }
    size_t size = prefix.len;
    if (size > reply->max_bytes) {
        return FAILURE(error, SCORING_CAUSE_ANSWER, "the answer has %zu bytes; the limit is %zu",
                       size, reply->max_bytes);
    }
    if (reply->answered && !rpcs[reply->rpc].streams) {
        return MALFORMED(error, "it has two messages");
    }
    reply->message = malloc(MAX(size, 1));
    reply->message_size = size;
    reply->message_len = 0;
    return reply->message != NULL || FAILURE_MEMORY(error);
}

static bool finish_message(struct reply *reply, struct scoring_error *error)
{
    size_t memory_limit = MIN(reply->max_bytes, SIZE_MAX / 2 / DECODE_FACTOR) * DECODE_FACTOR;
    struct decoded *answer =
        decoded_new(reply->rpc, (struct slice){reply->message, reply->message_len}, reply->asked,
                    memory_limit, error);
    free(reply->message);
    reply->message = NULL;
    reply->prefix_len = 0;
    if (answer == NULL) {
        return false;
    }
    decoded_free(reply->latest);
    reply->latest = answer;
    reply->answered = true;
    return true;
}

/* Moves bytes from `data` until `*len` is `size`. True once it is. */
static bool fill(void *to, size_t *len, size_t size, struct slice *data)
{
    struct slice part = slice_take(data, size - *len);
    if (part.len > 0) {
        memcpy((char *)to + *len, part.data, part.len);
        *len += part.len;
    }
    return *len == size;
}

bool reply_data(struct reply *reply, struct slice data, struct scoring_error *error)
{
    if (!check_headers(reply, error)) {
        return false;
    }
    while (data.len > 0) {
        if (reply->message == NULL) {
            if (!fill(reply->prefix, &reply->prefix_len, GRPC_PREFIX_LEN, &data)) {
                return true;
            }
            if (!begin_message(reply, error)) {
                return false;
            }
        }
        if (fill(reply->message, &reply->message_len, reply->message_size, &data) &&
            !finish_message(reply, error)) {
            return false;
        }
    }
    return true;
}

bool reply_end(const struct reply *reply, struct scoring_error *error)
{
    if (reply->has_status && reply->status != GRPC_OK) {
        failure_from_proxy(error, reply->status, slice_of(reply->detail));
        return false;
    }
    if (!check_headers(reply, error)) {
        return false;
    }
    if (!reply->has_status) {
        return MALFORMED(error, "it has no grpc-status");
    }
    if (reply->prefix_len > 0) {
        return MALFORMED(error, "it ends inside a message");
    }
    if (rpcs[reply->rpc].streams) {
        return FAILURE(error, SCORING_CAUSE_LOST, "the proxy ended the watch");
    }
    return reply->answered || MALFORMED(error, "it has no message");
}

void reply_free(struct reply *reply)
{
    decoded_free(reply->latest);
    free(reply->message);
    reply->latest = NULL;
    reply->message = NULL;
}
