#include "policy/settings.h"

#include "load/work_size.h"

#define FIELD(name) offsetof(struct policy_settings, name)

const struct option policy_options[] = {
    {.flag = "policy",
     .kind = OPTION_CHOICE,
     .offset = FIELD(kind),
     .fallback = "exact",
     .value_name = "exact|balanced",
     .help = "How handles are scored. balanced orders them by the load that each further claim "
             "would bring its cluster to, and writes only to change that order; it ignores "
             "--scope, --spread and --min-change. exact gives each its cluster's score."},
    {.flag = "claim-size",
     .kind = OPTION_TEXT,
     .offset = FIELD(claim_size),
     .value_name = "RESOURCE=AMOUNT,...",
     .help = "Under --policy balanced, the load that one claim adds, such as cpu=6,memory=24Gi. A "
             "pool's annotation scoring-proxy/claim-size beats it. With neither, it is estimated."},
    {.flag = "scope",
     .kind = OPTION_CHOICE,
     .offset = FIELD(scope),
     .fallback = "pool",
     .value_name = "pool|fleet",
     .help = "Whether there is a ranking for each pool, or one for the whole fleet. Claims match "
             "across pools, and only scores from one ranking can be compared."},
    {.flag = "spread",
     .kind = OPTION_NUMBER,
     .offset = FIELD(spread),
     .fallback = "0",
     .value_name = "POINTS",
     .max = 100,
     .help = "Step a pool's handles on one cluster down by this much each, so that a burst of "
             "claims does not all land there."},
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
     .help = "What a handle gets when its cluster is excluded: withdraw removes a score of ours, "
             "keep leaves it, and zero writes 0 even to a handle that we never scored."},
    {.flag = "min-change",
     .kind = OPTION_NUMBER,
     .offset = FIELD(min_change),
     .fallback = "5",
     .value_name = "POINTS",
     .help = "Leave a score of ours until the next resync, unless it is off by this much."},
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
