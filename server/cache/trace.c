#include "cache/trace.h"

static void keep(char *field, size_t size, struct slice value)
{
    if (value.len == 0 || value.len >= size) {
        return;
    }
    for (size_t i = 0; i < value.len; i++) {
        if (value.data[i] < ' ' || value.data[i] > '~') {
            return;
        }
    }
    memcpy(field, value.data, value.len);
}

struct trace trace_of(struct slice request_id, struct slice parent, struct slice state)
{
    struct trace trace = {0};
    keep(trace.request_id, sizeof trace.request_id, request_id);
    keep(trace.parent, sizeof trace.parent, parent);
    keep(trace.state, sizeof trace.state, state);
    return trace;
}
