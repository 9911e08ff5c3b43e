/* What polls do to the clusters' figures, with the answers written out. */
#include "unit.h"

#include <math.h>

#include "figures/join.h"
#include "figures/measurements.h"

#define START (1000 * HOUR)
#define HUB "prometheus: {url: 'http://hub', queries: {cpu: {capacity: c, used: u}"

struct rig {
    struct arena arena;
    struct capacity_file file;
    struct measurements measurements;
    nanos wall;
    struct server_status server;
    const char *warning;
};

static void free_rig(struct rig *rig)
{
    measurements_free(&rig->measurements);
    arena_free(&rig->arena);
}

#define RIG(text)                                                                                  \
    CLEANUP(free_rig) struct rig rig = {.wall = START};                                            \
    load(&rig, text)

static void load(struct rig *rig, const char *text)
{
    struct error error = {0};
    if (!capacity_parse(slice_of(text), &rig->arena, &rig->file, &error)) {
        fail_msg("%s", error.message);
    }
    measurements_prune(&rig->measurements, &rig->file);
}

/* Turns "a=1 b=NaN" into Prometheus's answer. */
static void write_answer(struct buf *out, const char *series, const char *warning)
{
    buf_add_text(out, "{\"status\":\"success\",");
    if (warning != NULL) {
        buf_printf(out, "\"warnings\":[\"%s\"],", warning);
    }
    buf_add_text(out, "\"data\":{\"resultType\":\"vector\",\"result\":[");
    for (struct slice rest = slice_of(series); rest.len > 0;) {
        struct slice value = slice_split(&rest, ' ');
        struct slice cluster = slice_split(&value, '=');
        buf_printf(out, "{\"metric\":{\"cluster\":\"%.*s\"},\"value\":[1,\"%.*s\"]}%s",
                   SLICE_ARGS(cluster), SLICE_ARGS(value), rest.len > 0 ? "," : "");
    }
    buf_add_text(out, "]}}");
}

/* One answer for each of the hub's queries, a minute after the last poll. */
#define POLL(...) run_poll(&rig, (const char *const[]){__VA_ARGS__, NULL})

static void run_poll(struct rig *rig, const char *const *answers)
{
    rig->wall += MINUTE;
    struct poll poll = poll_start(rig->file.unlisted.prometheus, rig->wall);
    for (; *answers != NULL; answers++) {
        AUTO_BUF struct buf body = {0};
        struct error error;
        write_answer(&body, *answers, rig->warning);
        require(poll.query->text != NULL);
        require(poll_add_answer(&poll, 200, buf_slice(&body), &error));
    }
    assert_null(poll.query->text);
    measurements_update(&rig->measurements, &rig->file, &poll);
    rig->server = (struct server_status){.state = SERVER_ANSWERING, .answered = rig->wall};
    poll_free(&poll);
}

static struct figures join(struct rig *rig)
{
    const struct join_inputs inputs = {.file = &rig->file,
                                       .modified = HOUR,
                                       .servers = &rig->server,
                                       .measurements = &rig->measurements,
                                       .may_be_blind = true,
                                       .wall = rig->wall};
    return figures_join(&inputs, &rig->arena);
}

static const struct capacity_cluster *cluster(struct rig *rig, const char *name)
{
    struct capacity capacity = join(rig).capacity;
    const struct capacity_cluster *found = capacity_find(&capacity, name);
    require(found != NULL);
    return found;
}

/* -1 for a cluster that is excluded. */
static int percent(struct rig *rig, const char *name)
{
    const struct capacity_cluster *found = cluster(rig, name);
    return found->exclusion == CAPACITY_ELIGIBLE ? (int)lround(100 * capacity_load(found)) : -1;
}

TEST(missing_figures_are_kept_whole_until_max_age_and_then_exclude)
{
    static const char *const spoilt[] = {"a=10",         "a=10 b=NaN", "a=10 b=+Inf", "a=10 b=-1",
                                         "a=10 b=1e300", "a=10 b=",    "a=10 b=1 b=2"};
    for (size_t i = 0; i < ARRAY_LEN(spoilt); i++) {
        RIG(HUB "}}");
        POLL("a=100 b=100", "a=10 b=80");
        nanos observed = rig.wall;
        for (int minute = 1; minute < 15; minute++) {
            POLL("a=100 b=999", spoilt[i]);
            assert_int_equal(percent(&rig, "b"), 80);
        }
        assert_true(cluster(&rig, "b")->observed == observed);
        assert_true(join(&rig).next_change == observed + 15 * MINUTE);
        POLL("a=100 b=999", spoilt[i]);
        assert_int_equal(percent(&rig, "a"), 10);
        assert_contains(cluster(&rig, "b")->reason, "figures are older than 15m: query cpu.used");
        assert_null(join(&rig).outage);
    }
}

TEST(figures_that_expire_with_no_poll_are_an_outage)
{
    RIG(HUB "}}\nclusters: [{name: listed}]");
    assert_non_null(join(&rig).outage);
    POLL("a=100", "a=10");
    assert_string_equal(cluster(&rig, "listed")->reason,
                        "no figures: query cpu.capacity has no series for it");
    assert_null(join(&rig).outage);
    rig.wall += 15 * MINUTE;
    assert_non_null(join(&rig).outage);
    assert_int_equal(percent(&rig, "a"), -1);
}

TEST(a_cluster_may_lack_another_resource_or_lose_it)
{
    RIG(HUB ", gpu: {capacity: gc, used: gu}}}");
    POLL("none=100 zero=100 some=100 half=100", "none=1 zero=1 some=1 half=1", "zero=0 some=8",
         "some=6 half=2");
    assert_int_equal(percent(&rig, "none"), 1);
    assert_int_equal(cluster(&rig, "none")->resource_count, 1);
    assert_int_equal(percent(&rig, "zero"), 1);
    assert_int_equal(percent(&rig, "some"), 75);
    assert_int_equal(percent(&rig, "half"), 1);

    rig.warning = "a store is down";
    POLL("some=100", "some=1", "", "");
    assert_int_equal(percent(&rig, "some"), 75);
    rig.warning = NULL;
    POLL("some=100", "some=1", "some=8", "some=NaN");
    assert_int_equal(percent(&rig, "some"), 75);
    POLL("some=100", "some=1", "", "");
    assert_int_equal(percent(&rig, "some"), 1);
    POLL("some=100", "some=1", "some=0", "some=2");
    assert_int_equal(percent(&rig, "some"), 1);
}

TEST(use_without_a_capacity_does_not_count_and_is_not_missed)
{
    RIG(HUB ", vms: {used: v}}}\nclusters: [{name: sized, resources: {vms: {capacity: 10}}}]");
    POLL("a=100 sized=100", "a=1 sized=1", "a=5 sized=5");
    assert_int_equal(percent(&rig, "a"), 1);
    POLL("a=100", "a=2", "a=NaN");
    assert_int_equal(percent(&rig, "a"), 2);
    assert_int_equal(percent(&rig, "sized"), 50);
    /* Its other series show that it is scraped, so its last VM has stopped. */
    POLL("sized=100", "sized=2", "");
    assert_int_equal(percent(&rig, "sized"), 2);
}

TEST(no_capacity_excludes_at_once_even_with_no_use)
{
    RIG(HUB "}}");
    POLL("a=100", "a=10");
    POLL("a=0", "");
    assert_int_equal(cluster(&rig, "a")->exclusion, CAPACITY_NONE_LEFT);
    POLL("a=1e-300", "a=5");
    assert_contains(cluster(&rig, "a")->reason, "check the units");
}

TEST(the_greater_of_used_and_utilization_counts_and_both_are_needed)
{
    RIG("prometheus: {url: 'http://hub', queries: {cpu: {capacity: c, used: u, utilization: s}}}");
    POLL("a=200 b=200 c=200", "a=100 b=100 c=100", "a=0.25 b=0.75");
    assert_int_equal(percent(&rig, "a"), 50);
    assert_int_equal(percent(&rig, "b"), 75);
    assert_int_equal(percent(&rig, "c"), -1);
}

TEST(a_warning_holds_the_last_trusted_figures_as_a_floor)
{
    RIG(HUB "}}");
    POLL("a=100", "a=50");
    rig.warning = "a store is down";
    POLL("a=400", "a=70");
    assert_int_equal(percent(&rig, "a"), 70);
    POLL("a=100", "a=5");
    assert_int_equal(percent(&rig, "a"), 50);
    rig.warning = "PromQL info: metric might not be a counter";
    POLL("a=100", "a=5");
    assert_int_equal(percent(&rig, "a"), 5);
}

TEST(the_floor_shows_its_age_and_ends_at_max_age)
{
    RIG(HUB "}}");
    POLL("a=100", "a=90");
    nanos whole = rig.wall;
    rig.warning = "a store is down";
    for (int minute = 1; minute < 15; minute++) {
        POLL("a=100", "a=10");
        assert_int_equal(percent(&rig, "a"), 90);
        assert_true(cluster(&rig, "a")->observed == whole);
    }
    POLL("a=100", "a=10");
    assert_int_equal(percent(&rig, "a"), 10);
    POLL("a=100", "a=5");
    assert_int_equal(percent(&rig, "a"), 5);
    assert_true(cluster(&rig, "a")->observed == rig.wall);
    assert_contains(cluster(&rig, "a")->doubt, "a store is down");
}

TEST(a_warning_that_names_a_stores_cluster_spares_the_others)
{
    RIG(HUB "}}");
    POLL("a=100 b=100 c=100", "a=90 b=90 c=90");
    rig.warning =
        "receive series from Addr: 10.0.0.7:10901 LabelSets: "
        "{cluster=\\\"a\\\", my_cluster=\\\"b\\\"},{az=\\\"1\\\", cluster=\\\"c\\\"} MinTime: 0";
    POLL("a=100 b=100 c=100", "a=10 b=10 c=10");
    assert_int_equal(percent(&rig, "a"), 90);
    assert_int_equal(percent(&rig, "b"), 10);
    assert_null(cluster(&rig, "b")->doubt);
    assert_int_equal(percent(&rig, "c"), 90);
}

TEST(stale_clusters_go_last_and_keep_their_order)
{
    RIG(HUB "}}");
    POLL("a=100 b=100 c=100 d=100", "a=10 b=20 c=50 d=80");
    POLL("c=100 d=100", "c=50 d=80");
    struct capacity capacity = join(&rig).capacity;
    const struct candidate all[] = {{.name = "a"}, {.name = "b"}, {.name = "c"}, {.name = "d"}};
    struct ranking_rows rows = capacity_rank(&capacity, all, 4, rig.wall, &rig.arena).ranked;
    static const struct ranking_row expected[] = {{.name = "c", .score = 100},
                                                  {.name = "d", .score = 70},
                                                  {.name = "a", .score = 69},
                                                  {.name = "b", .score = 59}};
    for (size_t i = 0; i < ARRAY_LEN(expected); i++) {
        assert_string_equal(rows.items[i].name, expected[i].name);
        assert_true(rows.items[i].score == expected[i].score);
    }
    assert_true(capacity_rank(&capacity, all, 2, rig.wall, &rig.arena).ranked.items[0].score ==
                100);
}

TEST(stored_totals_keep_their_age_and_their_server)
{
    RIG(HUB "}}");
    POLL("a=100 b=100", "a=50 b=70");
    nanos observed = rig.wall;
    AUTO_JSON cJSON *stored = measurements_export(&rig.measurements, &rig.file, rig.wall);
    cJSON_ReplaceItemInObject(cJSON_GetObjectItem(stored, "b"), "observed", cJSON_CreateNumber(1));
    measurements_free(&rig.measurements);
    rig.wall += 5 * MINUTE;
    measurements_import(&rig.measurements, &rig.file, stored, rig.wall);
    assert_int_equal(join(&rig).capacity.count, 1);
    assert_int_equal(percent(&rig, "a"), 50);
    assert_true(cluster(&rig, "a")->observed == observed);
    rig.warning = "a store is down";
    POLL("a=100", "a=5");
    assert_int_equal(percent(&rig, "a"), 50);

    measurements_free(&rig.measurements);
    load(&rig, "prometheus: {url: 'http://other', preset: acm}");
    measurements_import(&rig.measurements, &rig.file, stored, rig.wall);
    assert_int_equal(join(&rig).capacity.count, 0);
}

TEST(stored_totals_end_blindness_only_within_max_age_and_stale_ones_stay_last)
{
    RIG(HUB "}}");
    assert_true(join(&rig).is_blind);
    POLL("a=100 b=100", "a=50 b=70");
    POLL("b=100", "b=70");
    AUTO_JSON cJSON *stored = measurements_export(&rig.measurements, &rig.file, rig.wall);
    measurements_free(&rig.measurements);
    rig.server = (struct server_status){.state = SERVER_FAILING, .trouble = (char[]){"refused"}};
    measurements_import(&rig.measurements, &rig.file, stored, rig.wall);
    assert_false(join(&rig).is_blind);
    assert_null(join(&rig).outage);
    assert_true(cluster(&rig, "a")->is_stale);
    assert_false(cluster(&rig, "b")->is_stale);
    rig.wall += 15 * MINUTE;
    assert_true(join(&rig).is_blind);
    assert_string_equal(join(&rig).outage, "Prometheus: refused");
}

TEST(the_time_is_the_samples_and_never_goes_back_or_ahead)
{
    RIG(HUB "}, timestampQuery: t}");
    POLL("a=3600000.5", "a=100", "a=50");
    assert_true(cluster(&rig, "a")->observed == START + 500 * MILLISECOND);
    POLL("a=3599990", "a=100", "a=5");
    assert_int_equal(percent(&rig, "a"), 50);
    POLL("a=1e20", "a=100", "a=6");
    assert_true(cluster(&rig, "a")->observed == rig.wall);
}

TEST(a_cluster_that_the_file_describes_needs_no_prometheus)
{
    RIG(HUB ", vms: {used: v}}}\nclusters: [{name: a, cpu: {capacity: 10, used: 3}}]");
    assert_int_equal(percent(&rig, "a"), 30);
    POLL("a=100", "a=NaN", "a=7");
    rig.wall += 24 * HOUR;
    assert_int_equal(percent(&rig, "a"), 30);
    assert_false(cluster(&rig, "a")->is_live);
    assert_true(cluster(&rig, "a")->observed == HOUR);
}

TEST(figures_outlast_a_new_file_but_not_the_hubs_removal)
{
    RIG(HUB "}}");
    POLL("a=100 b=100", "a=50 b=50");
    load(&rig, HUB "}}\nclusters: [{name: a, cpu: {capacity: 200}}]");
    assert_int_equal(percent(&rig, "a"), 25);
    assert_int_equal(percent(&rig, "b"), 50);
    load(&rig, "clusters: [{name: c, resources: {vms: {capacity: 4, used: 1}}}]");
    assert_int_equal(join(&rig).capacity.count, 1);
}

TEST(clusters_that_come_and_go_do_not_pile_up)
{
    RIG(HUB "}}");
    for (int turn = 0; turn < 40; turn++) {
        AUTO_BUF struct buf series = {0};
        for (int i = 0; i < 100; i++) {
            buf_printf(&series, "%sc%d-%d=1", i > 0 ? " " : "", turn, i);
        }
        POLL(buf_text(&series), buf_text(&series));
        assert_true(join(&rig).capacity.count <= POLL_CLUSTERS_MAX);
    }
    rig.wall += MEASUREMENTS_FORGET_AFTER + 15 * MINUTE;
    POLL("a=1", "a=1");
    assert_int_equal(join(&rig).capacity.count, 1);
}

#define SUCCESS "{\"status\":\"success\",\"data\":"

TEST(a_bad_answer_is_refused_in_the_servers_own_words)
{
    AUTO_BUF struct buf many = {0};
    AUTO_BUF struct buf series = {0};
    for (int i = 0; i <= QUERY_RESULT_SERIES_MAX; i++) {
        buf_add_text(&series, i > 0 ? " a=1" : "a=1");
    }
    write_answer(&many, buf_text(&series), NULL);
    const struct {
        int status;
        const char *body, *message;
    } cases[] = {
        {422, "{\"status\":\"error\",\"error\":\"many-to-many\"}", "HTTP 422: many-to-many"},
        {401, "{\"message\":\"invalid token\"}", "HTTP 401: invalid token"},
        {403, "Forbidden\nfor you\xff!", "HTTP 403: Forbidden for you"},
        {503, SUCCESS "{\"resultType\":\"vector\",\"result\":[]}}", "HTTP 503"},
        {200, "{}", "HTTP 200, but not a query's result: {}"},
        {200, SUCCESS "{\"resultType\":\"vec", "the answer cannot be read"},
        {200, SUCCESS "{\"resultType\":\"matrix\",\"result\":[]}}", "of type \"matrix\""},
        {200, SUCCESS "{\"resultType\":\"vector\",\"result\":[{\"value\":[1,2]}]}}",
         "no plain value"},
        {200, buf_text(&many), "over 100000 series"},
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        RIG(HUB "}}");
        struct poll poll = poll_start(rig.file.unlisted.prometheus, START);
        struct error error;
        assert_false(poll_add_answer(&poll, cases[i].status, slice_of(cases[i].body), &error));
        poll_free(&poll);
        assert_contains(error.message, cases[i].message);
    }
}

TEST(a_clusters_own_server_never_lends_it_another_clusters_figures)
{
    RIG("clusters: [{name: a, prometheus: {url: 'http://a', queries: {cpu: {used: u}}}}]");
    AUTO_BUF struct buf body = {0};
    write_answer(&body, "b=1", NULL);
    struct poll poll = poll_start(rig.file.entries[0].prometheus, START);
    struct error error;
    assert_false(poll_add_answer(&poll, 200, buf_slice(&body), &error));
    assert_contains(error.message, "its series have cluster=\"b\"");
    poll_free(&poll);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(missing_figures_are_kept_whole_until_max_age_and_then_exclude),
        cmocka_unit_test(figures_that_expire_with_no_poll_are_an_outage),
        cmocka_unit_test(a_cluster_may_lack_another_resource_or_lose_it),
        cmocka_unit_test(use_without_a_capacity_does_not_count_and_is_not_missed),
        cmocka_unit_test(no_capacity_excludes_at_once_even_with_no_use),
        cmocka_unit_test(the_greater_of_used_and_utilization_counts_and_both_are_needed),
        cmocka_unit_test(a_warning_holds_the_last_trusted_figures_as_a_floor),
        cmocka_unit_test(the_floor_shows_its_age_and_ends_at_max_age),
        cmocka_unit_test(a_warning_that_names_a_stores_cluster_spares_the_others),
        cmocka_unit_test(stale_clusters_go_last_and_keep_their_order),
        cmocka_unit_test(stored_totals_keep_their_age_and_their_server),
        cmocka_unit_test(stored_totals_end_blindness_only_within_max_age_and_stale_ones_stay_last),
        cmocka_unit_test(the_time_is_the_samples_and_never_goes_back_or_ahead),
        cmocka_unit_test(a_cluster_that_the_file_describes_needs_no_prometheus),
        cmocka_unit_test(figures_outlast_a_new_file_but_not_the_hubs_removal),
        cmocka_unit_test(clusters_that_come_and_go_do_not_pile_up),
        cmocka_unit_test(a_bad_answer_is_refused_in_the_servers_own_words),
        cmocka_unit_test(a_clusters_own_server_never_lends_it_another_clusters_figures),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
