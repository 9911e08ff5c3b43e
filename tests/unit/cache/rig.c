#include "rig.h"

#include "unit.h"

#include "base/mem.h"

static void start(void *context, struct flight *flight)
{
    struct rig *rig = context;
    *ARRAY_PUSH(&rig->flights) = flight;
}

void rig_open(struct rig *rig, struct cache_settings settings)
{
    *rig = (struct rig){.cache = cache_new(&settings, start, rig), .now = HOUR};
}

void rig_close(struct rig *rig)
{
    while (rig->flights.count > 0) {
        rig_fail(rig, rig->flights.count - 1, FAILURE_HELD_BACK);
    }
    free(rig->flights.items);
    cache_free(rig->cache);
}

static void wake(struct waiter *waiter)
{
    struct rig_waiter *owner = CONTAINER_OF(waiter, struct rig_waiter, waiter);
    assert_false(owner->is_done);
    owner->is_done = true;
}

bool rig_get(struct rig *rig, struct slice key, struct rig_waiter *waiter)
{
    *waiter = (struct rig_waiter){.waiter = {.wake = wake, .deadline = rig->now + RIG_TIMEOUT}};
    struct cache_query query = {
        .key = key, .rate_limiter = &rig->rate_limiter, .max_age = rig->max_age};
    waiter->is_done = cache_get(rig->cache, &query, &waiter->waiter, rig->now);
    return waiter->is_done;
}

static struct flight *take_flight(struct rig *rig, size_t index)
{
    require(index < rig->flights.count);
    struct flight **at = &rig->flights.items[index];
    struct flight *flight = *at;
    memmove(at, at + 1, (--rig->flights.count - index) * sizeof *at);
    return flight;
}

void rig_answer(struct rig *rig, size_t flight, int score)
{
    struct flight *ending = take_flight(rig, flight);
    struct ranking_row row = {.name = ending->key.data, .has_score = true, .score = score};
    struct answer_source source = {.key = ending->key,
                                   .ranking = &(struct ranking){.ranked = {&row, 1}},
                                   .fetched = rig->now,
                                   .fetched_wall = rig->now,
                                   .generation = cache_generation(rig->cache)};
    struct answer *answer = answer_new(&source, cache_drains(rig->cache));
    cache_complete(rig->cache, ending, answer, NULL, rig->now);
    answer_release(answer);
}

void rig_fail(struct rig *rig, size_t flight, enum failure_kind kind)
{
    struct failure failure = failure_of(kind, "failed on purpose");
    cache_complete(rig->cache, take_flight(rig, flight), NULL, &failure, rig->now);
}

struct answer *rig_fill(struct rig *rig, struct slice key, int score)
{
    struct rig_waiter waiter;
    assert_false(rig_get(rig, key, &waiter));
    rig_answer(rig, rig->flights.count - 1, score);
    require(waiter.is_done && waiter.waiter.result.answer != NULL);
    return waiter.waiter.result.answer;
}

size_t rig_invalidate(struct rig *rig, const char *cluster)
{
    struct invalidation invalidation = cache_invalidate_begin(rig->cache, cluster);
    while (cache_invalidate_step(rig->cache, &invalidation, rig->now)) {
    }
    return invalidation.removed;
}

struct answer *rig_apply_drains(struct rig *rig, struct answer *old)
{
    struct answer *answer = answer_with_drains(old, cache_drains(rig->cache));
    cache_replace(rig->cache, old, answer);
    answer_release(old);
    return answer;
}

void rig_drain(struct rig *rig, const char *overrides)
{
    struct error error;
    struct drains *drains = drains_parse(slice_of(overrides), &error);
    require(drains != NULL);
    struct answers watched = {0};
    cache_set_drains(rig->cache, drains, &watched, rig->now);
    for (size_t i = 0; i < watched.count; i++) {
        answer_release(rig_apply_drains(rig, watched.items[i]));
    }
    free(watched.items);
}

int take_score(struct answer *answer)
{
    require(answer != NULL);
    const struct ranking_rows *ranked = &answer->ranking.ranked;
    int score = ranked->count > 0 ? (int)ranked->items[0].score : -1;
    answer_release(answer);
    return score;
}
