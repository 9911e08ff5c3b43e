/* The controller's commands and its table of options. */
#ifndef COMMANDS_SETTINGS_H
#define COMMANDS_SETTINGS_H

#include "engine/environment.h"
#include "lease/election.h"

enum command_name {
    COMMAND_RUN,
    COMMAND_PLAN,
    COMMAND_EXPLAIN,
    COMMAND_UNDO,
    COMMAND_CHECK,
    COMMAND_EVACUATE,
    COMMAND_SIMULATE,
};

enum output_format {
    OUTPUT_TABLE,
    OUTPUT_JSON
};

struct settings {
    bool once, yes;
    const char *from;
    enum output_format output;

    bool election;
    const char *lease_name, *lease_namespace;
    struct lease_timings lease_timings;

    const char *probe_address, *metrics_address;
    const char *metrics_username, *metrics_password;

    size_t seeds, first_seed;
    const char *compare, *html;

    struct engine_settings engine;
    struct policy_settings policy;
    struct proxy_link_settings proxy;
    struct kube_options kube;
};

extern const struct program controller_program;

/* What the table cannot say: which settings go together. */
MUST_CHECK bool settings_validate(const struct settings *settings, enum command_name command,
                                  struct error *error);
/* Whether the command must respect the Lease. A dry run writes nothing, so it need not. */
bool settings_use_lease(const struct settings *settings);

#endif
