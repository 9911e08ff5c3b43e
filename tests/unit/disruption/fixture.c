#include "unit.h"

#include "fixture.h"

#include "base/mem.h"

void guard_free_pointer(struct guard **guard)
{
    guard_free(*guard);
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

struct guard *guard_of(const char *budgets)
{
    struct guard *guard = guard_new(MINUTE);
    AUTO_FREE char *array = mem_format("[%s]", budgets);
    AUTO_JSON cJSON *objects = tree_of(array);
    JSON_EACH (object, objects) {
        guard_put(guard, budget_new(object));
    }
    guard_set_actions(guard, ACTION_BIT(ACTION_COUNT) - 1);
    guard_set_current(guard);
    return guard;
}

void check_answer(answer_function *answer, struct guard *guard, const char *request,
                  enum guard_outcome outcome, const char *expected)
{
    AUTO_FREE char *body = quoted(request);
    AUTO_FREE char *wanted = quoted(expected);
    AUTO_BUF struct buf out = {0};
    struct error error = {""};
    enum guard_outcome actual = answer(guard, slice_of(body), 0, &out, &error);
    if (actual != outcome) {
        fail_msg("%.300s gave outcome %d: %s", body, actual, error.message);
    } else if (outcome == GUARD_ANSWERED) {
        assert_string_equal(buf_text(&out), wanted);
    } else {
        assert_contains(error.message, wanted);
    }
}
