/* What holds for any fleet, settings and history. SCORING_TEST_SEEDS sets how many are tried. */
#include <stdio.h>

#include "base/random.h"
#include "site.h"

#define HANDLES 12
#define ROUNDS 8

struct trial {
    struct site site;
    struct random random;
    char scores[128];
    double foreign[HANDLES]; /* the last score that was not ours */
};

static const char *const names[HANDLES] = {"h0", "h1", "h2", "h3", "h4",  "h5",
                                           "h6", "h7", "h8", "h9", "h10", "h11"};
static const char *const clusters[] = {"a", "a", "a", "b", "b", "c", "tenant"};
static uint64_t current_seed;

#define PICK(trial, array) ((array)[random_below(&(trial)->random, ARRAY_LEN(array))])
#define holds(condition)                                                                           \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            fail_msg("seed %llu: %s is false", (unsigned long long)current_seed, #condition);      \
        }                                                                                          \
    } while (0)

static bool one_in(struct trial *trial, uint64_t count)
{
    return random_below(&trial->random, count) == 0;
}

static void set_foreign_score(struct trial *trial, size_t handle)
{
    /* No score of ours ends like this; one that did could not be told from ours. */
    trial->foreign[handle] = (double)random_below(&trial->random, 100) + 0.0078125;
    site_patch(&trial->site, names[handle], "{'spec':{'preferenceScore':%.7f}}",
               trial->foreign[handle]);
}

static void replace_subject(struct trial *trial, const char *name)
{
    char variables[128];
    const char *first = PICK(trial, clusters);
    const char *second = one_in(trial, 4) ? PICK(trial, clusters) : "";
    snprintf(variables, sizeof variables,
             "{'sandbox_openshift_cluster':'%s','more':{'sandbox_openshift_cluster':'%s'}}", first,
             second);
    site_subject(&trial->site, name, one_in(trial, 8) ? "{}" : variables);
}

static void disturb(struct trial *trial, size_t index)
{
    static const char *const subjects[] = {"s", "t", "s,t", "t,absent", "absent"};
    static const char *const conditions[] = {"true", "true", "false", "null"};
    struct site *site = &trial->site;
    const char *name = names[index];
    switch (random_below(&trial->random, 7)) {
    case 0:
        site_run(site, name, PICK(trial, subjects));
        break;
    case 1:
        site_patch(site, name, "{'status':{'healthy':%s}}", PICK(trial, conditions));
        break;
    case 2:
        site_patch(site, name, "{'status':{'ready':%s}}", PICK(trial, conditions));
        break;
    case 3:
        site_patch(site, name,
                   "{'status':{'summary':{'provision_data':{'sandbox_openshift_cluster':'%s'}}}}",
                   PICK(trial, clusters));
        break;
    case 4:
        set_foreign_score(trial, index);
        break;
    case 5:
        replace_subject(trial, one_in(trial, 2) ? "s" : "t");
        break;
    default:
        site_bind(site, name);
    }
}

static void choose_settings(struct trial *trial)
{
    static const double min_changes[] = {0, 5, 30};
    struct policy_settings *settings = &trial->site.settings;
    settings->scope = one_in(trial, 2) ? SCOPE_POOL : SCOPE_FLEET;
    settings->excluded = (enum policy_excluded)random_below(&trial->random, 3);
    settings->min_change = PICK(trial, min_changes);
    settings->pool_bias = one_in(trial, 2);
}

static void start(struct trial *trial, uint64_t seed)
{
    *trial = (struct trial){.site = site_new(), .random = {seed}};
    struct site *site = &trial->site;
    site_pool(site, "other");
    site_patch(site, "other", "{'spec':{'preferenceScore':-12.5}}");
    replace_subject(trial, "s");
    replace_subject(trial, "t");
    choose_settings(trial);
    for (size_t i = 0; i < HANDLES; i++) {
        site_handle(site, names[i], one_in(trial, 2) ? PICK(trial, clusters) : NULL);
        site_run(site, names[i], one_in(trial, 2) ? "s" : "t");
        if (one_in(trial, 3)) {
            site_patch(site, names[i], "{'spec':{'resourcePool':{'name':'other'}}}");
        }
        if (one_in(trial, 2)) {
            site_patch(site, names[i], "{'metadata':{'creationTimestamp':'2026-01-01T00:00:00Z'}}");
        }
        trial->foreign[i] = NO_SCORE;
        if (one_in(trial, 3)) {
            set_foreign_score(trial, i);
        }
    }
}

/* Things change, and the controller may crash in its next pass. */
static void next_round(struct trial *trial)
{
    for (int i = 0; i < 3; i++) {
        disturb(trial, random_below(&trial->random, HANDLES));
    }
    if (one_in(trial, 4)) {
        choose_settings(trial);
    }
    char *next = trial->scores;
    *next = '\0';
    for (const char *cluster = "abc"; *cluster != '\0'; cluster++) {
        double score = (double)random_below(&trial->random, 10001) / 100;
        if (one_in(trial, 12)) {
            next += snprintf(next, 16, "%c=? ", *cluster);
        } else if (!one_in(trial, 6)) {
            next += snprintf(next, 16, "%c=%.2f ", *cluster, score);
        }
    }
    trial->site.between_resyncs = one_in(trial, 2);
    trial->site.crash_after = one_in(trial, 2) ? random_below(&trial->random, 12) : NO_CRASH;
}

/* Calls `check` before each round's pass. */
static void for_all_histories(void (*check)(struct trial *))
{
    const char *setting = getenv("SCORING_TEST_SEEDS");
    uint64_t seeds = 25;
    require(setting == NULL || slice_to_uint(slice_of(setting), UINT32_MAX, &seeds));
    for (current_seed = 1; current_seed <= seeds; current_seed++) {
        struct trial trial;
        start(&trial, current_seed);
        for (int round = 0; round < ROUNDS; round++) {
            next_round(&trial);
            struct trial copy = trial;
            copy.site = (struct site){.objects = cJSON_Duplicate(trial.site.objects, true),
                                      .settings = trial.site.settings,
                                      .between_resyncs = trial.site.between_resyncs,
                                      .crash_after = NO_CRASH};
            check(&copy);
            site_free(&copy.site);
            site_pass(&trial.site, trial.scores);
        }
        site_free(&trial.site);
    }
}

static bool is_bound(const cJSON *object)
{
    return json_at(object, "spec.resourceClaim") != NULL;
}

static void check_idempotent(struct trial *trial)
{
    site_pass(&trial->site, trial->scores);
    holds(site_pass(&trial->site, trial->scores) == 0);
}

TEST(a_second_pass_writes_nothing)
{
    for_all_histories(check_idempotent);
}

static void shuffle(struct trial *trial, const struct handle **handles, size_t count)
{
    for (size_t i = count; i > 1; i--) {
        size_t j = random_below(&trial->random, i);
        const struct handle *last = handles[i - 1];
        handles[i - 1] = handles[j];
        handles[j] = last;
    }
}

static void describe(struct buf *out, const struct decision *decision)
{
    struct patches patches = patches_of(decision);
    buf_add_text(out, reason_text(decision->reason));
    for (size_t i = 0; i < patches.count; i++) {
        AUTO_JSON cJSON *fields = patches.items[i] == PATCH_STATUS ? patch_of_status(decision)
                                                                   : patch_of_spec(decision->score);
        json_write(out, fields);
    }
}

static void check_order(struct trial *trial)
{
    struct site *site = &trial->site;
    site_pass(site, trial->scores);
    AUTO_PASS struct pass pass = {.settings = site->pass.settings, .resync = site->pass.resync};
    for (size_t i = site->pass.pools.count; i-- > 0;) {
        const struct pass_pool *pool = &site->pass.pools.items[i];
        const struct handle *handles[HANDLES];
        for (size_t j = 0; j < pool->count; j++) {
            handles[j] = pool->decisions[j].handle;
        }
        shuffle(trial, handles, pool->count);
        pass_add_pool(&pass, pool->pool, handles, pool->count, &site->inventory.subjects);
    }
    pass.rank = site->pass.rank;
    pass.context = site;
    pass_decide(&pass);
    for (size_t i = 0; i < pass.pools.count; i++) {
        for (size_t j = 0; j < pass.pools.items[i].count; j++) {
            const struct decision *decision = &pass.pools.items[i].decisions[j];
            AUTO_BUF struct buf shuffled = {0};
            AUTO_BUF struct buf sorted = {0};
            describe(&shuffled, decision);
            describe(&sorted, site_decision(site, decision->handle->name));
            holds(slice_equal(buf_slice(&shuffled), buf_slice(&sorted)));
        }
    }
}

TEST(the_order_of_pools_and_handles_makes_no_difference)
{
    for_all_histories(check_order);
}

static void check_bound(struct trial *trial)
{
    AUTO_JSON cJSON *before = cJSON_Duplicate(trial->site.objects, true);
    site_pass(&trial->site, trial->scores);
    site_undo(&trial->site);
    JSON_EACH (object, before) {
        holds(!is_bound(object) ||
              cJSON_Compare(object, json_get(trial->site.objects, object->string), true));
    }
}

TEST(a_bound_handle_is_never_written_to)
{
    for_all_histories(check_bound);
}

static void check_one_bind(struct trial *trial)
{
    site_pass(&trial->site, trial->scores);
    site_bind(&trial->site, PICK(trial, names));
    holds(site_pass(&trial->site, trial->scores) == 0);
}

TEST(one_bind_rewrites_nothing)
{
    for_all_histories(check_one_bind);
}

static void check_undo(struct trial *trial)
{
    struct site *site = &trial->site;
    site->crash_after = random_below(&trial->random, 2 * HANDLES);
    site_pass(site, trial->scores);
    site->crash_after = random_below(&trial->random, 2 * HANDLES);
    site_undo(site);
    site->crash_after = NO_CRASH;
    site_undo(site);
    for (size_t i = 0; i < HANDLES; i++) {
        const cJSON *object = json_get(site->objects, names[i]);
        holds(is_bound(object) || site_score(site, names[i]) == trial->foreign[i]);
        holds(is_bound(object) || json_at(object, "status.scoring") == NULL);
    }
}

TEST(undo_restores_other_peoples_scores_after_any_crashes)
{
    for_all_histories(check_undo);
}

int main(void)
{
    json_init();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_second_pass_writes_nothing),
        cmocka_unit_test(the_order_of_pools_and_handles_makes_no_difference),
        cmocka_unit_test(a_bound_handle_is_never_written_to),
        cmocka_unit_test(one_bind_rewrites_nothing),
        cmocka_unit_test(undo_restores_other_peoples_scores_after_any_crashes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
