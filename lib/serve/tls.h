/* The server's TLS settings, kept in step with their files. They belong to one loop's thread. */
#ifndef SERVE_TLS_H
#define SERVE_TLS_H

#include <uv.h>

#include "base/error.h"
#include "serve/tls_session.h"

/* Paths of PEM files, which are reread when they change. */
struct server_tls {
    const char *certificate, *key;
    const char *client_ca; /* if set, every caller must show a certificate that it signed */
};

struct tls;

MUST_CHECK struct tls *tls_new(uv_loop_t *loop, const struct server_tls *files,
                               struct error *error);
/* A session with the current settings. It may move to another thread, and outlive `tls`. */
NEVER_NULL struct tls_session *tls_accept(struct tls *tls);
void tls_free(struct tls *tls); /* NULL is fine */

#endif
