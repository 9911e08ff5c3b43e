/* The settings that decide what score a handle gets. */
#ifndef POLICY_SETTINGS_H
#define POLICY_SETTINGS_H

#include "base/options.h"

enum policy_kind {
    POLICY_EXACT,
    POLICY_BALANCED,
};

enum policy_scope {
    SCOPE_POOL,
    SCOPE_FLEET,
};

enum policy_excluded {
    EXCLUDED_WITHDRAW,
    EXCLUDED_KEEP,
    EXCLUDED_ZERO,
};

struct policy_settings {
    enum policy_kind kind;
    const char *claim_size; /* as typed; or NULL */
    enum policy_scope scope;
    enum policy_excluded excluded;
    double min_change;
    bool pool_bias;
};

/* For an option_group that fills a `struct policy_settings`. */
extern const struct option policy_options[];

/* What the table of options cannot check. */
MUST_CHECK bool policy_settings_check(const struct policy_settings *settings, struct error *error);
/* The flags that were changed to no effect, such as "--scope"; or NULL. */
const char *policy_settings_unread(const struct policy_settings *settings);

#endif
