/*
 * How our programs reach the proxy: the options that they share, and a libscoring client made from
 * them. Everything here belongs to one thread.
 */
#ifndef PROXY_LINK_PROXY_LINK_H
#define PROXY_LINK_PROXY_LINK_H

#include <scoring.h>
#include <uv.h>

#include "../libscoring/message.h"
#include "base/error.h"
#include "base/options.h"

struct proxy_link_settings {
    const char *url;
    const char *api_key_file;
    const char *api_key;
    const char *ca_file;
    const char *certificate_file;
    const char *private_key_file;
};

/* For an option_group whose struct is a proxy_link_settings. */
extern const struct option proxy_link_options[];

struct proxy_link;

/*
 * While the loop runs, it drives the client, and key and certificate files are read again when they
 * change. The link keeps it running until it is freed. A failure is a wrong setting, and names its
 * flag. `settings` must outlive the link.
 */
MUST_CHECK struct proxy_link *proxy_link_new(const struct proxy_link_settings *settings,
                                             uv_loop_t *loop, struct error *error);
/* Frees the client and its calls, so not from a call's callback. NULL is fine. */
void proxy_link_free(struct proxy_link *link);

/* The link owns it. */
NEVER_NULL struct scoring_client *proxy_link_client(const struct proxy_link *link);

/* What to do next about a failed call, as a constant in lower case with no full stop. */
NEVER_NULL const char *proxy_link_advice(const struct proxy_link *link,
                                         const struct scoring_error *failure);

#endif
