#include "simulator/simulate.h"

#include "base/file.h"
#include "base/log.h"
#include "report/dump.h"
#include "simulator/assume.h"
#include "simulator/results.h"
#include "simulator/scenario_file.h"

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
    {.flag = "compare",
     .kind = OPTION_TEXT,
     .offset = FIELD(compare),
     .value_name = "NAME,...",
     .help = "The strategies to compare with no scores and an oracle, in place of the scenario's: "
             "such as go, exact, balanced, estimated, unsized or place."},
    {.flag = "html",
     .kind = OPTION_TEXT,
     .offset = FIELD(html),
     .value_name = "FILE",
     .help = "Also write the results, with each cluster's load over time, as one HTML page."},
    {0},
};

static void log_rejects(const struct inventory *inventory)
{
    for (size_t i = 0; i < inventory->rejects.count; i++) {
        const struct reject *reject = &inventory->rejects.items[i];
        log_warn("malformed object left out", LOG_TEXT("kind", object_kind_name(reject->kind)),
                 LOG_TEXT("name", reject->name), LOG_TEXT("error", reject->cause));
    }
}

/* `text` is a scenario, or a dump by itself. */
static bool parse_either(struct slice text, const char *namespace, struct arena *arena,
                         struct scenario *scenario, struct error *error)
{
    AUTO_INVENTORY struct inventory inventory = {0};
    bool whole = dump_parse(text, namespace, &inventory, error);
    size_t objects =
        map_count(&inventory.pools) + map_count(&inventory.handles) + inventory.rejects.count;
    if (objects == 0 && text.len <= SCENARIO_FILE_MAX) {
        return scenario_parse(text, NULL, arena, scenario, error);
    }
    log_rejects(&inventory);
    return whole && assume_scenario(&inventory, arena, scenario, error);
}

static bool read_scenario(const struct simulate_request *request, struct arena *arena,
                          struct scenario *scenario, struct error *error)
{
    AUTO_BUF struct buf text = {0};
    if (request->scenario == NULL || request->from == NULL) {
        const char *path = request->scenario != NULL ? request->scenario : request->from;
        return file_read_text(path, DUMP_FILE_MAX, &text, error) &&
               (parse_either(buf_slice(&text), request->namespace, arena, scenario, error) ||
                FAIL_WRAP(error, "%s", path));
    }
    AUTO_INVENTORY struct inventory inventory = {0};
    if (!file_read_text(request->scenario, SCENARIO_FILE_MAX, &text, error) ||
        !dump_read(request->from, request->namespace, &inventory, error)) {
        return false;
    }
    log_rejects(&inventory);
    return scenario_parse(buf_slice(&text), &inventory, arena, scenario, error) ||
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
    if (settings->compare != NULL) {
        scenario.compare = 0;
        if (!strategy_set_add(&scenario.compare, settings->compare, error)) {
            return FAIL_WRAP(error, "--compare");
        }
    }
    struct strategies strategies =
        strategies_of(scenario.compare, &request->policy, request->resync_interval, &arena);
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
