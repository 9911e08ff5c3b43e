/*
 * One large field of a response, encoded once for all who are sent it. Any thread may use it while
 * it holds a reference.
 */
#ifndef API_SHARED_FIELD_H
#define API_SHARED_FIELD_H

#include <protobuf-c/protobuf-c.h>

#include "http/shared.h"

struct shared_field;

/* Of a message that has no other field set. The caller has the first reference. */
NEVER_NULL struct shared_field *shared_field_new(const ProtobufCMessage *message, const char *name);
NEVER_NULL struct shared_field *shared_field_hold(struct shared_field *field);
void shared_field_release(struct shared_field *field); /* NULL is fine */

/* What follows the response's other fields, packed. */
NEVER_NULL struct http_shared *shared_field_packed(const struct shared_field *field);
/* Writes the other fields as the start of a JSON object, and gives the rest of that object. */
NEVER_NULL struct http_shared *shared_field_json(struct shared_field *field,
                                                 const ProtobufCMessage *others, struct buf *out);

#endif
