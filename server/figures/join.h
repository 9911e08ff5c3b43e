/*
 * Joins the capacity file, the measurements and the state of the servers into what callers see.
 * Pure. Times are by clock_wall().
 */
#ifndef FIGURES_JOIN_H
#define FIGURES_JOIN_H

#include "load/capacity.h"

struct figures {
    struct capacity capacity;
    /*
     * Set while figures are missing because the hub is not answering; or with no hub, every server.
     * A ranking would then exclude good clusters: see figures_can_rank.
     */
    const char *outage;
    bool is_waiting; /* the outage is only a wait for the first answers, and ends within seconds */
    bool lacks_hub;  /* none of its clusters is known, so an unknown name may be one */
    /* From the start until a poll succeeds, stored figures serve, or two minutes pass. */
    bool is_blind;
    nanos next_change; /* when the passing of time next changes any of this */

    const char *problem; /* what is wrong with the file or Prometheus, for people; or NULL */
    bool is_file_rejected;
    size_t failing_servers;
    size_t old_clusters; /* whose figures are missing, past maxAge or past CAPACITY_FIGURES_OLD */
    uint64_t queries_ok, queries_failed;
};

struct server_status {
    enum {
        SERVER_UNHEARD,
        SERVER_ANSWERING,
        SERVER_FAILING
    } state;        /* by its last poll */
    nanos answered; /* when the last good poll began; or 0 */
    char *trouble;  /* the last poll's failure or warning; or NULL */
};

struct join_inputs {
    const struct capacity_file *file;
    nanos modified;                      /* when the file was */
    const char *rejection;               /* why a later version is not in force; or NULL */
    const struct server_status *servers; /* one for each of the file's */
    const struct measurements *measurements;
    bool may_wait;     /* the file is new, and some server has yet to be heard from */
    bool may_be_blind; /* the process is new, and has been blind so far */
    nanos wall;
};

/* The result lives in `arena`, and points into the file. It counts no queries. */
struct figures figures_join(const struct join_inputs *inputs, struct arena *arena);
/* False if an outage leaves the cluster in doubt, so that no ranking may name it. */
bool figures_can_rank(const struct figures *figures, const char *cluster);

#endif
