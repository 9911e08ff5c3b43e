/* The flags and variables of scoring-proxy. Their texts point into argv or the environment. */
#ifndef SERVER_SETTINGS_H
#define SERVER_SETTINGS_H

#include "base/options.h"
#include "cache/cache.h"
#include "disruption/disruption.h"
#include "scheduler/remote.h"
#include "serve/server.h"

enum proxy_command {
    PROXY_SERVE,
    PROXY_CHECK,
};

struct settings {
    enum proxy_command command;
    const char *listen;
    size_t workers; /* 0 for the CPUs that it may use */
    struct server_tls tls;
    struct server_limits limits;
    nanos shutdown_timeout;
    bool access_log;

    const char *api_keys_file;
    bool allow_anonymous;
    const char *make_keys;

    struct remote_settings remote;
    const char *capacity_file;
    const char *print_preset;
    const char *overrides_file;
    const char *state; /* a location, or NULL */
    struct cache_settings cache;

    struct disruption_options disruption;
    const char *extender_listen;
    struct kube_options kube;

    const char *admin_listen;
    const char *metrics_username, *metrics_password;
};

extern const struct program proxy_program;

/* Checks that the settings make sense together. An error names the flags. */
MUST_CHECK bool settings_check(const struct settings *settings, struct error *error);

#endif
