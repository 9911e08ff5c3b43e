/*
 * Follows the strings and brackets of JSON text, so that a large document can be cut into objects
 * that are parsed one at a time. It checks nothing: json_parse checks each piece.
 */
#ifndef KUBE_NESTING_H
#define KUBE_NESTING_H

#include "base/slice.h"

/* Zeroed is the start of a text. */
struct kube_nesting {
    size_t depth;
    bool in_string, escaped;
};

/* Takes the next byte. True if it opens an object or an array. */
static inline bool kube_nesting_step(struct kube_nesting *nesting, char byte)
{
    if (nesting->in_string) {
        nesting->in_string = nesting->escaped || byte != '"';
        nesting->escaped = !nesting->escaped && byte == '\\';
    } else if (byte == '"') {
        nesting->in_string = true;
    } else if (byte == '{' || byte == '[') {
        nesting->depth++;
        return true;
    } else if ((byte == '}' || byte == ']') && nesting->depth > 0) {
        nesting->depth--;
    }
    return false;
}

/* Takes bytes until the depth has fallen to `depth`, or the text ends. Returns how many. */
size_t kube_nesting_leave(struct kube_nesting *nesting, struct slice text, size_t depth);

#endif
