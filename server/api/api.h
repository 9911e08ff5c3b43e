/* The proxy's routes and RPCs, as a handler for a server. All here belongs to the main thread. */
#ifndef API_API_H
#define API_API_H

#include "api/route.h"
#include "broker/broker.h"
#include "serve/workers.h"

struct api_options {
    struct workers *workers;
    struct broker *broker;
    /* Served besides the ranking routes, health and reflection. Ends with one that has no routes.
     */
    const struct route_table *tables;
    bool access_log;
};

struct api;

extern const struct http_handler api_handler;

/* Until it has keys, it lets everyone do everything. */
NEVER_NULL struct api *api_new(const struct api_options *options);
/* The handler's context on each worker. */
NEVER_NULL void *const *api_contexts(const struct api *api);
/* Call after workers_free. NULL is fine. */
void api_free(struct api *api);

/*
 * Puts the keys of a key file in force, and ends the streams of keys that it lacks. Make the first
 * call before the server exists.
 */
MUST_CHECK bool api_load_keys(struct api *api, struct slice text, struct error *error);

enum api_readiness {
    API_READY,
    API_AWAITS_FIGURES, /* health checks fail */
    API_AWAITS_DRAINS,  /* and so does each call that offers clusters */
};

void api_set_readiness(struct api *api, enum api_readiness readiness);
const char *api_why_unready(const struct api *api); /* or NULL; from any thread */

/* Health checks fail from now on. */
void api_start_shutdown(struct api *api);
bool api_is_shutting_down(const struct api *api); /* from any thread */

struct answer_totals {
    uint64_t by_state[CACHE_STATE_COUNT];
    nanos oldest_age; /* over the last one to two minutes */
};

/* These two add up what all workers have served. */
struct answer_totals api_answer_totals(const struct api *api, nanos now);
void api_write_request_metrics(const struct api *api, struct buf *out);

#endif
