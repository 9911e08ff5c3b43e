#include "simulator/strategy.h"

#include "base/buf.h"
#include "base/number.h"
#include "base/units.h"
#include "policy/policy.h"

#define DEFAULT_MIN_CHANGE 5
#define DEFAULT_RESYNC (5 * MINUTE)
#define NO_FLAGS "no flags"

#define EXACT(...)                                                                                 \
    .kind = STRATEGY_WATCHING,                                                                     \
    .policy = {.kind = POLICY_EXACT, .min_change = DEFAULT_MIN_CHANGE, __VA_ARGS__}
#define BALANCED .kind = STRATEGY_WATCHING, .policy = {.kind = POLICY_BALANCED}

/* One with no `about` is described by its flags. */
static const struct strategy built_in[] = {
    {"none", "no scores", .kind = STRATEGY_NONE},
    {"go", "poolboy-scoring: each pool alone, every 5m", .kind = STRATEGY_PERIODIC,
     .policy = {.kind = POLICY_EXACT, .excluded = EXCLUDED_ZERO}},
    {"exact", EXACT()},
    {"unsized", "balanced, with no capacity file", BALANCED, .knowledge = KNOWS_ONLY_SCORES},
    {"estimated", "balanced, with no claim size", BALANCED},
    {"balanced", "balanced, with all sizes", BALANCED, .knowledge = KNOWS_CLAIM_SIZES},
    {"default", NO_FLAGS, BALANCED},
    {"fleet", EXACT(.scope = SCOPE_FLEET)},
    {"pool-bias", EXACT(.pool_bias = true)},
    {"best", "new handles go to the best ranked", .refill = REFILL_BEST},
    {"sandbox", "new handles go anywhere under 80%", .refill = REFILL_SANDBOX},
    {"two-choices", "new handles go to the better of two", .refill = REFILL_TWO_CHOICES},
    {"place", "new handles go where Place says", .refill = REFILL_PLACE},
    {"steered", "Place steers the refills, with no scores", .refill = REFILL_POOL},
    {"steered-balanced", "Place steers the refills, with balanced", BALANCED,
     .knowledge = KNOWS_CLAIM_SIZES, .refill = REFILL_POOL},
    {"oracle", "greedy: the lowest true load first", .kind = STRATEGY_ORACLE},
};
_Static_assert(ARRAY_LEN(built_in) < STRATEGIES_MAX, "there must be room for yours");

/* From "none" to "balanced". */
#define USUAL ((strategy_set)0x3f)

bool strategy_set_add(strategy_set *set, const char *names, struct error *error)
{
    struct slice rest = slice_of(names);
    do {
        struct slice name = slice_trim(slice_split(&rest, ','));
        size_t found = 0;
        while (found < ARRAY_LEN(built_in) && !slice_is(name, built_in[found].name)) {
            found++;
        }
        if (found == ARRAY_LEN(built_in)) {
            AUTO_BUF struct buf known = {0};
            for (size_t i = 0; i < ARRAY_LEN(built_in); i++) {
                buf_printf(&known, "%s%s", i > 0 ? ", " : "", built_in[i].name);
            }
            return FAIL(error, "there is no strategy named \"%.*s\"; choose from %s",
                        (int)MIN(name.len, 60), name.data != NULL ? name.data : "",
                        buf_text(&known));
        }
        *set |= 1U << found;
    } while (rest.len > 0);
    return true;
}

static const char *flags_of(const struct policy_settings *policy, nanos resync_interval,
                            struct arena *arena)
{
    AUTO_BUF struct buf flags = {0};
    if (policy_of(policy) != &balanced_policy) {
        buf_printf(&flags, " --policy %s", policy_of(policy)->name);
    }
    if (policy->claim_size != NULL) {
        buf_printf(&flags, " --claim-size %s", policy->claim_size);
    }
    if (policy->scope == SCOPE_FLEET) {
        buf_add_text(&flags, " --scope fleet");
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
    return flags.len > 0 ? arena_text(arena, buf_text(&flags) + 1) : NO_FLAGS;
}

struct strategies strategies_of(strategy_set set, const struct policy_settings *policy,
                                nanos resync_interval, struct arena *arena)
{
    const char *flags = flags_of(policy, resync_interval, arena);
    bool is_listed = strcmp(flags, NO_FLAGS) == 0;
    size_t oracle = ARRAY_LEN(built_in) - 1;
    set = (set != 0 ? set : USUAL) | 1U;
    struct strategies all = {0};
    for (size_t i = 0; i < oracle; i++) {
        if ((set & 1U << i) == 0) {
            continue;
        }
        struct strategy next = built_in[i];
        next.resync_interval = DEFAULT_RESYNC;
        if (next.about == NULL) {
            next.about = flags_of(&next.policy, next.resync_interval, arena);
        }
        is_listed = is_listed || strcmp(next.about, flags) == 0;
        all.items[all.count++] = next;
    }
    if (!is_listed) {
        all.items[all.count++] = (struct strategy){"yours", flags, STRATEGY_WATCHING, *policy,
                                                   .resync_interval = resync_interval};
    }
    all.items[all.count] = built_in[oracle];
    /* Against rules that choose new handles' clusters, it chooses those too. */
    for (size_t i = 0; i < all.count; i++) {
        if (all.items[i].refill != REFILL_AS_SCENARIO) {
            all.items[all.count].refill = REFILL_ORACLE;
        }
    }
    all.count++;
    return all;
}
