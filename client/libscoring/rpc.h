/* The RPCs: where each is sent, and how its answer becomes a scoring_result. */
#ifndef LIBSCORING_RPC_H
#define LIBSCORING_RPC_H

#include "decoder.h"

struct rpc {
    const char *path;
    const ProtobufCMessageDescriptor *answer;
    bool streams;
    bool keyless;
    /* Fails with the decoder's error set, or else one of its arena's flags. NULL for no fields. */
    bool (*decode)(const struct decoder *decoder, const void *message,
                   struct scoring_result *result);
};

extern const struct rpc rpc_evaluate, rpc_batch_evaluate, rpc_list_rankings, rpc_watch_rankings,
    rpc_invalidate, rpc_filter_victims, rpc_check_health;
extern const struct rpc rpc_list_clusters, rpc_watch_clusters, rpc_drain, rpc_undrain, rpc_place,
    rpc_release, rpc_set_hold, rpc_list_placements, rpc_report;

#endif
