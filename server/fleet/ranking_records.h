/* The last good rankings, and the clusters that they have ranked, as records. Pure. */
#ifndef FLEET_RANKING_RECORDS_H
#define FLEET_RANKING_RECORDS_H

#include "cache/answer.h"
#include "load/capacity.h"
#include "state/records.h"

#define KIND_RANKING "ranking" /* its key is a hash of the set */
#define KIND_CLUSTER "cluster"

#define RANKING_RECORD_MAX (512 * KIB)
#define KNOWN_CLUSTERS_MAX 1000
#define KNOWN_CLUSTER_LIFETIME (HOUR * 24 * 14) /* since it was last ranked */

struct ranking_news {
    const struct answer *answer;
    bool is_repeat;     /* the set is asked about again and again, so it is worth more */
    nanos lifetime;     /* for how long after its fetch it can be served */
    nanos invalidation; /* invalidation_latest for its set, when it was cached */
};

/* NULL if it is too large, or if `records` has the same scores from nearly as late. */
struct record *ranking_record_new(const struct records *records, const struct ranking_news *news);

/* It lives in an arena. */
struct stored_ranking {
    struct slice key, json;
    nanos fetched_wall;
    nanos invalidation;
};

MUST_CHECK bool ranking_of_record(const struct record *record, struct arena *arena,
                                  struct stored_ranking *ranking, struct error *error);

/* Notes that a cluster was ranked. NULL if `records` says so from nearly as late. */
struct record *cluster_record_new(const struct records *records, const char *cluster, nanos now);
/* Those that were ranked most lately, by name. They live in `arena`. */
struct name_list cluster_records_list(const struct records *records, nanos now,
                                      struct arena *arena);

#endif
