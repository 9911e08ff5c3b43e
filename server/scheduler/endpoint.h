/* How to reach the remote scheduler: its URL, and our key and CA, reread when they change. */
#ifndef SCHEDULER_ENDPOINT_H
#define SCHEDULER_ENDPOINT_H

#include "io/fetch.h"
#include "io/watched_file.h"
#include "scheduler/scheduler.h"

struct endpoint_settings {
    const char *url;
    const char *api_key_file; /* beats `api_key`; both may be NULL */
    const char *api_key;
    const char *ca_file;   /* or NULL */
    const char *proxy_url; /* or NULL; it must outlive the endpoint */
};

struct endpoint {
    struct fetcher *fetcher;
    char *url;
    const char *proxy_url;
    char *api_key, *ca; /* or NULL */
    struct watched_file *api_key_file, *ca_file;
};

/* Fills the zeroed `endpoint`, which needs closing even after a failure. That names the flag. */
MUST_CHECK bool endpoint_open(struct endpoint *endpoint, uv_loop_t *loop,
                              const struct endpoint_settings *settings, struct error *error);
void endpoint_close(struct endpoint *endpoint);

/* Starts `request`, after giving it the method, the URL, the headers and the TLS settings. */
NEVER_NULL struct fetch *endpoint_post(struct endpoint *endpoint, enum scheduler_route route,
                                       const struct trace *trace, struct fetch_request request);

#endif
