/*
 * HTTP/1.1 calls through libcurl's multi interface, on a libuv loop. Only http and https; no
 * redirect is followed, since libcurl would send our key along it; no proxy is taken from the
 * environment. Everything here belongs to the loop's thread.
 */
#ifndef IO_FETCH_H
#define IO_FETCH_H

#include <stdbool.h>
#include <uv.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/slice.h"

/* PEM text. With no `ca`, the system's authorities are trusted. */
struct fetch_tls {
    struct slice ca, certificate, key;
    const char *server_name; /* to send and verify in place of the URL's host */
    bool insecure;
};

enum fetch_outcome {
    FETCH_ANSWERED, /* a whole response, of any status */
    FETCH_FAILED,
    FETCH_TIMED_OUT,
    FETCH_TOO_LARGE,
};

/* Valid during the callback only. */
struct fetch_response {
    enum fetch_outcome outcome;
    const char *failure; /* the cause, unless it was answered */
    int status;          /* 0 if none came */
    struct slice body;
    nanos retry_after; /* 0 if there is no such header */
};

/* fetch_start copies all that it needs. */
struct fetch_request {
    const char *method; /* NULL for GET */
    const char *url;
    const char *const *headers; /* "Name: value", up to a NULL; or NULL */
    struct slice body;
    const struct fetch_tls *tls; /* or NULL */
    const char *proxy_url;       /* or NULL */
    nanos timeout;               /* from fetch_start; with none left, nothing is sent */
    size_t max_body;             /* of a collected body, after decompression; required */
    bool gzip;
    /*
     * If set, the body of a 200 is passed here as it arrives, and is not collected. It may start
     * and cancel calls, this one included.
     */
    void (*on_data)(void *context, struct slice data);
    /* Called once, never from inside fetch_start. The fetch is already gone. */
    void (*on_done)(void *context, const struct fetch_response *response);
    void *context;
};

/* A pool of connections. */
struct fetcher;
struct fetch;

NEVER_NULL struct fetcher *fetcher_new(uv_loop_t *loop);
/* Cancels what is in flight. It may be called from on_done. NULL is fine. */
void fetcher_free(struct fetcher *fetcher);

NEVER_NULL struct fetch *fetch_start(struct fetcher *fetcher, const struct fetch_request *request);
/* Ends a call with no further callback. NULL is fine. */
void fetch_cancel(struct fetch *fetch);

/*
 * Checks a base URL: http or https, a host, and no credentials, query or fragment. Returns it
 * without trailing slashes, for the caller to free(). An error does not quote it.
 */
MUST_CHECK char *fetch_base_url(const char *url, struct error *error);

#endif
