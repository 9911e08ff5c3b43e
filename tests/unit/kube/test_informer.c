#include "unit.h"

#include "kube/informer.h"
#include "script.h"

#define OBJECT(name, version)                                                                      \
    "{\"metadata\":{\"namespace\":\"n\",\"name\":\"" name "\",\"resourceVersion\":\"" version "\"" \
    "}}"
#define PAGE(items, version, next)                                                                 \
    "{\"items\":[" items "],\"metadata\":{\"resourceVersion\":\"" version                          \
    "\",\"continue\":\"" next "\"}}"
#define EVENT(type, object) "{\"type\":\"" type "\",\"object\":" object "}\n"
#define BOOKMARK(version) EVENT("BOOKMARK", "{\"metadata\":{\"resourceVersion\":\"" version "\"}}")
#define ERROR_EVENT(code) EVENT("ERROR", "{\"kind\":\"Status\",\"code\":" code "}")

#define LIST "pods?limit=250 "
#define WATCH_FROM(version)                                                                        \
    "?watch=true&allowWatchBookmarks=true&timeoutSeconds=1&resourceVersion=" version " "

/* What the informer told us, as words. */
struct diary {
    struct buf words;
    nanos listed_at, broken_since;
};

static void on_object(void *context, const cJSON *object)
{
    struct diary *diary = context;
    buf_printf(&diary->words, "+%s ", json_text(object, "metadata.name"));
}

static void on_removed(void *context, const char *namespace, const char *name, const cJSON *last)
{
    struct diary *diary = context;
    assert_string_equal(namespace, "n");
    buf_printf(&diary->words, "%s%s ", last != NULL ? "-" : "vanished:", name);
}

static void on_state(void *context, const struct kube_informer_state *state)
{
    struct diary *diary = context;
    if (state->failure == NULL) {
        assert_true(state->synced);
        diary->listed_at = diary->listed_at != 0 ? diary->listed_at : clock_now();
        buf_add_text(&diary->words, "current ");
    } else {
        diary->broken_since = state->broken_since;
        buf_printf(&diary->words, "%s:%d ", state->synced ? "broken" : "unsynced", state->status);
    }
}

static struct diary follow(const struct scene *scenes, const char *expected)
{
    struct script script;
    script_start(&script, scenes, "");
    struct diary diary = {0};
    struct kube_informer_options options = {
        .resource = {"v1", "pods"},
        .on_object = on_object,
        .on_removed = on_removed,
        .on_state = on_state,
        .context = &diary,
        .first_backoff = MILLISECOND,
        .max_backoff = 5 * MILLISECOND,
    };
    struct kube_informer *informer = kube_informer_new(script.client, &options);
    assert_false(kube_informer_state(informer)->synced);
    while (diary.words.len < strlen(expected) || scenes[script.played].expected != NULL) {
        script_turn(&script);
    }
    assert_string_equal(buf_text(&diary.words), expected);
    kube_informer_free(informer);
    script_stop(&script);
    buf_free(&diary.words);
    return diary;
}

TEST(it_lists_then_watches_from_the_last_version_that_it_saw)
{
    static const struct scene scenes[] = {
        {LIST, .status = 200, PAGE(OBJECT("a", "1"), "5", "more")},
        {"continue=more", .status = 200, PAGE(OBJECT("b", "2"), "5", "")},
        {WATCH_FROM("5"), .status = 200,
         EVENT("ADDED", OBJECT("c", "6")) EVENT("DELETED", OBJECT("a", "7"))},
        {WATCH_FROM("7"), .status = 200, BOOKMARK("opaque&text")},
        {WATCH_FROM("opaque%26text"), 200, EVENT("MODIFIED", OBJECT("b", "9")),
         .ending = ENDS_NEVER},
        {0},
    };
    follow(scenes, "+a +b current +c -a +b ");
}

TEST(an_expired_watch_lists_again_and_drops_what_vanished)
{
    static const struct scene scenes[] = {
        {LIST, .status = 200, PAGE(OBJECT("a", "1") "," OBJECT("b", "2"), "5", "")},
        {WATCH_FROM("5"), 200, ERROR_EVENT("410") EVENT("ADDED", OBJECT("x", "6")),
         .ending = ENDS_NEVER},
        {LIST, .status = 200, PAGE(OBJECT("b", "2"), "8", "")},
        {WATCH_FROM("8"), .status = 410, "{}"},
        {LIST, .status = 200, PAGE("", "9", "")},
        {0},
    };
    follow(scenes, "+a +b current +b vanished:a current vanished:b current ");
}

TEST(an_expired_continue_token_starts_the_list_over)
{
    static const struct scene scenes[] = {
        {LIST, .status = 200, PAGE(OBJECT("a", "1"), "5", "more")},
        {"continue=more", .status = 410, "{\"metadata\":{\"continue\":\"inconsistent\"}}"},
        {LIST, .status = 200, PAGE(OBJECT("b", "2"), "8", "")},
        {0},
    };
    follow(scenes, "+a unsynced:410 +b vanished:a current ");
}

TEST(a_failed_list_drops_nothing)
{
    static const struct scene scenes[] = {
        {LIST, .status = 404, "{}"},
        {LIST, .status = 200, PAGE(OBJECT("a", "1"), "5", "")},
        {WATCH_FROM("5"), .status = 200, ERROR_EVENT("500")},
        {LIST, .status = 200, "{}"},
        {LIST, 200, "{\"items\":[", .ending = ENDS_CUT},
        {LIST, .status = 200, PAGE(OBJECT("a", "1"), "6", "")},
        {0},
    };
    follow(scenes, "unsynced:404 +a current broken:500 broken:0 broken:0 +a current ");
}

TEST(a_throttled_or_cut_watch_resumes_with_no_list)
{
    static const struct scene scenes[] = {
        {LIST, .status = 200, PAGE("", "5", "")},
        {WATCH_FROM("5"), .status = 429, "{}"},
        {WATCH_FROM("5"), .status = 200, ERROR_EVENT("429")},
        {WATCH_FROM("5"), 200, EVENT("ADDED", OBJECT("a", "6")) "{\"type\":\"ADD",
         .ending = ENDS_CUT},
        {WATCH_FROM("6"), 200, EVENT("ADDED", OBJECT("b", "7")), .ending = ENDS_NEVER},
        {0},
    };
    follow(scenes, "current broken:429 broken:429 +a current broken:0 +b current ");
}

TEST(a_server_that_stays_away_is_listed_again)
{
    static const struct scene scenes[] = {
        {LIST, .status = 200, PAGE(OBJECT("a", "1"), "5", "")},
        {WATCH_FROM("5"), 200, "", .ending = ENDS_CUT},
        {WATCH_FROM("5"), 200, "", .ending = ENDS_CUT},
        {LIST, .status = 200, PAGE("", "2", "")},
        {0},
    };
    follow(scenes, "+a current broken:0 broken:0 vanished:a current ");
}

TEST(a_front_that_stays_down_is_listed_again)
{
    static const struct scene scenes[] = {
        {LIST, .status = 200, PAGE(OBJECT("a", "1"), "5", "")},
        {WATCH_FROM("5"), .status = 502, "{}"},
        {WATCH_FROM("5"), .status = 503, "{}"},
        {LIST, .status = 200, PAGE("", "9", "")},
        {0},
    };
    follow(scenes, "+a current broken:502 broken:503 vanished:a current ");
}

TEST(a_silent_watch_is_broken_since_it_was_last_heard)
{
    static const struct scene scenes[] = {
        {LIST, .status = 200, PAGE("", "5", "")},
        {WATCH_FROM("5"), 200, "", .ending = ENDS_NEVER},
        {WATCH_FROM("5"), 200, BOOKMARK("6"), .ending = ENDS_NEVER},
        {0},
    };
    struct diary diary = follow(scenes, "current broken:0 current ");
    assert_true(diary.broken_since <= diary.listed_at);
}

TEST(a_malformed_event_does_not_stop_the_watch)
{
    static const struct scene scenes[] = {
        {LIST, .status = 200, PAGE("", "5", "")},
        {WATCH_FROM("5"), 200,
         "{\"type\":\n" EVENT("ADDED", "{}") EVENT("NOVEL", OBJECT("x", "6"))
             EVENT("DELETED", OBJECT("stranger", "7")) EVENT("ADDED", OBJECT("a", "8")),
         .ending = ENDS_NEVER},
        {0},
    };
    follow(scenes, "current +a ");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_lists_then_watches_from_the_last_version_that_it_saw),
        cmocka_unit_test(an_expired_watch_lists_again_and_drops_what_vanished),
        cmocka_unit_test(an_expired_continue_token_starts_the_list_over),
        cmocka_unit_test(a_failed_list_drops_nothing),
        cmocka_unit_test(a_throttled_or_cut_watch_resumes_with_no_list),
        cmocka_unit_test(a_server_that_stays_away_is_listed_again),
        cmocka_unit_test(a_front_that_stays_down_is_listed_again),
        cmocka_unit_test(a_silent_watch_is_broken_since_it_was_last_heard),
        cmocka_unit_test(a_malformed_event_does_not_stop_the_watch),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
