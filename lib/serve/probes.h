/* A small plaintext listener for /healthz, /readyz, /metrics and a page, on the caller's loop. */
#ifndef SERVE_PROBES_H
#define SERVE_PROBES_H

#include <uv.h>

#include "base/address.h"
#include "base/buf.h"
#include "base/error.h"

/* A route whose callback is NULL is not served, except that /healthz comes with /readyz. */
struct probes_options {
    const char *name; /* static; for logs */
    struct address address;
    /* Each gives NULL when all is well, else the reason, which is the body of a 503. */
    const char *(*why_unhealthy)(void *context);
    const char *(*why_unready)(void *context);
    void (*write_metrics)(void *context, struct buf *out);
    /* HTML for "/". It may have inline styles, but no script, and can load nothing. */
    void (*write_page)(void *context, struct buf *out);
    /* With a password, /metrics and the page ask for Basic auth. Both are copied. */
    const char *username, *password;
    void *context;
};

struct probes;

/* Logs "listening", as server_new does. It keeps the loop running until it is freed. */
MUST_CHECK struct probes *probes_new(uv_loop_t *loop, const struct probes_options *options,
                                     struct error *error);
void probes_free(struct probes *probes); /* NULL is fine */

#endif
