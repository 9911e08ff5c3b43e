/* Creates the proxy's parts, connects them, runs them and frees them. */
#ifndef SERVER_PROXY_H
#define SERVER_PROXY_H

#include "settings.h"

/*
 * Serves until SIGTERM or SIGINT, then shuts down; for `check`, only reads the files. Returns the
 * exit status, with an error unless 0.
 */
MUST_CHECK int proxy_run(const struct settings *settings, struct error *error);

#endif
