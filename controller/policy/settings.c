#include "policy/settings.h"

#include "load/work_size.h"

#define FIELD(name) offsetof(struct policy_settings, name)
#define DEFAULT_MIN_CHANGE 5

const struct option policy_options[] = {
    {.flag = "policy",
     .kind = OPTION_CHOICE,
     .offset = FIELD(kind),
     .fallback = "balanced",
     .value_name = "exact|balanced",
     .help = "How handles are scored. balanced orders them by the load that each further claim "
             "would bring its cluster to, and writes only to change that order. exact gives each "
             "its cluster's score."},
    {.flag = "claim-size",
     .kind = OPTION_TEXT,
     .offset = FIELD(claim_size),
     .value_name = "RESOURCE=AMOUNT,...",
     .help = "The load that one claim adds, such as cpu=6,memory=24Gi. A "
             "pool's annotation scoring-proxy/claim-size beats it. With neither, it is estimated."},
    {.flag = "scope",
     .kind = OPTION_CHOICE,
     .offset = FIELD(scope),
     .fallback = "pool",
     .value_name = "pool|fleet",
     .help = "Under --policy exact, whether there is a ranking for each pool, or one for the whole "
             "fleet. Claims match "
             "across pools, and only scores from one ranking can be compared."},
    {.flag = "pool-bias",
     .kind = OPTION_BOOL,
     .offset = FIELD(pool_bias),
     .fallback = "false",
     .help = "Add the pool's own spec.preferenceScore to each score."},
    {.flag = "excluded",
     .kind = OPTION_CHOICE,
     .offset = FIELD(excluded),
     .fallback = "withdraw",
     .value_name = "withdraw|keep|zero",
     .help = "What a handle gets when its cluster is excluded: withdraw removes its score, "
             "keep leaves it, and zero writes 0."},
    {.flag = "min-change",
     .kind = OPTION_NUMBER,
     .offset = FIELD(min_change),
     .fallback = "5",
     .value_name = "POINTS",
     .help = "Under --policy exact, leave a score of ours until the next resync, unless it is off "
             "by this much."},
    {0},
};

bool policy_settings_check(const struct policy_settings *settings, struct error *error)
{
    AUTO_ARENA struct arena arena = {0};
    struct work_size size;
    return settings->claim_size == NULL ||
           work_size_parse(settings->claim_size, &arena, &size, error) ||
           FAIL_WRAP(error, "--claim-size");
}

const char *policy_settings_unread(const struct policy_settings *settings)
{
    static const char *const flags[2][2] = {{NULL, "--min-change"},
                                            {"--scope", "--scope, --min-change"}};
    return settings->kind == POLICY_EXACT
               ? NULL
               : flags[settings->scope != SCOPE_POOL][settings->min_change != DEFAULT_MIN_CHANGE];
}
