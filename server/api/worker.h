/* The API's private state: what all workers share, and what each keeps for itself. */
#ifndef API_WORKER_H
#define API_WORKER_H

#include "api/api.h"
#include "api/keyring.h"
#include "api/stats.h"
#include "cache/request_cache.h"

/* All keys with one name. It outlives them, so that its budget and its counts survive a reload. */
struct caller {
    size_t index;                /* in the statistics */
    struct limiter rate_limiter; /* under the broker's lock */
    char name[KEY_NAME_MAX + 1];
};

struct served_route {
    const struct route *route;
    struct slice path; /* up to its parameter, if it has one */
    void *context;
};

/* Workers read only what never changes once they run, and `is_shutting_down`. */
struct api {
    struct broker *broker;
    struct message_queue *main_queue;
    bool access_log;
    _Atomic bool is_shutting_down;
    _Atomic enum api_readiness readiness;
    struct served_route routes[STATS_ROUTES_MAX];
    size_t route_count; /* after these comes one for the requests that have no route */
    struct caller *anonymous;

    bool has_keys;
    struct map callers;
    const char *caller_names[STATS_CALLERS_MAX];
    size_t caller_count;
    size_t worker_count;
    void *workers[WORKERS_MAX];
};

/* It belongs to one worker's thread. */
struct api_worker {
    struct api *api;
    struct message_queue *queue;
    struct keyring *keyring; /* NULL lets everyone in */
    LIST_HEAD(, call) keyed_streams;
    struct buf scratch; /* for the answer that is being sent */
    struct request_cache json_request_cache, proto_request_cache;
    struct stats stats;
};

/* Ends the streams whose keys the worker's keyring no longer has. */
void dispatch_end_revoked(struct api_worker *worker);

#endif
