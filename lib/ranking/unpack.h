/*
 * The one way into protobuf-c for bytes from outside. On its own, it accepts bad UTF-8, cuts
 * strings at a NUL, passes any double, and can allocate 52 times the size of its input.
 */
#ifndef RANKING_UNPACK_H
#define RANKING_UNPACK_H

#include <protobuf-c/protobuf-c.h>

#include "base/arena.h"
#include "base/error.h"

/*
 * The message lives in `arena`, and takes at most `memory_limit` bytes of it. Every string in it is
 * whole and valid. Its type must not be recursive. An error quotes no content.
 */
MUST_CHECK void *unpack_message(const ProtobufCMessageDescriptor *type, struct slice bytes,
                                size_t memory_limit, struct arena *arena, struct error *error);
/* The same, for libscoring: it fails if memory runs out. */
MUST_CHECK void *unpack_bounded(const ProtobufCMessageDescriptor *type, struct slice bytes,
                                struct bounded_arena *bounded, struct error *error);

#endif
