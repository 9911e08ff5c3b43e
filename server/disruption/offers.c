#include "disruption/offers.h"

#include "base/mem.h"
#include "base/text.h"

/* Volcano asks about a task's next node at once, and waits this long between its sessions. */
#define VOLCANO_PERIOD SECOND

struct offer {
    struct text_key pod; /* its id, whose text it owns */
    nanos at;
    nanos held_from; /* later than `at` if it was made again, or its gang was still being placed */
    enum offer_state state;
};

struct budget_offers {
    struct offer *items; /* oldest first */
    size_t count, capacity;
    char *job, *task;           /* that had the last offer; and its first task to have one */
    nanos turn_start, turn_end; /* that task's first offer, and its last */
};

static void budget_offers_free(void *pointer)
{
    struct budget_offers *offered = pointer;
    for (size_t i = 0; i < offered->count; i++) {
        free((char *)offered->items[i].pod.text);
    }
    free(offered->items);
    free(offered->job);
    free(offered->task);
    free(offered);
}

static void replace_text(char **text, const char *value)
{
    free(*text);
    *text = mem_text(value);
}

static void remove_offer(struct offers *offers, struct budget_offers *offered, size_t index)
{
    struct offer *offer = &offered->items[index];
    free((char *)offer->pod.text);
    memmove(offer, offer + 1, (--offered->count - index) * sizeof *offer);
    offers->count--;
}

struct offer *offers_find(const struct budget_offers *offered, const struct pod *pod)
{
    for (size_t i = 0; offered != NULL && i < offered->count; i++) {
        if (TEXT_KEY_EQUAL(offered->items[i].pod, pod->id)) {
            return &offered->items[i];
        }
    }
    return NULL;
}

/* A time that is far ahead comes from a wrong clock, and must not hold a budget for long either. */
static bool has_expired(nanos at, nanos wall)
{
    return at <= wall - OFFER_HOLD || at >= wall + OFFER_HOLD;
}

void offers_expire(struct offers *offers, nanos wall)
{
    MAP_EACH (budget, &offers->budgets) {
        struct budget_offers *offered = budget.value;
        for (size_t i = offered->count; i-- > 0;) {
            if (has_expired(offered->items[i].held_from, wall)) {
                remove_offer(offers, offered, i);
            }
        }
        if (offered->count == 0 && has_expired(offered->turn_end, wall)) {
            budget_offers_free(map_remove(&offers->budgets, slice_of(budget.key)));
        }
    }
}

/*
 * Volcano stops at the first node that fits, so a task that asks again at once has passed over the
 * last. And it lists only pods that it has not evicted, even tentatively. It deletes none
 * until it has placed the whole gang, so the hold starts over for as long as that goes on.
 */
void offers_withdraw(struct offers *offers, const struct preemptor *preemptor,
                     const struct pod *pods, size_t count)
{
    bool is_same_task = preemptor->task != NULL && text_equal(preemptor->task, offers->latest_task);
    replace_text(&offers->latest_task, preemptor->task);
    AUTO_ARENA struct arena arena = {0};
    struct text_index listed = text_index_new(&arena, count);
    for (size_t i = 0; offers->count > 0 && i < count; i++) {
        text_index_find(&listed, pods[i].id)->key = pods[i].id;
    }
    MAP_EACH (budget, &offers->budgets) {
        struct budget_offers *offered = budget.value;
        bool is_same_job = text_equal(preemptor->job, offered->job);
        for (size_t i = offered->count; i-- > 0;) {
            struct offer *offer = &offered->items[i];
            if (offer->state == OFFER_TAKEN) {
                continue;
            }
            bool is_recent = is_same_job && preemptor->wall - offer->held_from < VOLCANO_PERIOD;
            bool is_passed_over = is_recent && is_same_task && offer->state == OFFER_LATEST;
            if (is_passed_over || text_index_find(&listed, offer->pod)->key.text != NULL) {
                remove_offer(offers, offered, i);
                offers->changed = true;
            } else if (is_recent || offer->state == OFFER_LATEST) {
                offer->state = OFFER_POSSIBLE;
                offer->held_from = is_recent ? preemptor->wall : offer->held_from;
                offers->changed = true;
            }
        }
    }
}

/* Each disruption that the status has lost accounts for one offer that was made before. */
static int64_t count_unshown(const struct budget_offers *offered, const struct budget *budget,
                             nanos wall)
{
    int64_t unshown = 0;
    size_t loss = 0;
    for (size_t i = 0; i < offered->count; i++) {
        while (loss < budget->loss_count && budget->losses[loss] < offered->items[i].at) {
            loss++;
        }
        unshown +=
            loss++ >= budget->loss_count || offered->items[i].held_from > wall - OFFER_SETTLE;
    }
    return unshown;
}

/* A gang that never fits would get the same pods in each session, and starve all others. */
static bool has_had_its_turn(const struct budget_offers *offered, const struct budget *budget,
                             const char *job)
{
    nanos last_loss = budget->loss_count > 0 ? budget->losses[budget->loss_count - 1] : 0;
    return job != NULL && text_equal(job, offered->job) &&
           offered->turn_end - MAX(offered->turn_start, last_loss) >= OFFER_HOLD / 2;
}

const struct budget_offers *offers_against(const struct offers *offers, const struct budget *budget)
{
    return map_get(&offers->budgets, slice_of(budget->id.text));
}

int64_t offers_room(const struct budget_offers *offered, const struct budget *budget,
                    const char *job, nanos wall)
{
    if (offered == NULL) {
        return budget->disruptions_allowed;
    }
    return has_had_its_turn(offered, budget, job)
               ? 0
               : budget->disruptions_allowed - count_unshown(offered, budget, wall);
}

void offers_add(struct offers *offers, const struct preemptor *preemptor, const char *budget_id,
                const struct pod *pod, enum offer_state state)
{
    struct budget_offers *offered =
        map_get_or_add(&offers->budgets, slice_of(budget_id), sizeof *offered);
    if (!text_equal(preemptor->job, offered->job)) {
        replace_text(&offered->job, preemptor->job);
        replace_text(&offered->task, preemptor->task);
        offered->turn_start = preemptor->wall;
    }
    if (text_equal(preemptor->task, offered->task)) {
        offered->turn_end = preemptor->wall;
    }
    struct offer *offer = offers_find(offered, pod);
    if (offer == NULL) {
        offer = ARRAY_PUSH(offered);
        *offer =
            (struct offer){{mem_text(pod->id.text), pod->id.hash}, preemptor->wall, .state = state};
        offers->count++;
    }
    offer->held_from = preemptor->wall;
    offer->state = MIN(offer->state, state);
    offers->changed = true;
}

static void write_time(cJSON *object, const char *key, nanos wall)
{
    cJSON_AddNumberToObject(object, key, clock_seconds(wall));
}

/* A text that is NULL is left out. */
void offers_write(const struct offers *offers, struct buf *out)
{
    AUTO_JSON cJSON *root = cJSON_CreateObject();
    cJSON_AddStringToObject(root, "task", offers->latest_task);
    cJSON *budgets = cJSON_AddObjectToObject(root, "budgets");
    MAP_EACH (budget, &offers->budgets) {
        const struct budget_offers *offered = budget.value;
        cJSON *object = cJSON_AddObjectToObject(budgets, budget.key);
        cJSON_AddStringToObject(object, "job", offered->job);
        cJSON_AddStringToObject(object, "task", offered->task);
        write_time(object, "turn_start", offered->turn_start);
        write_time(object, "turn_end", offered->turn_end);
        cJSON *pods = cJSON_AddArrayToObject(object, "pods");
        for (size_t i = 0; i < offered->count; i++) {
            const struct offer *offer = &offered->items[i];
            cJSON *item = json_add_object(pods);
            cJSON_AddStringToObject(item, "id", offer->pod.text);
            write_time(item, "at", offer->at);
            write_time(item, "held_from", offer->held_from);
            cJSON_AddNumberToObject(item, "state", offer->state);
        }
    }
    json_write(out, root);
}

/* 0 unless it is a number from 0 to `max`. */
static double read_number(const cJSON *object, const char *key, double max)
{
    double value = 0;
    return json_number(object, key, &value) && value >= 0 && value <= max ? value : 0;
}

static nanos read_time(const cJSON *object, const char *key)
{
    return (nanos)(read_number(object, key, UINT32_MAX) * SECOND);
}

void offers_read(struct offers *offers, struct slice text)
{
    offers_free(offers);
    struct error ignored;
    AUTO_ARENA struct arena tree = {0};
    const cJSON *root = json_parse_in(&tree, text, NULL, &ignored);
    offers->latest_task = mem_text(json_text(root, "task"));
    JSON_EACH (budget, json_get(root, "budgets")) {
        struct budget_offers *offered =
            map_get_or_add(&offers->budgets, slice_of(budget->string), sizeof *offered);
        replace_text(&offered->job, json_text(budget, "job"));
        replace_text(&offered->task, json_text(budget, "task"));
        offered->turn_start = read_time(budget, "turn_start");
        offered->turn_end = read_time(budget, "turn_end");
        JSON_EACH (pod, json_get(budget, "pods")) {
            const char *id = mem_format("%.*s", SLICE_ARGS(slice_of(json_text(pod, "id"))));
            enum offer_state state = (enum offer_state)read_number(pod, "state", OFFER_LATEST);
            *ARRAY_PUSH(offered) = (struct offer){TEXT_KEY(id), read_time(pod, "at"),
                                                  read_time(pod, "held_from"), state};
            offers->count++;
        }
    }
}

void offers_free(struct offers *offers)
{
    map_free(&offers->budgets, budget_offers_free);
    free(offers->latest_task);
    *offers = (struct offers){0};
}
