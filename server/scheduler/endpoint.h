/* How to reach the remote scheduler: its URL, and our key and CA, reread when they change. */
#ifndef SCHEDULER_ENDPOINT_H
#define SCHEDULER_ENDPOINT_H

#include "io/fetch.h"
#include "scheduler/scheduler.h"

struct endpoint_settings {
    const char *url;
    const char *api_key_file; /* beats `api_key`; both may be NULL */
    const char *api_key;
    const char *ca_file;   /* or NULL */
    const char *proxy_url; /* or NULL; it must outlive the endpoint */
};

struct endpoint;

/* An error names the flag at fault. */
MUST_CHECK struct endpoint *endpoint_new(uv_loop_t *loop, const struct endpoint_settings *settings,
                                         struct error *error);
void endpoint_free(struct endpoint *endpoint);

/* Starts `request`, after giving it the method, the URL, the headers and the TLS settings. */
NEVER_NULL struct fetch *endpoint_post(struct endpoint *endpoint, enum scheduler_route route,
                                       const struct trace *trace, struct fetch_request request);
const char *endpoint_api_key(const struct endpoint *endpoint); /* or NULL */

#endif
