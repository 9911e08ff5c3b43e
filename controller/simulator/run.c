#include "simulator/run.h"

#include <math.h>

#include "base/mem.h"
#include "simulator/scorer.h"

/* Loads are tallied in tenths of a percent, up to ten times full. */
#define TALLY_BINS 10001
#define NEVER INT64_MAX
/* Enough for the writes of a pass. */
#define LANDING_TIME (10 * SECOND)

struct run {
    struct world world;
    struct claims claims;
    size_t started, ended;
    nanos next_refresh, next_resync;
    /* Each clock starts at a random point of its period. Otherwise a burst at a round time would
     * always come just after a refresh and a resync. */
    nanos refresh_phase, resync_phase;
    struct outcome outcome;
    struct trace *traces;
    size_t traced; /* the last point that has every cluster's load */
    size_t *tally;
    size_t samples;
};

static double percent(const struct run *run, size_t cluster)
{
    return 100 * capacity_load(&run->world.clusters.truth.clusters[cluster]);
}

/* Notes that the present loads have held until `now`. Call it before any change of load. */
static void observe(struct run *run, nanos now)
{
    if (now <= 0) {
        return;
    }
    double share = (double)now / (double)run->world.scenario->duration;
    size_t point = MIN((size_t)(share * TRACE_POINTS), TRACE_POINTS - 1);
    double *peak = &run->outcome.measures[MEASURE_PEAK];
    for (size_t i = 0; i < run->world.clusters.truth.count; i++) {
        double load = percent(run, i);
        *peak = fmax(*peak, load);
        for (size_t j = run->traced; run->traces != NULL && j <= point; j++) {
            run->traces[i].loads[j] = fmax(run->traces[i].loads[j], load);
        }
    }
    run->traced = point;
}

static void sample(struct run *run)
{
    for (size_t i = 0; i < run->world.clusters.truth.count; i++) {
        run->tally[(size_t)fmax(0, fmin(round(percent(run, i) * 10), TALLY_BINS - 1))]++;
        run->samples++;
    }
}

static double percentile(const struct run *run, double share)
{
    size_t bin = 0;
    for (size_t below = run->tally[0]; (double)below < share * (double)run->samples;) {
        below += run->tally[++bin];
    }
    return (double)bin / 10;
}

static nanos next_start(const struct run *run)
{
    return run->started < run->claims.count ? run->claims.items[run->started].start : NEVER;
}

static void score(struct run *run, nanos now, bool resync)
{
    /* Days of warm-up would be mostly passes that no claim sees, as another follows in time. */
    const struct strategy *strategy = run->world.strategy;
    nanos period = run->world.scenario->staleness + LANDING_TIME +
                   (strategy->kind == STRATEGY_PERIODIC ? strategy->resync_interval : 0);
    if (now + period < MIN(next_start(run), 0)) {
        return;
    }
    size_t changes = world_score(&run->world, resync, now);
    run->outcome.measures[MEASURE_CHANGES] += now >= 0 ? (double)changes : 0;
}

static void refresh(struct run *run, nanos now)
{
    const struct strategy *strategy = run->world.strategy;
    world_refresh(&run->world, now);
    if (now >= 0) {
        sample(run);
    }
    if (now >= run->next_resync) {
        score(run, now, true);
        run->next_resync += strategy->resync_interval - run->resync_phase;
        run->resync_phase = 0;
    } else if (strategy->kind == STRATEGY_WATCHING) {
        score(run, now, false);
    }
    run->next_refresh = now + run->world.scenario->staleness - run->refresh_phase;
    run->refresh_phase = 0;
}

static void start_claim(struct run *run, struct claim *claim)
{
    struct world *world = &run->world;
    double loads[SCENARIO_CLUSTERS_MAX];
    for (size_t i = 0; i < world->clusters.truth.count; i++) {
        loads[i] = capacity_load(&world->clusters.truth.clusters[i]);
    }
    world_bind(world, claim);
    if (claim->start >= 0) {
        const struct capacity_cluster *cluster = &world->clusters.truth.clusters[claim->cluster];
        double *measures = run->outcome.measures;
        measures[MEASURE_CLAIMS]++;
        measures[MEASURE_OVERLOADED] += loads[claim->cluster] >= world->scenario->overload ? 1 : 0;
        measures[MEASURE_CLOSED] += cluster->exclusion != CAPACITY_ELIGIBLE ? 1 : 0;
    }
    if (world->strategy->kind == STRATEGY_WATCHING) {
        score(run, claim->start, false);
    }
}

/* Does the next thing that happens; false when the time is up. */
static bool advance(struct run *run)
{
    const struct claims *claims = &run->claims;
    nanos end = run->ended < claims->count ? claims->by_end[run->ended]->end : NEVER;
    nanos now = MIN(run->next_refresh, MIN(next_start(run), end));
    world_advance(&run->world, MIN(now, run->world.scenario->duration));
    observe(run, MIN(now, run->world.scenario->duration));
    if (now > run->world.scenario->duration) {
        return false;
    }
    if (now == run->next_refresh) {
        refresh(run, now);
    } else if (now == end) {
        world_load(&run->world, claims->by_end[run->ended++], -1);
    } else {
        start_claim(run, &claims->items[run->started++]);
    }
    return true;
}

struct outcome run_once(const struct scenario *scenario, const struct strategy *strategy,
                        uint64_t seed, struct trace *traces)
{
    struct random random = {seed};
    bool scores = strategy->kind == STRATEGY_PERIODIC || strategy->kind == STRATEGY_WATCHING;
    struct run run = {
        .claims = claims_draw(scenario, &random),
        .next_refresh = -scenario->warm_up,
        .next_resync = scores ? -scenario->warm_up : NEVER,
        .traces = traces,
        .tally = mem_array(TALLY_BINS, sizeof *run.tally),
    };
    world_start(&run.world, scenario, strategy, &random);
    for (size_t i = 0; traces != NULL && i < run.world.clusters.truth.count; i++) {
        traces[i].exists = true;
    }
    run.refresh_phase = (nanos)(random_unit(&random) * (double)scenario->staleness);
    run.resync_phase = (nanos)(random_unit(&random) * (double)strategy->resync_interval);
    while (advance(&run)) {
    }
    if (run.samples == 0) {
        sample(&run);
    }
    double *measures = run.outcome.measures;
    measures[MEASURE_P95] = percentile(&run, 0.95);
    measures[MEASURE_CHANGES] /= fmax(measures[MEASURE_CLAIMS], 1);

    world_free(&run.world);
    free(run.tally);
    free(run.claims.items);
    free(run.claims.by_end);
    return run.outcome;
}
