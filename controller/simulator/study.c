#include "simulator/study.h"

#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

#include "base/mem.h"

#define THREADS_MAX 16

struct work {
    struct study *study;
    atomic_size_t next;
};

static void *do_work(void *argument)
{
    struct work *work = argument;
    const struct study *study = work->study;
    for (size_t job = work->next++; job < study->count * study->seeds; job = work->next++) {
        struct finding *finding = &study->findings[job % study->count];
        size_t seed = job / study->count;
        finding->outcomes[seed] =
            run_once(study->scenario, finding->strategy, study->first_seed + seed,
                     seed == 0 ? finding->traces : NULL);
    }
    return NULL;
}

/* This thread works too, so one that cannot be started costs only time. */
static void run_all(struct study *study)
{
    struct work work = {.study = study};
    pthread_t threads[THREADS_MAX];
    long wanted = MIN(sysconf(_SC_NPROCESSORS_ONLN), THREADS_MAX) - 1;
    long started = 0;
    while (started < wanted && pthread_create(&threads[started], NULL, do_work, &work) == 0) {
        started++;
    }
    do_work(&work);
    while (started > 0) {
        pthread_join(threads[--started], NULL);
    }
}

static struct statistic summarize(const double *values, size_t count)
{
    struct statistic result = {.min = values[0], .max = values[0]};
    double sum = 0;
    for (size_t i = 0; i < count; i++) {
        sum += values[i];
        result.min = fmin(result.min, values[i]);
        result.max = fmax(result.max, values[i]);
    }
    result.mean = sum / (double)count;
    double squares = 0;
    for (size_t i = 0; i < count; i++) {
        squares += (values[i] - result.mean) * (values[i] - result.mean);
    }
    result.deviation = count > 1 ? sqrt(squares / (double)(count - 1)) : 0;
    return result;
}

static struct difference compare_peaks(const struct study *study, const struct finding *finding,
                                       const struct finding *other)
{
    AUTO_FREE double *values = mem_array(study->seeds, sizeof *values);
    for (size_t i = 0; i < study->seeds; i++) {
        values[i] =
            finding->outcomes[i].measures[MEASURE_PEAK] - other->outcomes[i].measures[MEASURE_PEAK];
    }
    struct statistic difference = summarize(values, study->seeds);
    return (struct difference){difference.mean, difference.deviation / sqrt((double)study->seeds)};
}

static void summarize_finding(const struct study *study, struct finding *finding)
{
    AUTO_FREE double *values = mem_array(study->seeds, sizeof *values);
    for (size_t measure = 0; measure < MEASURE_COUNT; measure++) {
        for (size_t i = 0; i < study->seeds; i++) {
            values[i] = finding->outcomes[i].measures[measure];
        }
        finding->measures[measure] = summarize(values, study->seeds);
    }
    finding->versus_none = compare_peaks(study, finding, &study->findings[0]);
    if (study->go != NULL) {
        finding->versus_go = compare_peaks(study, finding, study->go);
    }
}

struct study study_run(const struct scenario *scenario, const struct strategies *strategies,
                       uint64_t first_seed, size_t seeds, struct arena *arena)
{
    struct finding *findings = arena_array(arena, strategies->count, sizeof *findings);
    struct study study = {scenario, first_seed, seeds, findings, strategies->count, NULL};
    for (size_t i = 0; i < study.count; i++) {
        findings[i].strategy = &strategies->items[i];
        study.go = strategies->items[i].kind == STRATEGY_PERIODIC ? &findings[i] : study.go;
        findings[i].outcomes = arena_array(arena, seeds, sizeof *findings[i].outcomes);
        findings[i].traces = arena_array(arena, scenario->capacity.count, sizeof(struct trace));
    }
    run_all(&study);
    for (size_t i = 0; i < study.count; i++) {
        summarize_finding(&study, &findings[i]);
    }
    double worst = findings[0].measures[MEASURE_PEAK].mean;
    double gap = worst - findings[study.count - 1].measures[MEASURE_PEAK].mean;
    for (size_t i = 0; i < study.count; i++) {
        double gain = worst - findings[i].measures[MEASURE_PEAK].mean;
        findings[i].gap_closed = gap > 1e-6 ? 100 * gain / gap : (double)NAN;
    }
    return study;
}
