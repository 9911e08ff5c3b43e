#include "simulator/simulate.h"

#include "base/file.h"
#include "base/log.h"
#include "report/dump.h"
#include "simulator/results.h"

#define FIELD(name) offsetof(struct simulate_settings, name)

const struct option simulate_options[] = {
    {.flag = "seeds",
     .kind = OPTION_COUNT,
     .offset = FIELD(seeds),
     .min = 1,
     .max = SCENARIO_SEEDS_MAX,
     .help = "How many seeds to run, in place of the scenario's own number."},
    {.flag = "seed",
     .kind = OPTION_COUNT,
     .offset = FIELD(first_seed),
     .fallback = "1",
     .max = UINT32_MAX,
     .help = "The first seed. The same seeds give the same results."},
    {.flag = "html",
     .kind = OPTION_TEXT,
     .offset = FIELD(html),
     .value_name = "FILE",
     .help = "Also write the results, with each cluster's load over time, as one HTML page."},
    {0},
};

static bool read_scenario(const struct simulate_request *request, struct arena *arena,
                          struct scenario *scenario, struct error *error)
{
    AUTO_BUF struct buf text = {0};
    AUTO_FLEET struct fleet fleet = {0};
    if (!file_read_text(request->scenario, SCENARIO_FILE_MAX, &text, error) ||
        (request->from != NULL && !dump_read(request->from, request->namespace, &fleet, error))) {
        return false;
    }
    for (size_t i = 0; i < fleet.rejects.count; i++) {
        const struct reject *reject = &fleet.rejects.items[i];
        log_warn("malformed object left out", LOG_TEXT("kind", object_kind_name(reject->kind)),
                 LOG_TEXT("name", reject->name), LOG_TEXT("error", reject->cause));
    }
    return scenario_parse(buf_slice(&text), request->from != NULL ? &fleet : NULL, arena, scenario,
                          error) ||
           FAIL_WRAP(error, "%s", request->scenario);
}

bool simulate(const struct simulate_request *request, struct buf *out, struct error *error)
{
    AUTO_ARENA struct arena arena = {0};
    struct scenario scenario;
    if (!read_scenario(request, &arena, &scenario, error)) {
        return false;
    }
    const struct simulate_settings *settings = &request->settings;
    struct strategies strategies =
        strategies_with(&request->policy, request->resync_interval, &arena);
    struct study study = study_run(&scenario, &strategies, settings->first_seed,
                                   settings->seeds > 0 ? settings->seeds : scenario.seeds, &arena);
    if (request->json) {
        results_json(out, &study);
    } else {
        results_table(out, &study);
    }
    if (settings->html == NULL) {
        return true;
    }
    AUTO_BUF struct buf page = {0};
    results_page(&page, &study);
    return file_write(settings->html, buf_slice(&page), error);
}
