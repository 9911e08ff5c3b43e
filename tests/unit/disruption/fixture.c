#include "unit.h"

#include "fixture.h"

#include "base/mem.h"

void budget_store_free_pointer(struct budget_store **store)
{
    budget_store_free(*store);
}

char *quoted(const char *text)
{
    char *copy = mem_copy(text, strlen(text));
    for (char *quote = copy; (quote = strchr(quote, '\'')) != NULL;) {
        *quote = '"';
    }
    return copy;
}

cJSON *tree_of(const char *text)
{
    AUTO_FREE char *json = quoted(text);
    struct error error;
    cJSON *tree = json_parse(slice_of(json), NULL, &error);
    require(tree != NULL);
    return tree;
}

struct budget_store *store_of(const char *budgets)
{
    struct budget_store *store = budget_store_new(MINUTE);
    AUTO_FREE char *array = mem_format("[%s]", budgets);
    AUTO_JSON cJSON *objects = tree_of(array);
    JSON_EACH (object, objects) {
        budget_store_put(store, budget_new(object), 0);
    }
    budget_store_set_actions(store, ACTION_BIT(ACTION_COUNT) - 1);
    budget_store_set_watch(store, NULL, 0);
    return store;
}

enum failure_kind answer_extender(enum preemption_protocol protocol, struct budget_store *store,
                                  struct offers *offers, struct slice request, nanos now,
                                  struct buf *out, struct error *error)
{
    CLEANUP(preemption_free) struct preemption call = {.protocol = protocol};
    enum failure_kind outcome = preemption_read(&call, request, error);
    if (outcome == FAILURE_NONE) {
        outcome = preemption_decide(&call, store, offers, now, now, error);
    }
    if (outcome == FAILURE_NONE) {
        preemption_write(&call, store, out);
    }
    return outcome;
}

enum failure_kind answer_volcano(struct budget_store *store, struct slice request, nanos now,
                                 struct buf *out, struct error *error)
{
    CLEANUP(offers_free) struct offers offers = {0};
    return answer_extender(PREEMPTION_VOLCANO, store, &offers, request, now, out, error);
}

enum failure_kind answer_kube_scheduler(struct budget_store *store, struct slice request, nanos now,
                                        struct buf *out, struct error *error)
{
    CLEANUP(offers_free) struct offers offers = {0};
    return answer_extender(PREEMPTION_KUBE_SCHEDULER, store, &offers, request, now, out, error);
}

void check_answer(answer_function *answer, struct budget_store *store, const char *request,
                  enum failure_kind outcome, const char *expected)
{
    AUTO_FREE char *body = quoted(request);
    AUTO_FREE char *wanted = quoted(expected);
    AUTO_BUF struct buf out = {0};
    struct error error = {""};
    enum failure_kind actual = answer(store, slice_of(body), 0, &out, &error);
    if (actual != outcome) {
        fail_msg("%.300s gave outcome %d: %s", body, actual, error.message);
    } else if (outcome == FAILURE_NONE) {
        assert_string_equal(buf_text(&out), wanted);
    } else {
        assert_contains(error.message, wanted);
    }
}
