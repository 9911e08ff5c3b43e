#include "sift.h"

#include "base/map.h"
#include "base/mem.h"
#include "base/text.h"

/* Half of what the proxy takes. A namespace that weighs more goes alone, and may still fit. */
#define BATCH_WEIGHT (512 * KIB)
/* More than their framing, so that a batch also stays within the limits on pods and memory. */
#define POD_WEIGHT 64
#define LABEL_WEIGHT 16

struct batch {
    size_t weight;
    struct scoring_call *call;
    const struct scoring_result *result;
    size_t victims_taken, kept_taken;
};

/* The pods of one namespace. */
struct group {
    size_t weight;
    size_t batch;
};

static size_t weigh(const struct scoring_pod *pod)
{
    size_t weight = POD_WEIGHT + strlen(pod->namespace_name) + strlen(pod->name);
    for (size_t i = 0; i < pod->label_count; i++) {
        weight += LABEL_WEIGHT + strlen(pod->labels[i].key) + strlen(pod->labels[i].value);
    }
    return weight;
}

/* Makes at least one batch. Returns the number of each pod's, for the caller to free(). */
static size_t *plan_batches(struct sifting *sifting, const struct pods *pods)
{
    struct map groups = {0};
    for (size_t i = 0; i < pods->count; i++) {
        struct slice name = slice_of(pods->items[i].namespace_name);
        struct group *group = map_get(&groups, name);
        if (group == NULL) {
            group = mem_alloc(sizeof *group);
            map_put(&groups, name, group);
        }
        group->weight += weigh(&pods->items[i]);
    }
    struct batch *batch = ARRAY_PUSH(sifting);
    MAP_EACH (each, &groups) {
        struct group *group = each.value;
        if (batch->weight > 0 && batch->weight + group->weight > BATCH_WEIGHT) {
            batch = ARRAY_PUSH(sifting);
        }
        batch->weight += group->weight;
        group->batch = sifting->count - 1;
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

static bool merge_verdicts(struct sifting *sifting, const struct pods *pods, const size_t *batch_of)
{
    for (size_t i = 0; i < pods->count; i++) {
        struct batch *batch = &sifting->items[batch_of[i]];
        const struct scoring_result *result = batch->result;
        if (!take_verdict(result->victims, result->victim_count, &batch->victims_taken,
                          &pods->items[i], &sifting->victims)) {
            take_verdict(result->protected_pods, result->protected_count, &batch->kept_taken,
                         &pods->items[i], &sifting->kept);
        }
    }
    sifting->filtered = true;
    size_t given = 0;
    for (size_t i = 0; i < sifting->count; i++) {
        const struct scoring_result *result = sifting->items[i].result;
        sifting->filtered = sifting->filtered && result->filtered;
        given += result->victim_count + result->protected_count;
    }
    if (given != sifting->victims.count + sifting->kept.count) {
        sifting->failure = (struct scoring_error){
            SCORING_INTERNAL, SCORING_CAUSE_ANSWER,
            "malformed answer: its pods are not those of the request, in their order"};
        return false;
    }
    return true;
}

bool sift(struct sifting *sifting, struct scoring_client *client, enum scoring_action action,
          const struct pods *pods, uint32_t timeout_ms)
{
    AUTO_FREE size_t *batch_of = plan_batches(sifting, pods);
    AUTO_FREE struct scoring_pod *chosen = mem_array(pods->count, sizeof *chosen);
    for (size_t number = 0; number < sifting->count; number++) {
        size_t count = 0;
        for (size_t i = 0; i < pods->count; i++) {
            if (batch_of[i] == number) {
                chosen[count++] = pods->items[i];
            }
        }
        struct batch *batch = &sifting->items[number];
        batch->call = scoring_filter_victims(client, action, chosen, count, timeout_ms);
        batch->result = scoring_wait(batch->call);
        if (batch->result->error.code != SCORING_OK) {
            sifting->failure = batch->result->error;
            if (batch->weight > BATCH_WEIGHT && sifting->failure.cause == SCORING_CAUSE_PROXY &&
                sifting->failure.code == SCORING_RESOURCE_EXHAUSTED) {
                sifting->oversized = chosen[0].namespace_name;
            }
            return false;
        }
    }
    return merge_verdicts(sifting, pods, batch_of);
}

void sifting_free(struct sifting *sifting)
{
    for (size_t i = 0; i < sifting->count; i++) {
        scoring_call_free(sifting->items[i].call);
    }
    free(sifting->items);
    free(sifting->victims.items);
    free(sifting->kept.items);
}
