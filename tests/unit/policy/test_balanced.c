/* --policy balanced. Unless a test says otherwise, a claim takes 10 cores. */
#include "base/mem.h"
#include "base/random.h"
#include "model/line.h"
#include "policy/outlook.h"
#include "site.h"

/* A claim is 1% of a, and 4% of b. */
#define TWO "a=90:400/1000 b=100:75/250"

/* Adds a handle on each cluster in `clusters`, which has a letter for each: "aab". */
static void start(struct site *site, const char *clusters)
{
    site->settings.kind = POLICY_BALANCED;
    site->settings.claim_size = "cpu=10";
    site->view = TWO;
    for (size_t i = 0; clusters[i] != '\0'; i++) {
        AUTO_FREE char *name = mem_format("%c%zu", clusters[i], i);
        site_handle(site, name, (char[]){clusters[i], '\0'});
    }
}

/* The unbound handles of the last pass, in Poolboy's order. */
struct line {
    struct line_entry entries[64];
    size_t count;
    char clusters[65]; /* the first letter of each one's name */
};

static struct line line_of(const struct site *site)
{
    struct line line = {0};
    MAP_EACH (entry, &site->inventory.handles) {
        const struct handle *handle = entry.value;
        double score = site_score(site, handle->name);
        if (!handle->bound) {
            require(line.count < ARRAY_LEN(line.entries));
            line.entries[line.count++] =
                (struct line_entry){.handle = handle, .score = score == NO_SCORE ? 0 : score};
        }
    }
    mem_sort(line.entries, line.count, sizeof *line.entries, line_compare);
    for (size_t i = 0; i < line.count; i++) {
        line.clusters[i] = line.entries[i].handle->name[0];
    }
    return line;
}

static void expect_line(const struct site *site, const char *clusters)
{
    struct line line = line_of(site);
    assert_string_equal(line.clusters, clusters);
}

static void move_to_pool(struct site *site, const char *handle, const char *pool)
{
    site_pool(site, pool);
    site_patch(site, handle, "{'spec':{'resourcePool':{'name':'%s'}}}", pool);
}

static double projected(const struct site *site, const char *handle)
{
    const struct load_forecast *forecast = site_decision(site, handle)->forecast;
    require(forecast != NULL);
    return forecast->projected;
}

SITE_TEST(a_score_is_the_room_left_after_the_claim)
{
    start(site, "aaabbbb");
    site_pass(site, NULL);
    assert_int_equal(site->asked.len, 0);
    assert_score(site, "a0", 59);
    assert_score(site, "a2", 57);
    assert_score(site, "b3", 66);
    assert_score(site, "b6", 54);
    expect_line(site, "bbaabab");
}

SITE_TEST(a_burst_rewrites_nothing_however_soon_it_shows)
{
    const char *later[] = {TWO, "a=100:405/1000 b=100:85/250", "a=100:410/1000 b=100:95/250"};
    start(site, "aaaaaabbbbb");
    site_pass(site, NULL);
    site_bind(site, "b6");
    site_bind(site, "b7");
    site_bind(site, "a0");
    assert_int_equal(site_pass(site, NULL), 0);
    assert_float_equal(projected(site, "b8"), 42, 1e-4);
    for (size_t i = 0; i < ARRAY_LEN(later); i++) {
        site->observed = site->now + 150 * SECOND * (nanos)i + SECOND;
        site->view = later[i];
        assert_int_equal(site_pass(site, NULL), 0);
    }
    site->observed = site->now + HOUR;
    assert_int_equal(site_pass(site, NULL), 0);
    assert_float_equal(projected(site, "b8"), 42, 1e-4);
}

SITE_TEST(a_pass_that_half_landed_is_finished_and_not_redone)
{
    const char *names[] = {"b4", "b3", "b2", "b1"};
    start(site, "aa");
    for (size_t i = 0; i < ARRAY_LEN(names); i++) {
        site_handle(site, names[i], "b");
    }
    site->crash_after = 8;
    site_pass(site, NULL);
    assert_score(site, "b1", 54);
    site->crash_after = NO_CRASH;
    assert_int_equal(site_pass(site, NULL), 4);
    assert_score(site, "b4", 66);
}

SITE_TEST(each_pool_has_its_own_steps_and_its_best_in_front)
{
    start(site, "abbbc");
    move_to_pool(site, "b2", "other");
    move_to_pool(site, "c4", "other");
    site->view = "a=90:400/1000 b=100:90/250 c=100:0/1000";
    site_pass(site, NULL);
    assert_score(site, "b1", 60);
    assert_score(site, "b2", 60);
    site->view = "a=90:400/1000 b=100:100/250 c=100:0/1000";
    site_pass(site, NULL);
    assert_true(site_score(site, "a0") > site_score(site, "b1"));
}

SITE_TEST(binds_in_one_pool_reorder_another)
{
    start(site, "abbbb");
    for (const char *const *name = (const char *[]){"b2", "b3", "b4", NULL}; *name; name++) {
        move_to_pool(site, *name, "other");
        site_patch(site, *name, "{'spec':{'resources':[{'provider':{'name':'other'}}]}}");
    }
    site_pass(site, NULL);
    assert_true(site_score(site, "b1") > site_score(site, "a0"));
    site_bind(site, "b2");
    site_bind(site, "b3");
    site_bind(site, "b4");
    site_pass(site, NULL);
    assert_int_equal(site->spec_writes, 1);
    expect_line(site, "ab");
}

SITE_TEST(scores_compare_across_pools)
{
    start(site, "ab");
    move_to_pool(site, "b1", "other");
    site_pass(site, NULL);
    expect_line(site, "ba");
    site->view = "a=100:400/1000 b=80:150/250";
    site_pass(site, NULL);
    assert_int_equal(site->spec_writes, 1);
    expect_line(site, "ab");

    site->settings.pool_bias = true;
    site_patch(site, "other", "{'spec':{'preferenceScore':30}}");
    site_pass(site, NULL);
    expect_line(site, "ba");
}

SITE_TEST(jitter_and_a_rise_everywhere_write_nothing)
{
    struct random random = {1};
    for (int has_sizes = 0; has_sizes <= 1; has_sizes++) {
        start(site, "abcabcabcabc");
        for (int i = 0; i < 120; i++) {
            AUTO_BUF struct buf view = {0};
            for (int name = 'a'; name <= 'c'; name++) {
                double load = 20 + i / 4.0 + (random_below(&random, 2) == 0 ? 0.5 : -0.5);
                buf_printf(&view, "%s%c=%g", name > 'a' ? " " : "", name, 100 - load);
                if (has_sizes) {
                    buf_printf(&view, ":%g/1000", 10 * load);
                }
            }
            site->view = buf_text(&view);
            assert_int_equal(site_pass(site, NULL), i == 0 ? 24 : 0);
        }
    }
}

SITE_TEST(the_annotation_beats_the_flag_which_beats_the_estimate)
{
    start(site, "aa");
    site_patch(site, "lab", "{'metadata':{'annotations':{'scoring-proxy/claim-size':'cpu=50'}}}");
    site_pass(site, NULL);
    assert_float_equal(projected(site, "a1"), 50, 1e-4);

    const char *unusable[][2] = {{"cpu:50", "RESOURCE=AMOUNT"}, {"cores=50", "no cluster has"}};
    for (size_t i = 0; i < ARRAY_LEN(unusable); i++) {
        site_patch(site, "lab", "{'metadata':{'annotations':{'scoring-proxy/claim-size':'%s'}}}",
                   unusable[i][0]);
        site_pass(site, NULL);
        assert_float_equal(projected(site, "a1"), 42, 1e-4);
        assert_contains(site_decision(site, "a1")->forecast->claim->problem, unusable[i][1]);
    }
    site->settings.claim_size = NULL;
    site_pass(site, NULL);
    assert_int_equal(site_decision(site, "a1")->forecast->claim->source, CLAIM_ESTIMATED);
    assert_true(projected(site, "a1") > projected(site, "a0") + 0.5);
}

SITE_TEST(a_cluster_with_no_figures_counts_as_the_fullest)
{
    start(site, "abc");
    site->view = TWO " c=100";
    site_pass(site, NULL);
    assert_true(site_decision(site, "c2")->forecast->cluster->is_borrowed);
    assert_score(site, "c2", 59);
}

SITE_TEST(with_only_a_ranking_a_long_line_takes_turns)
{
    start(site, "aaaaaaaaaaaabbbbbbbbt");
    site->view = NULL;
    site_pass(site, "a=80 b=30");
    assert_string_equal(buf_text(&site->asked), "a,b,t|");
    expect_line(site, "aaaaaaaababbabbababbt");
    assert_score(site, "t20", NO_SCORE);
    assert_int_equal(site_pass(site, "a=40 b=15"), 0);
    assert_int_equal(site_pass(site, NULL), 0);
    assert_non_null(site->pass.pools.items[0].failure);
}

SITE_TEST(a_cluster_past_its_limit_goes_after_all_within_theirs)
{
    start(site, "aabb");
    site->view = "a=100:550/1000 b=95:600/1000";
    site_pass(site, NULL);
    expect_line(site, "aabb");
    site->view = "a=100:550/1000<50 b=95:600/1000";
    site_pass(site, NULL);
    expect_line(site, "bbaa");
    site->view = "a=100:550/1000<56.2 b=95:600/1000";
    assert_int_equal(site_pass(site, NULL), 0);
    site->view = "a=100:400/1000<56.2 b=95:600/1000";
    site_pass(site, NULL);
    expect_line(site, "aabb");
}

SITE_TEST(gpus_count_only_for_a_claim_that_asks_for_them)
{
    start(site, "aaaaabbbbb");
    site->settings.claim_size = NULL;
    site->view = "a=100:100/1000 b=50:600/1000";
    site_pass(site, NULL);
    expect_line(site, "aaaaabbbbb");
    site->view = "a=100:100/1000+0/2 b=50:600/1000+0/100";
    assert_int_equal(site_pass(site, NULL), 0);
    site->view = "a=100:100/1000+2/2 b=50:600/1000+0/100";
    assert_int_equal(site_pass(site, NULL), 0);
    site->settings.claim_size = "cpu=10,gpu=1";
    site_pass(site, NULL);
    expect_line(site, "bbbbbaaaaa");
}

static void set_state(struct site *site, const char *name, const char *state)
{
    site_patch(site, name, "{'status':{'summary':{'state':'%s'}}}", state);
}

SITE_TEST(a_seat_counts_until_it_has_run_long_enough_to_show)
{
    start(site, "bb");
    site_bind(site, "b0");
    site->now = site->observed = site->now + 8 * HOUR;
    const struct {
        const char *state;
        nanos stop; /* from now */
        bool is_ready;
        double load;
    } cases[] = {
        {"stopped", HOUR, true, 38},        {"start-scheduled", HOUR, true, 38},
        {"starting", -HOUR, true, 38},      {"started", HOUR, true, 34},
        {"stop-scheduled", HOUR, true, 38}, {"stopping", HOUR, true, 38},
        {"stopping", -HOUR, true, 34},      {"stopped", -HOUR, true, 34},
        {"start-failed", HOUR, false, 34},  {"never-heard-of", HOUR, false, 38},
        {"never-heard-of", HOUR, true, 34},
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        set_state(site, "b0", cases[i].state);
        site_patch(site, "b0", "{'status':{'ready':%s}}", cases[i].is_ready ? "true" : "false");
        site_patch(site, "b0",
                   "{'spec':{'resources':[{'provider':{'name':'p'},'template':{'spec':{'vars':{'"
                   "action_schedule':{'stop':'%s'}}}}}]}}",
                   clock_format(site->now + cases[i].stop, 0).text);
        site_pass(site, NULL);
        assert_float_equal(projected(site, "b1"), cases[i].load, 1e-4);
    }
}

SITE_TEST(handles_made_on_demand_count_where_their_subjects_say)
{
    start(site, "ab");
    site_pass(site, NULL);
    expect_line(site, "ba");
    site_subject(site, "s", "{'sandbox_openshift_cluster':'b'}");
    for (int i = 0; i < 25; i++) {
        AUTO_FREE char *name = mem_format("seat%d", i);
        site_handle(site, name, NULL);
        site_patch(site, name, "{'spec':{'resourcePool':null},'status':{'ready':false}}");
        site_run(site, name, "s");
        site_bind(site, name);
    }
    site->now = site->observed = site->now + MINUTE;
    site_pass(site, NULL);
    expect_line(site, "ab");
    assert_float_equal(projected(site, "b1"), 134, 1e-4);
}

SITE_TEST(the_outlook_names_what_is_promised_and_who_would_pass_a_limit)
{
    start(site, "abbbbbb");
    site->view = "a=90:400/1000 b=100:75/250<45";
    site_bind(site, "b1");
    site_pass(site, NULL);
    struct outlook outlook = outlook_of(&site->pass, &site->pass.arena);
    assert_int_equal(outlook.commitment_count, 1);
    assert_string_equal(outlook.commitments->cluster, "b");
    assert_float_equal(work_size_amount(outlook.commitments->size, "cpu"), 10, 0);
    assert_int_equal(outlook.pools->count, 2);
    assert_contains(outlook_exposure_text(outlook.pools, &site->pass.arena),
                    "take b to 54% of its cpu, past its limit of 45%, with 3 of its 5 handles");

    site->view = "a=90:400/1000 b=100:75/250<54";
    site_pass(site, NULL);
    assert_null(outlook_of(&site->pass, &site->pass.arena).pools->exposure);
}

/* Binds the next handle, and returns its name, which lives until the next pass. */
static const char *claim_next(struct site *site)
{
    site_pass(site, NULL);
    const char *name = line_of(site).entries[0].handle->name;
    site_bind(site, name);
    return name;
}

/* Each load moves by up to half a point. At first that may tip an order that was on the edge. */
static void expect_no_writes_in_jitter(struct site *site, struct random *random)
{
    const char *steady = site->view;
    for (int i = -15; i < 60; i++) {
        AUTO_BUF struct buf view = {0};
        for (struct slice rest = slice_of(steady); rest.len > 0;) {
            struct slice entry = slice_split(&rest, ' ');
            struct slice name = slice_split(&entry, ':');
            double used = strtod(slice_split(&entry, '/').data, NULL);
            used += (random_unit(random) - 0.5) * strtod(entry.data, NULL) / 100;
            buf_printf(&view, "%.*s:%g/%.*s%s", SLICE_ARGS(name), used, SLICE_ARGS(entry),
                       rest.len > 0 ? " " : "");
        }
        site->view = buf_text(&view);
        site->now = site->observed = site->now + MINUTE;
        assert_true(site_pass(site, NULL) == 0 || i < 0);
    }
    site->view = steady;
}

/* Each pass starts from the objects alone, as after a restart. */
TEST(a_pool_in_use_does_not_fill_up_with_its_fullest_cluster)
{
    for (uint64_t seed = 0; seed < 4; seed++) {
        struct random random = {seed};
        struct site site = site_new();
        start(&site, "abcdeabcdeabcdeabcde");
        site.view = seed % 2 == 0
                        ? "a=9:270/900 b=8:210/600 c=7:200/500 d=6:200/400 e=5:180/300"
                        : "a=9:270/900 b=8:210/600 c=7:200/500 d=6:200/400 e=5:180/300<55";
        for (int i = 0; i < 70; i++) {
            AUTO_FREE char *claimed = mem_text(claim_next(&site));
            char cluster[] = {(char)('a' + random_below(&random, 5)), '\0'};
            AUTO_FREE char *refill = mem_format("%s-%d", cluster, i);
            site_handle(&site, refill, cluster);
            site_patch(&site, refill, "{'metadata':{'creationTimestamp':'%s'}}",
                       clock_format(site.now, 0).text);
            site_pass(&site, NULL);
            cJSON_DeleteItemFromObjectCaseSensitive(site.objects, claimed);
            site.now = site.observed = site.now + 10 * SECOND;
        }
        expect_no_writes_in_jitter(&site, &random);
        size_t on_fullest = 0;
        for (int i = 0; i < 15; i++) {
            on_fullest += claim_next(&site)[0] == 'e' ? 1 : 0;
        }
        /* With no scores, it gets 3 on average. */
        assert_in_range(on_fullest, 0, 3);
        site_free(&site);
    }
}

SITE_TEST(switching_policies_is_safe_both_ways)
{
    start(site, "aaabbbb");
    site_patch(site, "a0", "{'spec':{'preferenceScore':7}}");
    site->settings.kind = POLICY_EXACT;
    site_pass(site, "a=90 b=100");
    site->settings.kind = POLICY_BALANCED;
    site_pass(site, NULL);
    assert_memory_equal(line_of(site).clusters, "bb", 2);
    assert_int_equal(line_of(site).clusters[6], 'b');
    site->settings.kind = POLICY_EXACT;
    site_pass(site, "a=90 b=100");
    assert_score(site, "a0", 90);
    assert_score(site, "b6", 100);
    site_undo(site);
    assert_score(site, "a0", 7);
    assert_score(site, "b6", NO_SCORE);
}

SITE_TEST(neighbours_with_no_room_between_them_start_afresh)
{
    start(site, "ab");
    site->settings.kind = POLICY_EXACT;
    site_pass(site, "a=50 b=50.000001");
    site->settings.kind = POLICY_BALANCED;
    site_handle(site, "c2", "c");
    site->view = TWO " c=95:360/1000";
    site_pass(site, NULL);
    assert_score(site, "c2", 63);
    expect_line(site, "bca");
}

/* Decides again with the pools and their handles in reverse, and expects the same scores. */
static void check_reversed(struct site *site)
{
    AUTO_PASS struct pass pass = {
        .settings = site->settings, .fleet = site->pass.fleet, .wall = site->now};
    for (size_t i = site->pass.pools.count; i-- > 0;) {
        const struct pass_pool *pool = &site->pass.pools.items[i];
        const struct handle **handles = arena_array(&pass.arena, pool->count, sizeof *handles);
        for (size_t j = 0; j < pool->count; j++) {
            handles[j] = pool->decisions[pool->count - 1 - j].handle;
        }
        pass_add_pool(&pass, pool->pool, handles, pool->count, &site->inventory.subjects);
    }
    pass_decide(&pass);
    for (size_t i = 0; i < pass.pools.count; i++) {
        for (size_t j = 0; j < pass.pools.items[i].count; j++) {
            const struct decision *decision = &pass.pools.items[i].decisions[j];
            const struct decision *first = site_decision(site, decision->handle->name);
            assert_true(score_equal(decision->score, first->score));
            assert_true(!decision_is_ranked(decision) || site->settings.pool_bias ||
                        decision->score.value > 0);
        }
    }
}

static void stir(struct site *site, struct random *random)
{
    const char *places[] = {"a", "b", "c", "d", "a,b", "c,d"};
    AUTO_FREE char *name = mem_format("h%d", (int)random_below(random, 24));
    site_handle(site, name, places[random_below(random, ARRAY_LEN(places))]);
    site_patch(site, name, "{'spec':{'resourcePool':{'name':'%s'}},'status':{'ready':%s}}",
               random_below(random, 2) == 0 ? "lab" : "other",
               random_below(random, 4) == 0 ? "false" : "true");
    if (random_below(random, 4) == 0) {
        site_bind(site, name);
    }
    site->now += MINUTE;
    site->observed = site->now - (nanos)random_below(random, 5) * MINUTE;
}

TEST(it_is_idempotent_and_blind_to_the_order_of_its_input)
{
    for (uint64_t seed = 0; seed < 30; seed++) {
        struct random random = {seed};
        struct site site = site_new();
        start(&site, "");
        site_pool(&site, "other");
        site_patch(&site, "other", "{'spec':{'preferenceScore':-3}}");
        site.settings.pool_bias = seed % 4 == 0;
        site.settings.claim_size = seed % 3 == 0 ? "cpu=10" : NULL;
        for (int turn = 0; turn < 60; turn++) {
            stir(&site, &random);
            AUTO_BUF struct buf view = {0};
            for (int name = 'a'; name <= 'd'; name++) {
                int load = (seed % 2 == 0 ? 40 : 90) + (int)random_below(&random, 12);
                buf_printf(&view, "%s%c=%d", name > 'a' ? " " : "", name, 110 - load);
                if (seed % 3 != 2) {
                    buf_printf(&view, ":%d/%d", load * (name - 'a' + 2), 100 * (name - 'a' + 2));
                }
            }
            site.view = buf_text(&view);
            site_pass(&site, NULL);
            check_reversed(&site);
            assert_int_equal(site_pass(&site, NULL), 0);
        }
        site_free(&site);
    }
}

int main(void)
{
    json_init();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_score_is_the_room_left_after_the_claim),
        cmocka_unit_test(a_burst_rewrites_nothing_however_soon_it_shows),
        cmocka_unit_test(a_pass_that_half_landed_is_finished_and_not_redone),
        cmocka_unit_test(each_pool_has_its_own_steps_and_its_best_in_front),
        cmocka_unit_test(binds_in_one_pool_reorder_another),
        cmocka_unit_test(scores_compare_across_pools),
        cmocka_unit_test(jitter_and_a_rise_everywhere_write_nothing),
        cmocka_unit_test(the_annotation_beats_the_flag_which_beats_the_estimate),
        cmocka_unit_test(a_cluster_with_no_figures_counts_as_the_fullest),
        cmocka_unit_test(with_only_a_ranking_a_long_line_takes_turns),
        cmocka_unit_test(a_cluster_past_its_limit_goes_after_all_within_theirs),
        cmocka_unit_test(gpus_count_only_for_a_claim_that_asks_for_them),
        cmocka_unit_test(a_seat_counts_until_it_has_run_long_enough_to_show),
        cmocka_unit_test(handles_made_on_demand_count_where_their_subjects_say),
        cmocka_unit_test(the_outlook_names_what_is_promised_and_who_would_pass_a_limit),
        cmocka_unit_test(a_pool_in_use_does_not_fill_up_with_its_fullest_cluster),
        cmocka_unit_test(switching_policies_is_safe_both_ways),
        cmocka_unit_test(neighbours_with_no_room_between_them_start_afresh),
        cmocka_unit_test(it_is_idempotent_and_blind_to_the_order_of_its_input),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
