/* Scenario files. One that is accepted, and is small enough, is also simulated and written out. */
#include "fuzz.h"
#include "simulator/results.h"
#include "simulator/scenario_file.h"

/* About how many times a run looks at a handle or a cluster. */
static double effort(const struct scenario *scenario)
{
    double events = (double)(scenario->warm_up + scenario->duration) / (double)scenario->staleness;
    for (size_t i = 0; i < scenario->demand_count; i++) {
        const struct demand *demand = &scenario->demands[i];
        events += (double)demand->count + demand->per_hour * (double)demand->within / (double)HOUR;
    }
    size_t things = scenario->capacity.count;
    for (size_t i = 0; i < scenario->pool_count; i++) {
        things += scenario->pools[i].pool.min_available;
    }
    return (events + 1) * (double)things;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    json_init();
    AUTO_ARENA struct arena arena = {0};
    struct scenario scenario;
    struct error error;
    if (!scenario_parse((struct slice){(const char *)data, size}, NULL, &arena, &scenario,
                        &error) ||
        effort(&scenario) > 2000) {
        return 0;
    }
    struct strategies strategies =
        strategies_of(UINT32_MAX, &(struct policy_settings){0}, MINUTE, &arena);
    struct study study = study_run(&scenario, &strategies, 1, 1, &arena);
    AUTO_BUF struct buf out = {0};
    results_json(&out, &study);
    AUTO_JSON cJSON *json = json_parse(buf_slice(&out), NULL, &error);
    fuzz_require(json != NULL);
    results_table(&out, &study);
    out.len = 0;
    results_page(&out, &study);
    fuzz_require(strstr(buf_text(&out), "<script") == NULL);
    return 0;
}
