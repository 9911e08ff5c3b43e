/* Puts the proxy's parts together, and takes them apart. */
#ifndef SERVER_PROXY_H
#define SERVER_PROXY_H

#include "settings.h"

/* Serves until SIGTERM or SIGINT, and drains. Returns the exit status, with an error unless 0. */
MUST_CHECK int proxy_run(const struct settings *settings, struct error *error);

#endif
