/* Gives our own programs the protobuf message behind a result. Not installed or exported. */
#ifndef LIBSCORING_MESSAGE_H
#define LIBSCORING_MESSAGE_H

#include <protobuf-c/protobuf-c.h>
#include <scoring.h>

/* The message that a result was decoded from, and that lives as long. Its code must be OK. */
const ProtobufCMessage *result_message(const struct scoring_result *result);

#endif
