/*
 * Checks what protobuf-c does not: it accepts bad UTF-8, cuts a string at a NUL, and passes any
 * double. This allocates nothing, so libscoring may use it.
 */
#ifndef RANKING_INSPECT_H
#define RANKING_INSPECT_H

#include <protobuf-c/protobuf-c.h>

/* The bytes that protobuf-c asked its allocator for: the only record of a string's true length. */
typedef size_t inspect_size_of(const void *allocation);

/*
 * The first field, at any depth, with a string that is not whole and valid or a double that is not
 * finite; or NULL. The message's type must not be recursive.
 */
const ProtobufCFieldDescriptor *inspect_message(const ProtobufCMessage *message,
                                                inspect_size_of *size_of);
/* What is wrong with such a field, as words to follow its name. */
const char *inspect_fault(const ProtobufCFieldDescriptor *field);

#endif
