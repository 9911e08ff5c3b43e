/*
 * Budgets with their selectors, and pods by each way in. The input is a JSON array of budgets, a
 * form feed, and a request, which is also read as the offers that replicas share.
 */
#include "fuzz.h"

#include "disruption/preemption.h"
#include "disruption/routes.h"

/* Whatever else the input says, this budget keeps every running pod in the namespace "locked". */
static const char lock[] = "{\"metadata\":{\"namespace\":\"locked\",\"name\":\"lock\"},"
                           "\"spec\":{\"selector\":{}}}";

static void put_budgets(struct budget_store *store, struct slice text)
{
    struct error error;
    AUTO_JSON cJSON *objects = json_parse(text, NULL, &error);
    JSON_EACH (object, objects) {
        budget_store_put(store, budget_new(object), 0);
    }
    AUTO_JSON cJSON *object = json_parse(slice_of(lock), NULL, &error);
    budget_store_put(store, budget_new(object), 0);
}

static void require_sound(const struct buf *out)
{
    struct error error;
    struct json_rules rules = {.max_depth = 2 * JSON_DEPTH_DEFAULT, .replace_nul = true};
    AUTO_JSON cJSON *answer = json_parse(buf_slice(out), &rules, &error);
    fuzz_require(answer != NULL);
    JSON_EACH (pod, json_get(answer, "victims")) {
        bool runs = json_get(pod, "phase") == NULL && json_get(pod, "deleting") == NULL;
        bool is_task = json_get(pod, "Pod") != NULL;
        fuzz_require(!slice_is(slice_of(json_text(pod, "Pod.metadata.namespace")), "kube-system"));
        fuzz_require(is_task || !runs ||
                     !slice_is(slice_of(json_text(pod, "namespace")), "locked"));
    }
}

static enum failure_kind answer_extender(enum preemption_protocol protocol,
                                         struct budget_store *store, struct slice request,
                                         struct buf *out, struct error *error)
{
    CLEANUP(offers_free) struct offers offers = {0};
    offers_read(&offers, request);
    CLEANUP(preemption_free) struct preemption call = {.protocol = protocol};
    enum failure_kind outcome = preemption_read(&call, request, error);
    for (int round = 0; round < 2 && outcome == FAILURE_NONE; round++) {
        outcome = preemption_decide(&call, store, &offers, 0, SECOND, error);
        AUTO_BUF struct buf stored = {0};
        size_t count = offers.count;
        offers_write(&offers, &stored);
        offers_read(&offers, buf_slice(&stored));
        fuzz_require(offers.count == count);
    }
    if (outcome == FAILURE_NONE) {
        preemption_write(&call, store, out);
    }
    return outcome;
}

static enum failure_kind answer_volcano(struct budget_store *store, struct slice request, nanos now,
                                        struct buf *out, struct error *error)
{
    (void)now;
    return answer_extender(PREEMPTION_VOLCANO, store, request, out, error);
}

static enum failure_kind answer_kube_scheduler(struct budget_store *store, struct slice request,
                                               nanos now, struct buf *out, struct error *error)
{
    (void)now;
    return answer_extender(PREEMPTION_KUBE_SCHEDULER, store, request, out, error);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static answer_function *const answers[] = {answer_victims_proto, answer_victims_json,
                                               answer_volcano, answer_kube_scheduler};
    struct slice request = {(const char *)data, size};
    struct budget_store *store = budget_store_new(0);
    put_budgets(store, slice_split(&request, '\f'));
    budget_store_set_actions(store, ACTION_BIT(ACTION_COUNT) - 1);
    budget_store_set_watch(store, NULL, 0);
    for (size_t i = 0; i < ARRAY_LEN(answers); i++) {
        AUTO_BUF struct buf out = {0};
        struct error error = {""};
        if (answers[i](store, request, 0, &out, &error) != FAILURE_NONE) {
            fuzz_require(error.message[0] != '\0');
        } else if (answers[i] != answer_victims_proto) {
            require_sound(&out);
        }
    }
    budget_store_free(store);
    return 0;
}
