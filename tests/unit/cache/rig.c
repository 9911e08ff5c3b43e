#include "rig.h"

#include "unit.h"

#include "base/mem.h"

static void launch(void *context, struct flight *flight)
{
    struct rig *rig = context;
    *ARRAY_PUSH(&rig->flights) = flight;
}

void rig_open(struct rig *rig, struct cache_settings settings)
{
    *rig = (struct rig){.cache = cache_new(&settings, launch, rig), .now = HOUR};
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
    *waiter = (struct rig_waiter){.waiter.wake = wake};
    struct cache_query query = {.key = key, .rate_limiter = &rig->rate_limiter};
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
    struct flight *landing = take_flight(rig, flight);
    AUTO_FREE char *json =
        mem_format("{\"ranked\":[{\"name\":\"%s\",\"score\":%d}]}", landing->key.data, score);
    struct answer_source source = {
        .key = landing->key, .json = slice_of(json), .fetched = rig->now};
    struct answer *answer = answer_new(&source, cache_drain(rig->cache));
    cache_land(rig->cache, landing, answer, NULL, rig->now);
    answer_release(answer);
}

void rig_fail(struct rig *rig, size_t flight, enum failure_kind kind)
{
    struct failure failure = failure_of(kind, "failed on purpose");
    cache_land(rig->cache, take_flight(rig, flight), NULL, &failure, rig->now);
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
    struct purge purge = cache_purge_begin(rig->cache, cluster);
    while (cache_purge_step(rig->cache, &purge, rig->now)) {
    }
    return purge.removed;
}

void rig_drain(struct rig *rig, const char *overrides)
{
    struct drain drain = {0};
    struct error error;
    require(drain_parse(slice_of(overrides), &drain, &error));
    cache_set_drain(rig->cache, &drain, rig->now);
}

int take_score(struct answer *answer)
{
    require(answer != NULL);
    AUTO_ARENA struct arena arena = {0};
    struct ranking ranking = answer_ranking(answer, &arena);
    answer_release(answer);
    return ranking.ranked.count > 0 ? (int)ranking.ranked.items[0].score : -1;
}
