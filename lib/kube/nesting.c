#include "kube/nesting.h"

/* From outside a string: passes what leaves the nesting as it is, simple strings included. */
static size_t skip_plain(struct slice text, size_t at)
{
    static const bool stops[256] = {
        ['"'] = true, ['\\'] = true, ['['] = true, [']'] = true, ['{'] = true, ['}'] = true};
    const unsigned char *bytes = (const unsigned char *)text.data;
    for (; at < text.len; at++) {
        if (!stops[bytes[at]]) {
            continue;
        }
        if (bytes[at] != '"') {
            break;
        }
        size_t end = at + 1;
        while (end < text.len && !stops[bytes[end]]) {
            end++;
        }
        if (end == text.len || bytes[end] != '"') {
            break;
        }
        at = end;
    }
    return at;
}

size_t kube_nesting_leave(struct kube_nesting *nesting, struct slice text, size_t depth)
{
    struct kube_nesting state = *nesting;
    size_t at = 0;
    while (at < text.len && state.depth > depth) {
        at = state.in_string ? at : skip_plain(text, at);
        if (at < text.len) {
            kube_nesting_step(&state, text.data[at++]);
        }
    }
    *nesting = state;
    return at;
}
