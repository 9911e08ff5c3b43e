/*
 * One large repeated field of a response, encoded once for all who are sent it. Its items are
 * encoded apart, so that the next such field can keep those that have not changed. Any thread may
 * use either while it holds a reference.
 */
#ifndef API_SHARED_FIELD_H
#define API_SHARED_FIELD_H

#include <protobuf-c/protobuf-c.h>

#include "http/shared.h"

struct shared_item;
struct shared_field;

/* The caller of either _new function has the first reference. */
NEVER_NULL struct shared_item *shared_item_new(const ProtobufCMessage *message);
void shared_item_release(struct shared_item *item); /* NULL is fine */

/* The field `name` of `type`. It takes references of its own to the items. */
NEVER_NULL struct shared_field *shared_field_new(const ProtobufCMessageDescriptor *type,
                                                 const char *name, struct shared_item *const *items,
                                                 size_t count);
NEVER_NULL struct shared_field *shared_field_hold(struct shared_field *field);
void shared_field_release(struct shared_field *field); /* NULL is fine */

/* What follows the response's other fields, packed. */
NEVER_NULL struct http_shared *shared_field_packed(const struct shared_field *field);
/* Writes the other fields as the start of a JSON object, and gives the rest of that object. */
NEVER_NULL struct http_shared *shared_field_json(struct shared_field *field,
                                                 const ProtobufCMessage *others, struct buf *out);

#endif
