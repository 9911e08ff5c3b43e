/* The protobuf messages behind calls, for our own programs. Not installed or exported. */
#ifndef LIBSCORING_MESSAGE_H
#define LIBSCORING_MESSAGE_H

#include <scoring.h>
#include <scoring/v1/fleet.pb-c.h>

/* The message that a result was decoded from, and that lives as long. Its code must be OK. */
const ProtobufCMessage *result_message(const struct scoring_result *result);

/* Starts Report, as the functions of scoring.h start theirs. Only the controller has one to give.
 */
struct scoring_call *report_start(struct scoring_client *client,
                                  const Scoring__V1__ReportRequest *report, uint32_t timeout_ms);

#endif
