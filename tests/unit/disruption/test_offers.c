#include "unit.h"

#include "base/mem.h"
#include "fixture.h"

#define START (1000 * HOUR)

/* The budgets "web" and "db", and the offers against them. */
struct scene {
    struct budget_store *store;
    struct offers offers;
    nanos now;
};

static void scene_free(struct scene *scene)
{
    budget_store_free(scene->store);
    offers_free(&scene->offers);
}

static void allow(struct scene *scene, const char *app, int count)
{
    AUTO_FREE char *text =
        mem_format(BUDGET("%s", SELECTS("%s"), "'observedGeneration':2,'disruptionsAllowed':%d"),
                   app, app, count);
    AUTO_JSON cJSON *object = tree_of(text);
    scene->now += MILLISECOND;
    budget_store_put(scene->store, budget_new(object), scene->now);
}

/* The status falls or rises, and the offers so far settle. */
static void show(struct scene *scene, int count)
{
    allow(scene, "web", count);
    scene->now += OFFER_SETTLE;
}

#define SCENE(scene, web)                                                                          \
    CLEANUP(scene_free) struct scene scene = {.store = store_of(""), .now = START};                \
    allow(&(scene), "web", web)

/* "web-1", or with its priority and the second of its start: "web-1:5:30". */
static void add_pod(struct buf *out, struct slice word)
{
    struct slice name = slice_split(&word, ':');
    struct slice priority = slice_split(&word, ':');
    buf_printf(out,
               "{'metadata':{'namespace':'n','name':'%.*s','uid':'%.*s','labels':{'app':'%.*s'}},"
               "'spec':{'priority':%.*s},'status':{'startTime':'2026-01-01T00:00:%.*sZ'}}",
               SLICE_ARGS(name), SLICE_ARGS(name), (int)strcspn(name.data, "-"), name.data,
               SLICE_ARGS(priority.len > 0 ? priority : SLICE("0")),
               SLICE_ARGS(word.len > 0 ? word : SLICE("00")));
}

static void add_pods(struct buf *out, struct slice words, const char *before, const char *after)
{
    while (words.len > 0) {
        buf_add_text(out, before);
        add_pod(out, slice_split(&words, ' '));
        buf_printf(out, "%s%s", after, words.len > 0 ? "," : "");
    }
}

/* Each call goes through the stored form, as it does between replicas. */
static cJSON *ask(struct scene *scene, enum preemption_protocol protocol, struct buf *request)
{
    AUTO_FREE char *body = quoted(buf_text(request));
    AUTO_BUF struct buf out = {0};
    AUTO_BUF struct buf stored = {0};
    struct error error;
    scene->now += MILLISECOND;
    require(answer_extender(protocol, scene->store, &scene->offers, slice_of(body), scene->now,
                            &out, &error) == FAILURE_NONE);
    offers_write(&scene->offers, &stored);
    offers_read(&scene->offers, buf_slice(&stored));
    return tree_of(buf_text(&out));
}

/* `nodes` is each node's pods, with "|" between nodes; `expected` is the same of the answer. */
static void kube(struct scene *scene, const char *nodes, const char *expected)
{
    AUTO_BUF struct buf request = {0};
    buf_add_text(&request, "{'NodeNameToVictims':{");
    for (struct slice rest = slice_of(nodes); rest.len > 0;) {
        buf_printf(&request, "'%zu':{'Pods':[", rest.len);
        add_pods(&request, slice_split(&rest, '|'), "", "");
        buf_add_text(&request, rest.len > 0 ? "]}," : "]}}}");
    }
    AUTO_JSON cJSON *answer = ask(scene, PREEMPTION_KUBE_SCHEDULER, &request);
    AUTO_BUF struct buf got = {0};
    JSON_EACH (node, json_get(answer, "NodeNameToMetaVictims")) {
        JSON_EACH (pod, json_get(node, "Pods")) {
            const char *after = pod->next != NULL ? " " : "|";
            buf_printf(&got, "%s%s", json_text(pod, "UID"), pod->next || node->next ? after : "");
        }
    }
    assert_string_equal(buf_text(&got), expected);
}

static cJSON *ask_volcano(struct scene *scene, const char *task, const char *pods)
{
    AUTO_BUF struct buf request = {0};
    buf_printf(&request, "{'evictor':{'UID':'%s','Job':'%c'},'evictees':[", task, task[0]);
    add_pods(&request, slice_of(pods), "{'Pod':", "}");
    buf_add_text(&request, "]}");
    return ask(scene, PREEMPTION_VOLCANO, &request);
}

/* A task's first letter is its job. */
static void volcano(struct scene *scene, const char *task, const char *pods, const char *expected)
{
    AUTO_JSON cJSON *answer = ask_volcano(scene, task, pods);
    AUTO_BUF struct buf got = {0};
    JSON_EACH (victim, json_get(answer, "victims")) {
        buf_printf(&got, "%s%s", json_text(victim, "Pod.metadata.name"), victim->next ? " " : "");
    }
    assert_string_equal(buf_text(&got), expected);
}

TEST(an_offer_counts_until_the_status_shows_it_and_never_twice)
{
    SCENE(scene, 2);
    kube(&scene, "web-1|web-2|web-3", "web-1");
    show(&scene, 1);
    kube(&scene, "web-2|web-3", "web-2");
    kube(&scene, "web-3", "");
    allow(&scene, "web", 2); /* web-1's replacement is ready */
    kube(&scene, "web-3 web-4", "");
    show(&scene, 1);
    kube(&scene, "web-3", "web-3");
}

TEST(a_fall_for_another_pod_ends_no_offer)
{
    SCENE(scene, 2);
    kube(&scene, "web-1", "web-1");
    allow(&scene, "web", 1); /* web-9 has failed */
    kube(&scene, "web-2", "");
    volcano(&scene, "a1", "web-2", "");
    show(&scene, 0);
    kube(&scene, "web-2", "");
}

TEST(a_fall_ends_no_offer_to_a_gang_that_is_still_being_placed)
{
    SCENE(scene, 2);
    volcano(&scene, "a1", "web-1", "web-1");
    allow(&scene, "web", 1);
    for (nanos end = scene.now + 2 * OFFER_SETTLE; scene.now < end; scene.now += SECOND / 2) {
        volcano(&scene, "a2", "web-2", "");
    }
}

TEST(a_loss_accounts_for_no_later_offer)
{
    SCENE(scene, 4);
    kube(&scene, "web-1", "web-1");
    show(&scene, 1);
    kube(&scene, "web-2", "web-2");
    scene.now += OFFER_SETTLE;
    kube(&scene, "web-3", "");
}

TEST(an_offer_that_never_shows_lapses_even_if_a_clock_was_wrong)
{
    SCENE(scene, 1);
    kube(&scene, "web-1", "web-1");
    scene.now += OFFER_HOLD - SECOND;
    kube(&scene, "web-2", "");
    scene.now += SECOND;
    kube(&scene, "web-2", "web-2");
    scene.now -= HOUR;
    kube(&scene, "web-3", "web-3");
    assert_int_equal(scene.offers.count, 1);
}

TEST(a_pod_that_is_asked_for_again_costs_nothing_more)
{
    SCENE(scene, 2);
    kube(&scene, "web-1", "web-1");
    allow(&scene, "web", 1);
    kube(&scene, "web-2|web-1", "web-1");
    allow(&scene, "web", 2);
    kube(&scene, "web-1 web-2", "web-1 web-2");
    scene.now += OFFER_SETTLE;
    kube(&scene, "web-3", "web-3");
    kube(&scene, "web-4", "");
}

TEST(only_the_node_that_kube_scheduler_would_take_spends_a_budget)
{
    SCENE(scene, 1);
    allow(&scene, "db", 1);
    kube(&scene, "free-1|web-1:1|free-2:2", "free-1|free-2");
    kube(&scene, "free-1:2|web-1:1|db-1:1", "web-1");
    kube(&scene, "web-2|db-1", "db-1");

    allow(&scene, "web", 100);
    kube(&scene, "web-3:2|web-4:1 web-5:1", "web-4 web-5");
    kube(&scene, "web-6:2 web-7:2|web-8:2 web-9:1", "web-8 web-9");
    kube(&scene, "web-10:-1 web-11:-9|web-12:-1", "web-12");
    kube(&scene, "web-13:1:50 web-14:1:10|web-15:1:20 web-16:1:30", "web-15 web-16");
}

TEST(a_gang_is_charged_only_for_the_nodes_that_it_stops_at)
{
    SCENE(scene, 2);
    volcano(&scene, "a1", "web-1 web-2 web-3", "web-1 web-2");
    volcano(&scene, "a1", "web-4", "web-4");
    volcano(&scene, "a2", "web-5 web-6", "web-5");
    volcano(&scene, "a3", "web-7 free-1", "free-1");
    volcano(&scene, "a2", "web-7", ""); /* others have asked since, so web-5 may be gone */
    kube(&scene, "web-7", "");
}

TEST(a_task_that_asks_in_a_later_session_may_have_used_its_offer)
{
    SCENE(scene, 1);
    volcano(&scene, "a1", "web-1", "web-1");
    scene.now += SECOND;
    volcano(&scene, "a1", "web-2", "");
}

TEST(volcano_gives_back_a_pod_by_listing_it_again_but_only_its_own)
{
    SCENE(scene, 2);
    volcano(&scene, "a1", "web-1 web-2", "web-1 web-2");
    volcano(&scene, "a2", "web-2", "web-2");
    volcano(&scene, "a2", "free-1", "free-1");
    kube(&scene, "web-3", "web-3");
    volcano(&scene, "b1", "web-4 web-3", "web-3");
    volcano(&scene, "b1", "web-4", "");
}

TEST(a_gang_that_takes_long_to_place_keeps_its_first_offers)
{
    SCENE(scene, 2);
    volcano(&scene, "a1", "web-1", "web-1");
    for (nanos end = scene.now + 2 * OFFER_HOLD; scene.now < end; scene.now += SECOND / 2) {
        volcano(&scene, "a2", "", "");
    }
    volcano(&scene, "a3", "web-2 web-3", "web-2");
}

TEST(a_gang_that_never_fits_lets_others_have_a_turn)
{
    SCENE(scene, 1);
    for (int session = 0; session < 6; session++, scene.now += SECOND) {
        volcano(&scene, "a1", "web-1", "web-1");
        volcano(&scene, "a2", "web-2", "");
        kube(&scene, "web-2", "");
    }
    volcano(&scene, "a1", "web-1", "");
    volcano(&scene, "a2", "web-2", "");
    volcano(&scene, "b1", "web-2", "web-2");
    scene.now += OFFER_HOLD;
    volcano(&scene, "a1", "web-1", "web-1");
}

TEST(the_offers_have_a_limit)
{
    static const char *const apps[] = {"web", "db", "queue"};
    SCENE(scene, OFFERS_MAX);
    allow(&scene, "db", OFFERS_MAX);
    allow(&scene, "queue", OFFERS_MAX);
    AUTO_BUF struct buf pods = {0};
    for (int i = 0; i < OFFERS_MAX + 5; i++) {
        buf_printf(&pods, "%s%s-%d", i > 0 ? " " : "", apps[i % 3], i);
    }
    AUTO_JSON cJSON *answer = ask_volcano(&scene, "a1", buf_text(&pods));
    assert_int_equal(json_count(json_get(answer, "victims")), OFFERS_MAX);
    kube(&scene, "web-x|free-1:1", "free-1");
    scene.now += OFFER_HOLD;
    kube(&scene, "web-x", "web-x");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_offer_counts_until_the_status_shows_it_and_never_twice),
        cmocka_unit_test(a_fall_for_another_pod_ends_no_offer),
        cmocka_unit_test(a_fall_ends_no_offer_to_a_gang_that_is_still_being_placed),
        cmocka_unit_test(a_loss_accounts_for_no_later_offer),
        cmocka_unit_test(an_offer_that_never_shows_lapses_even_if_a_clock_was_wrong),
        cmocka_unit_test(a_pod_that_is_asked_for_again_costs_nothing_more),
        cmocka_unit_test(only_the_node_that_kube_scheduler_would_take_spends_a_budget),
        cmocka_unit_test(a_gang_is_charged_only_for_the_nodes_that_it_stops_at),
        cmocka_unit_test(a_task_that_asks_in_a_later_session_may_have_used_its_offer),
        cmocka_unit_test(volcano_gives_back_a_pod_by_listing_it_again_but_only_its_own),
        cmocka_unit_test(a_gang_that_takes_long_to_place_keeps_its_first_offers),
        cmocka_unit_test(a_gang_that_never_fits_lets_others_have_a_turn),
        cmocka_unit_test(the_offers_have_a_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
