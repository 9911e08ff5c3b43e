#include "simulator/strategy.h"

#include "base/buf.h"
#include "base/number.h"
#include "base/units.h"

#define DEFAULT_MIN_CHANGE 5
#define DEFAULT_RESYNC (5 * MINUTE)
/* docs/placement.md shows what these achieve. */
#define RECOMMENDED_SPREAD 1
#define RECOMMENDED_MIN_CHANGE 6.5
#define RECOMMENDED_RESYNC (24 * HOUR)

static const char *flags_of(const struct policy_settings *policy, nanos resync_interval,
                            struct arena *arena)
{
    AUTO_BUF struct buf flags = {0};
    if (policy->scope == SCOPE_FLEET) {
        buf_add_text(&flags, " --scope fleet");
    }
    if (policy->spread != 0) {
        buf_printf(&flags, " --spread %s", number_format(policy->spread).text);
    }
    if (policy->pool_bias) {
        buf_add_text(&flags, " --pool-bias");
    }
    if (policy->excluded != EXCLUDED_WITHDRAW) {
        buf_printf(&flags, " --excluded %s", policy->excluded == EXCLUDED_KEEP ? "keep" : "zero");
    }
    if (policy->min_change != DEFAULT_MIN_CHANGE) {
        buf_printf(&flags, " --min-change %s", number_format(policy->min_change).text);
    }
    if (resync_interval != DEFAULT_RESYNC) {
        buf_printf(&flags, " --resync-interval %s", units_format_duration(resync_interval).text);
    }
    return flags.len > 0 ? arena_text(arena, buf_text(&flags) + 1) : "no flags";
}

static void add_ours(struct strategies *strategies, const char *name, struct policy_settings policy,
                     nanos resync_interval, struct arena *arena)
{
    const char *flags = flags_of(&policy, resync_interval, arena);
    for (size_t i = 0; i < strategies->count; i++) {
        if (strcmp(strategies->items[i].about, flags) == 0) {
            return;
        }
    }
    strategies->items[strategies->count++] =
        (struct strategy){name, flags, STRATEGY_WATCHING, policy, resync_interval};
}

struct strategies strategies_with(const struct policy_settings *policy, nanos resync_interval,
                                  struct arena *arena)
{
    struct strategies all = {
        .items = {{.name = "none", .about = "first in, first out", .kind = STRATEGY_NONE},
                  {.name = "go",
                   .about = "poolboy-scoring: each pool alone, every 5m",
                   .kind = STRATEGY_PERIODIC,
                   .policy = {.excluded = EXCLUDED_ZERO},
                   .resync_interval = DEFAULT_RESYNC}},
        .count = 2,
    };
    const struct policy_settings usual = {.min_change = DEFAULT_MIN_CHANGE};
    struct policy_settings fleet = usual;
    struct policy_settings spread = usual;
    struct policy_settings bias = usual;
    fleet.scope = SCOPE_FLEET;
    spread.spread = RECOMMENDED_SPREAD;
    bias.pool_bias = true;
    struct policy_settings recommended = fleet;
    recommended.spread = RECOMMENDED_SPREAD;
    recommended.min_change = RECOMMENDED_MIN_CHANGE;

    add_ours(&all, "default", usual, DEFAULT_RESYNC, arena);
    add_ours(&all, "fleet", fleet, DEFAULT_RESYNC, arena);
    add_ours(&all, "spread", spread, DEFAULT_RESYNC, arena);
    add_ours(&all, "pool-bias", bias, DEFAULT_RESYNC, arena);
    add_ours(&all, "recommended", recommended, RECOMMENDED_RESYNC, arena);
    add_ours(&all, "yours", *policy, resync_interval, arena);
    all.items[all.count++] = (struct strategy){
        .name = "oracle", .about = "knows the true load at each bind", .kind = STRATEGY_ORACLE};
    return all;
}
