#include "admin/snapshot.h"

/* Bounds the time that copying rankings takes on the main loop. Counted in bytes of their JSON. */
#define SNAPSHOT_BYTES_MAX MIB

static void take_rankings(struct snapshot *snapshot, struct broker *broker, size_t max_rankings,
                          nanos now, struct arena *arena)
{
    snapshot->rankings = arena_array(arena, max_rankings, sizeof *snapshot->rankings);
    size_t cursor = 0;
    size_t bytes = 0;
    bool goes_on = true;
    while (goes_on && snapshot->ranking_count < max_rankings && bytes < SNAPSHOT_BYTES_MAX) {
        struct answer *answer = NULL;
        goes_on = broker_walk(broker, &cursor, NULL, now, &answer);
        if (answer != NULL) {
            snapshot->rankings[snapshot->ranking_count++] = (struct snapshot_ranking){
                .ranking = ranking_copy(&answer->ranking,
                                        arena_alloc(arena, ranking_size(&answer->ranking))),
                .state = broker_state_of(broker, answer, now),
                .age = answer_age(answer, now),
            };
            bytes += answer->json.len;
            answer_release(answer);
        }
    }
}

struct snapshot snapshot_take(const struct snapshot_sources *sources, size_t max_rankings,
                              struct arena *arena)
{
    const struct api *api = sources->api;
    struct broker *broker = sources->broker;
    nanos now = clock_now();
    struct stats_view stats = api_stats(api);
    struct snapshot snapshot = {
        .is_shutting_down = api_is_shutting_down(api),
        .fleet = sources->fleet,
        .figures = sources->figures != NULL ? figures_current(sources->figures) : NULL,
        .answers = stats_answers(&stats, now),
        .scheduler = broker_health(broker),
    };
    take_rankings(&snapshot, broker, max_rankings, now, arena);
    snapshot.cache = broker_stats(broker);
    return snapshot;
}
