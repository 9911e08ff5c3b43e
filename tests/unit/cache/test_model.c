/* The cache against a model of a few lines, under random time, failures and invalidation. */
#include "unit.h"

#include "base/mem.h"
#include "base/random.h"
#include "rig.h"

#define SETS 8
#define CALLS 64
#define STEPS 1500

/* A call to the scheduler, and who waits for it. The order is that of the rig's flights. */
struct model_flight {
    int set;
    bool is_invalidated;
    unsigned id;
};

struct model_call {
    bool is_waiting;
    unsigned flight;
    struct rig_waiter waiter;
};

struct model_set {
    char key[4];
    bool is_cached, has_failed;
    int score;
    nanos fetched, used;
    struct answer *remembered; /* as a request cache would */
    int remembered_score;
};

struct model {
    struct rig rig;
    struct random random;
    struct cache_settings settings;
    size_t room; /* in sets */
    int drained; /* a set, or -1 */
    int next_score;
    struct model_set sets[SETS];
    struct model_flight flights[STEPS];
    size_t flight_count;
    unsigned next_flight;
    struct model_call calls[CALLS];
};

static nanos past_ttl(const struct model *model, const struct model_set *set)
{
    return model->rig.now - set->fetched - model->settings.ttl;
}

static void expire(struct model *model, struct model_set *set)
{
    nanos past = past_ttl(model, set);
    if (past >= model->settings.stale_if_error &&
        (set->has_failed || past >= model->settings.stale_while_revalidate)) {
        set->is_cached = false;
    }
}

static size_t count_cached(const struct model *model)
{
    size_t count = 0;
    for (size_t i = 0; i < SETS; i++) {
        count += model->sets[i].is_cached ? 1 : 0;
    }
    return count;
}

static void evict(struct model *model)
{
    struct model_set *oldest = NULL;
    for (struct model_set *set = model->sets; set < model->sets + SETS; set++) {
        if (set->is_cached && (oldest == NULL || set->used < oldest->used)) {
            oldest = set;
        }
    }
    if (oldest != NULL && count_cached(model) > model->room) {
        oldest->is_cached = false;
    }
}

static void expect(struct model *model, struct model_call *call, int set, enum cache_state state,
                   int score)
{
    struct cache_result *result = &call->waiter.waiter.result;
    require(call->waiter.is_done && result->answer != NULL);
    assert_int_equal(result->state, state);
    result->answer = rig_apply_drains(&model->rig, result->answer);
    answer_release(model->sets[set].remembered);
    model->sets[set].remembered = answer_hold(result->answer);
    model->sets[set].remembered_score = take_score(result->answer);
    assert_int_equal(model->sets[set].remembered_score, set == model->drained ? -1 : score);
}

static void get(struct model *model, int index, struct model_call *call)
{
    struct model_set *set = &model->sets[index];
    if (call->is_waiting) {
        assert_true(cache_leave(model->rig.cache, &call->waiter.waiter));
        call->is_waiting = false;
    }
    rig_get(&model->rig, (struct slice){set->key, sizeof set->key}, &call->waiter);
    expire(model, set);
    set->used = model->rig.now;
    if (set->is_cached && past_ttl(model, set) < 0) {
        expect(model, call, index, CACHE_HIT, set->score);
        return;
    }
    size_t at = 0;
    while (at < model->flight_count &&
           (model->flights[at].set != index || model->flights[at].is_invalidated)) {
        at++;
    }
    bool joins = at < model->flight_count;
    if (!joins) {
        model->flights[model->flight_count++] =
            (struct model_flight){index, false, model->next_flight++};
    }
    if (set->is_cached && (past_ttl(model, set) < model->settings.stale_while_revalidate ||
                           (joins && set->has_failed))) {
        expect(model, call, index, CACHE_STALE, set->score);
        return;
    }
    assert_false(call->waiter.is_done);
    call->is_waiting = true;
    call->flight = model->flights[at].id;
}

/* The path that takes no lock may give only what the locked one would. */
static void hit(struct model *model, int index)
{
    struct model_set *set = &model->sets[index];
    if (set->remembered != NULL &&
        cache_hit(model->rig.cache, set->remembered, 0, model->rig.now)) {
        assert_true(set->is_cached && past_ttl(model, set) < 0);
        assert_int_equal(set->remembered_score, index == model->drained ? -1 : set->score);
        set->used = model->rig.now;
    }
}

static void complete(struct model *model, size_t at, enum failure_kind failure)
{
    struct model_flight flight = model->flights[at];
    struct model_set *set = &model->sets[flight.set];
    memmove(&model->flights[at], &model->flights[at + 1],
            (--model->flight_count - at) * sizeof flight);
    int score = model->next_score++;
    if (failure != FAILURE_NONE) {
        rig_fail(&model->rig, at, failure);
        set->has_failed = set->has_failed || !flight.is_invalidated;
        expire(model, set);
    } else {
        rig_answer(&model->rig, at, score);
    }
    if (failure == FAILURE_NONE && !flight.is_invalidated) {
        set->is_cached = true;
        set->has_failed = false;
        set->score = score;
        set->fetched = set->used = model->rig.now;
        evict(model);
    }
    for (struct model_call *call = model->calls; call < model->calls + CALLS; call++) {
        if (!call->is_waiting || call->flight != flight.id) {
            continue;
        }
        call->is_waiting = false;
        if (failure == FAILURE_NONE) {
            expect(model, call, flight.set, CACHE_MISS, score);
        } else if (set->is_cached && failure != FAILURE_INVALID) {
            expect(model, call, flight.set, past_ttl(model, set) < 0 ? CACHE_HIT : CACHE_STALE,
                   set->score);
        } else {
            assert_true(call->waiter.is_done && call->waiter.waiter.result.answer == NULL);
            assert_int_equal(call->waiter.waiter.result.failure.kind, failure);
        }
    }
}

static void invalidate(struct model *model, int index)
{
    struct model_set *set = &model->sets[index];
    expire(model, set);
    assert_int_equal(rig_invalidate(&model->rig, set->key), set->is_cached);
    set->is_cached = false;
    for (size_t i = 0; i < model->flight_count; i++) {
        model->flights[i].is_invalidated =
            model->flights[i].is_invalidated || model->flights[i].set == index;
    }
}

static void step(struct model *model)
{
    static const enum failure_kind endings[] = {FAILURE_NONE, FAILURE_NONE, FAILURE_NONE,
                                                FAILURE_TIMEOUT, FAILURE_INVALID};
    struct random *random = &model->random;
    int set = (int)random_below(random, SETS);
    uint64_t choice = random_below(random, 100);
    model->rig.now += MILLISECOND * (nanos)(1 + random_below(random, choice % 10 == 0 ? 900 : 20));
    if (choice < 40) {
        get(model, set, &model->calls[random_below(random, CALLS)]);
    } else if (choice < 65) {
        hit(model, set);
    } else if (choice < 92 && model->flight_count > 0) {
        complete(model, random_below(random, model->flight_count),
                 endings[random_below(random, ARRAY_LEN(endings))]);
    } else if (choice % 4 == 0) {
        invalidate(model, set);
    } else if (choice % 4 == 1) {
        cache_tick(model->rig.cache, model->rig.now);
        for (size_t i = 0; i < SETS; i++) {
            expire(model, &model->sets[i]);
        }
    } else if (model->room >= SETS) {
        /* A drain changes an answer's size, which the model's count of sets cannot follow. */
        model->drained = set;
        AUTO_FREE char *overrides = mem_format("drain: [%s]", model->sets[set].key);
        rig_drain(&model->rig, overrides);
    }
    struct cache_stats stats = cache_stats(model->rig.cache);
    assert_int_equal(model->rig.flights.count, model->flight_count);
    assert_int_equal(stats.entries, count_cached(model));
    assert_true(stats.bytes <= stats.limit);
}

static size_t cost_of_a_set(void)
{
    struct rig rig;
    rig_open(&rig, RIG_SETTINGS);
    answer_release(rig_fill(&rig, KEY("a"), 10000));
    size_t cost = cache_stats(rig.cache).bytes;
    rig_close(&rig);
    return cost;
}

TEST(the_cache_does_what_the_model_does)
{
    static struct model model;
    const char *seeds = getenv("SCORING_TEST_SEEDS");
    for (uint64_t seed = 0; seed < (seeds != NULL ? strtoull(seeds, NULL, 10) : 40); seed++) {
        model = (struct model){.random = {seed}, .drained = -1, .next_score = 10000};
        model.room = seed % 2 == 0 ? 100 : random_below(&model.random, SETS);
        model.settings.ttl = SECOND * (nanos)random_below(&model.random, 4);
        model.settings.stale_while_revalidate = SECOND * (nanos)random_below(&model.random, 3);
        model.settings.stale_if_error = SECOND * (nanos)random_below(&model.random, 5);
        model.settings.size = model.room * cost_of_a_set();
        for (int i = 0; i < SETS; i++) {
            model.sets[i].key[0] = (char)('a' + i);
        }
        rig_open(&model.rig, model.settings);
        for (int i = 0; i < STEPS; i++) {
            step(&model);
        }
        while (model.flight_count > 0) {
            complete(&model, 0, FAILURE_NONE);
        }
        for (int i = 0; i < SETS; i++) {
            answer_release(model.sets[i].remembered);
        }
        rig_close(&model.rig);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_cache_does_what_the_model_does)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
