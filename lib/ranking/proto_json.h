/*
 * The JSON form of any message of our API, driven by its protobuf-c descriptor.
 *
 * Input follows proto3's JSON mapping: snake_case or camelCase names, null for an absent field,
 * enums by name or number, and numbers as strings. An unknown field is an error. Beyond the
 * mapping, an enum may lack its prefix ("hit"), and a map of strings takes numbers ({"cpu": 16}).
 *
 * Output has snake_case names, enums without their prefix ("HIT") and times to the millisecond.
 * Absent messages, unset members of a oneof and empty maps are left out. Other defaults are kept,
 * except in the later fields of the messages that a large answer repeats, and of Place.
 *
 * Fields may be strings, bools, doubles, 32-bit integers, enums, messages and maps by string.
 */
#ifndef RANKING_PROTO_JSON_H
#define RANKING_PROTO_JSON_H

#include <protobuf-c/protobuf-c.h>

#include "base/clock.h"
#include "base/json.h"
#include "google/protobuf/timestamp.pb-c.h"

#define PROTO_JSON_VALUES_MAX 8192

/*
 * Reads a request's body, of at most PROTO_JSON_VALUES_MAX values; an empty one means {}. The
 * message lives wholly in `arena`. An error names the field.
 */
MUST_CHECK void *proto_json_parse(const ProtobufCMessageDescriptor *type, struct slice body,
                                  struct arena *arena, struct error *error);

/* The message's numbers must be finite. */
void proto_json_write(struct buf *out, const ProtobufCMessage *message);
/* One field as `"name":value`. */
void proto_json_write_field(struct buf *out, const ProtobufCMessage *message,
                            const ProtobufCFieldDescriptor *field);
/* All but one field, which may be NULL, with commas between. False if that was none. */
bool proto_json_write_fields(struct buf *out, const ProtobufCMessage *message,
                             const ProtobufCFieldDescriptor *except);
/* What proto_json_write gives, as a tree that the caller owns. */
NEVER_NULL cJSON *proto_json_tree(const ProtobufCMessage *message);

/* A message in `arena` with every field at its default. */
NEVER_NULL void *proto_new(const ProtobufCMessageDescriptor *type, struct arena *arena);
/* `text` for a string field of a message that is only packed or printed; "" for NULL. */
NEVER_NULL char *proto_text(const char *text);
/* NULL for 0. */
Google__Protobuf__Timestamp *proto_timestamp(nanos wall, struct arena *arena);

#endif
