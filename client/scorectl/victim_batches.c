#include "base/map.h"
#include "base/mem.h"
#include "base/text.h"
#include "victims.h"

/* Half of what the proxy takes. A namespace that is larger goes alone, and may still fit. */
#define BATCH_BYTES (512 * KIB)
/* More than their framing, so that a batch also stays within the limits on pods and memory. */
#define POD_BYTES 64
#define LABEL_BYTES 16

struct batch {
    size_t size;
    struct scoring_call *call;
    const struct scoring_result *result;
    size_t victims_taken, kept_taken;
};

/* The pods of one namespace. */
struct group {
    size_t size;
    size_t batch;
};

static size_t estimated_size(const struct scoring_pod *pod)
{
    size_t size = POD_BYTES + strlen(pod->namespace_name) + strlen(pod->name);
    for (size_t i = 0; i < pod->label_count; i++) {
        size += LABEL_BYTES + strlen(pod->labels[i].key) + strlen(pod->labels[i].value);
    }
    return size;
}

/* Makes at least one batch. Returns the number of each pod's, for the caller to free(). */
static size_t *plan_batches(struct victim_batches *batches, const struct pods *pods)
{
    struct map groups = {0};
    for (size_t i = 0; i < pods->count; i++) {
        struct slice name = slice_of(pods->items[i].namespace_name);
        struct group *group = map_get_or_add(&groups, name, sizeof *group);
        group->size += estimated_size(&pods->items[i]);
    }
    struct batch *batch = ARRAY_PUSH(batches);
    MAP_EACH (each, &groups) {
        struct group *group = each.value;
        if (batch->size > 0 && batch->size + group->size > BATCH_BYTES) {
            batch = ARRAY_PUSH(batches);
        }
        batch->size += group->size;
        group->batch = batches->count - 1;
    }
    size_t *batch_of = mem_array(pods->count, sizeof *batch_of);
    for (size_t i = 0; i < pods->count; i++) {
        const struct group *group = map_get(&groups, slice_of(pods->items[i].namespace_name));
        batch_of[i] = group->batch;
    }
    map_free(&groups, free);
    return batch_of;
}

/* Moves the next of a batch's verdicts to `out`, if it is the one on `pod`. */
static bool take_verdict(const struct scoring_verdict *const *verdicts, size_t count, size_t *taken,
                         const struct scoring_pod *pod, struct verdicts *out)
{
    if (*taken == count || !text_equal(verdicts[*taken]->name, pod->name) ||
        !text_equal(verdicts[*taken]->namespace_name, pod->namespace_name)) {
        return false;
    }
    *ARRAY_PUSH(out) = verdicts[(*taken)++];
    return true;
}

static bool merge_verdicts(struct victim_batches *batches, const struct pods *pods,
                           const size_t *batch_of)
{
    for (size_t i = 0; i < pods->count; i++) {
        struct batch *batch = &batches->items[batch_of[i]];
        const struct scoring_result *result = batch->result;
        if (!take_verdict(result->victims, result->victim_count, &batch->victims_taken,
                          &pods->items[i], &batches->victims)) {
            take_verdict(result->protected_pods, result->protected_count, &batch->kept_taken,
                         &pods->items[i], &batches->kept);
        }
    }
    batches->filtered = true;
    size_t given = 0;
    for (size_t i = 0; i < batches->count; i++) {
        const struct scoring_result *result = batches->items[i].result;
        batches->filtered = batches->filtered && result->filtered;
        given += result->victim_count + result->protected_count;
    }
    if (given != batches->victims.count + batches->kept.count) {
        batches->failure = (struct scoring_error){
            SCORING_INTERNAL, SCORING_CAUSE_ANSWER,
            "malformed answer: its pods are not those of the request, in their order"};
        return false;
    }
    return true;
}

bool victim_batches_run(struct victim_batches *batches, struct scoring_client *client,
                        enum scoring_action action, const struct pods *pods, uint32_t timeout_ms)
{
    AUTO_FREE size_t *batch_of = plan_batches(batches, pods);
    AUTO_FREE struct scoring_pod *chosen = mem_array(pods->count, sizeof *chosen);
    for (size_t number = 0; number < batches->count; number++) {
        size_t count = 0;
        for (size_t i = 0; i < pods->count; i++) {
            if (batch_of[i] == number) {
                chosen[count++] = pods->items[i];
            }
        }
        struct batch *batch = &batches->items[number];
        batch->call = scoring_filter_victims(client, action, chosen, count, timeout_ms);
        batch->result = scoring_wait(batch->call);
        if (batch->result->error.code != SCORING_OK) {
            batches->failure = batch->result->error;
            if (batch->size > BATCH_BYTES && batches->failure.cause == SCORING_CAUSE_PROXY &&
                batches->failure.code == SCORING_RESOURCE_EXHAUSTED) {
                batches->oversized = chosen[0].namespace_name;
            }
            return false;
        }
    }
    return merge_verdicts(batches, pods, batch_of);
}

void victim_batches_free(struct victim_batches *batches)
{
    for (size_t i = 0; i < batches->count; i++) {
        scoring_call_free(batches->items[i].call);
    }
    free(batches->items);
    free(batches->victims.items);
    free(batches->kept.items);
}
