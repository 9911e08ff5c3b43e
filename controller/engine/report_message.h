/* An outlook as the proxy's Report takes it. Pure. */
#ifndef ENGINE_REPORT_MESSAGE_H
#define ENGINE_REPORT_MESSAGE_H

#include "policy/outlook.h"
#include "scoring/v1/fleet.pb-c.h"

/*
 * The result points into the outlook and `arena`. It keeps within the proxy's limits, and sets
 * `is_cut` if a pool or a cluster had to be left out for that.
 */
NEVER_NULL Scoring__V1__ReportRequest *report_message_of(const struct outlook *outlook,
                                                         bool *is_cut, struct arena *arena);

#endif
