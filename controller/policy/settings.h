/* The settings that decide what score a handle gets. */
#ifndef POLICY_SETTINGS_H
#define POLICY_SETTINGS_H

#include "base/options.h"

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
    enum policy_scope scope;
    enum policy_excluded excluded;
    double spread;
    double min_change;
    bool pool_bias;
};

/* For an option_group that fills a `struct policy_settings`. */
extern const struct option policy_options[];

#endif
