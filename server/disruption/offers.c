#include "disruption/offers.h"

#include "base/mem.h"
#include "base/text.h"

/* Volcano asks about a task's next node at once, and waits this long between its sessions. */
#define VOLCANO_PERIOD SECOND

struct offer {
    nanos at;
    nanos held_from; /* later than `at` if the gang was still being placed */
    enum offer_state state;
};

struct budget_offers {
    struct map pods; /* by name, oldest first */
    nanos last_at;
    /* The job that had the last offer, its first task to have one, and that task's first and last.
     */
    char *job, *task;
    nanos turn_start, turn_end;
};

static void budget_offers_free(void *pointer)
{
    struct budget_offers *offered = pointer;
    map_free(&offered->pods, free);
    free(offered->job);
    free(offered->task);
    free(offered);
}

static void replace_text(char **text, const char *value)
{
    free(*text);
    *text = mem_text(value);
}

static void remove_offer(struct offers *offers, struct budget_offers *offered, const char *pod)
{
    struct offer *offer = map_remove(&offered->pods, slice_of(pod));
    offers->count -= offer != NULL;
    free(offer);
}

static void put_offer(struct offers *offers, struct budget_offers *offered, const char *pod,
                      struct offer value)
{
    struct offer *offer = mem_alloc(sizeof *offer);
    *offer = value;
    struct offer *replaced = map_put(&offered->pods, slice_of(pod), offer);
    offers->count += replaced == NULL;
    free(replaced);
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
        MAP_EACH (pod, &offered->pods) {
            if (has_expired(((struct offer *)pod.value)->held_from, wall)) {
                remove_offer(offers, offered, pod.key);
            }
        }
        if (map_count(&offered->pods) == 0 && has_expired(offered->last_at, wall)) {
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
    AUTO_BUF struct buf key = {0};
    struct map listed = {0};
    for (size_t i = 0; offers->count > 0 && i < count; i++) {
        map_put(&listed, pod_key(&key, slice_of(pods[i].namespace), pods[i].name), &listed);
    }
    MAP_EACH (budget, &offers->budgets) {
        struct budget_offers *offered = budget.value;
        struct slice namespace = slice_split(&(struct slice){budget.key, strlen(budget.key)}, '/');
        bool is_same_job = text_equal(preemptor->job, offered->job);
        MAP_EACH (pod, &offered->pods) {
            struct offer *offer = pod.value;
            if (offer->state == OFFER_TAKEN) {
                continue;
            }
            bool is_recent = is_same_job && preemptor->wall - offer->held_from < VOLCANO_PERIOD;
            bool is_passed_over = is_recent && is_same_task && offer->state == OFFER_LATEST;
            if (is_passed_over || map_get(&listed, pod_key(&key, namespace, pod.key)) != NULL) {
                remove_offer(offers, offered, pod.key);
                offers->changed = true;
            } else if (is_recent || offer->state == OFFER_LATEST) {
                offer->state = OFFER_POSSIBLE;
                offer->held_from = is_recent ? preemptor->wall : offer->held_from;
                offers->changed = true;
            }
        }
    }
    map_free(&listed, NULL);
}

/* Each disruption that the status has lost accounts for one offer that was made before. */
static int64_t count_unshown(const struct budget_offers *offered, const struct budget *budget)
{
    int64_t unshown = 0;
    size_t loss = 0;
    MAP_EACH (pod, &offered->pods) {
        const struct offer *offer = pod.value;
        while (loss < budget->loss_count && budget->losses[loss] < offer->at) {
            loss++;
        }
        unshown += loss++ >= budget->loss_count;
    }
    return unshown;
}

/* A gang that never fits is offered the same pods in each session, which would starve all others.
 */
static bool has_had_its_turn(const struct budget_offers *offered, const struct budget *budget,
                             const char *job)
{
    nanos last_loss = budget->loss_count > 0 ? budget->losses[budget->loss_count - 1] : 0;
    return job != NULL && text_equal(job, offered->job) &&
           offered->turn_end - MAX(offered->turn_start, last_loss) >= OFFER_HOLD / 2;
}

int64_t offers_room(const struct offers *offers, const struct budget *budget, const char *job)
{
    const struct budget_offers *offered = map_get(&offers->budgets, slice_of(budget->id));
    if (offered == NULL) {
        return budget->disruptions_allowed;
    }
    return has_had_its_turn(offered, budget, job)
               ? 0
               : budget->disruptions_allowed - count_unshown(offered, budget);
}

bool offers_has(const struct offers *offers, const char *budget_id, const struct pod *pod)
{
    const struct budget_offers *offered = map_get(&offers->budgets, slice_of(budget_id));
    return offered != NULL && map_get(&offered->pods, slice_of(pod->name)) != NULL;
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
    offered->last_at = preemptor->wall;
    const struct offer *earlier = map_get(&offered->pods, slice_of(pod->name));
    if (earlier != NULL) {
        state = MIN(state, earlier->state);
        remove_offer(offers, offered, pod->name);
    }
    put_offer(offers, offered, pod->name, (struct offer){preemptor->wall, preemptor->wall, state});
    offers->changed = true;
}

static void write_text(cJSON *object, const char *key, const char *text)
{
    cJSON_AddStringToObject(object, key, text != NULL ? text : "");
}

static void write_time(cJSON *object, const char *key, nanos wall)
{
    cJSON_AddNumberToObject(object, key, clock_seconds(wall));
}

void offers_write(const struct offers *offers, struct buf *out)
{
    AUTO_JSON cJSON *root = cJSON_CreateObject();
    write_text(root, "task", offers->latest_task);
    cJSON *budgets = cJSON_AddObjectToObject(root, "budgets");
    MAP_EACH (budget, &offers->budgets) {
        const struct budget_offers *offered = budget.value;
        cJSON *object = cJSON_AddObjectToObject(budgets, budget.key);
        write_time(object, "last_at", offered->last_at);
        write_text(object, "job", offered->job);
        write_text(object, "task", offered->task);
        write_time(object, "turn_start", offered->turn_start);
        write_time(object, "turn_end", offered->turn_end);
        cJSON *pods = cJSON_AddObjectToObject(object, "pods");
        MAP_EACH (pod, &offered->pods) {
            const struct offer *offer = pod.value;
            cJSON *item = cJSON_AddObjectToObject(pods, pod.key);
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
        offered->last_at = read_time(budget, "last_at");
        JSON_EACH (pod, json_get(budget, "pods")) {
            int state = (int)read_number(pod, "state", OFFER_LATEST);
            struct offer offer = {read_time(pod, "at"), read_time(pod, "held_from"), state};
            put_offer(offers, offered, pod->string, offer);
        }
    }
}

void offers_free(struct offers *offers)
{
    map_free(&offers->budgets, budget_offers_free);
    free(offers->latest_task);
    *offers = (struct offers){0};
}
