/* `simulate`: reads a scenario or a dump, runs the study, and prints it. */
#include "base/file.h"
#include "base/program.h"
#include "commands/commands.h"
#include "commands/load.h"
#include "report/dump.h"
#include "simulator/assume.h"
#include "simulator/results.h"
#include "simulator/scenario_file.h"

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
    load_log_rejects(&inventory, 0);
    return whole && assume_scenario(&inventory, arena, scenario, error);
}

static bool read_scenario(const struct settings *settings, const char *path, struct arena *arena,
                          struct scenario *scenario, struct error *error)
{
    AUTO_BUF struct buf text = {0};
    if (path == NULL || settings->from == NULL) {
        path = path != NULL ? path : settings->from;
        return file_read_text(path, DUMP_FILE_MAX, &text, error) &&
               (parse_either(buf_slice(&text), settings->engine.namespace, arena, scenario,
                             error) ||
                FAIL_WRAP(error, "%s", path));
    }
    AUTO_INVENTORY struct inventory inventory = {0};
    if (!file_read_text(path, SCENARIO_FILE_MAX, &text, error) ||
        !dump_read(settings->from, settings->engine.namespace, &inventory, error)) {
        return false;
    }
    load_log_rejects(&inventory, 0);
    return scenario_parse(buf_slice(&text), &inventory, arena, scenario, error) ||
           FAIL_WRAP(error, "%s", path);
}

static bool simulate(const struct settings *settings, const char *path, struct buf *out,
                     struct error *error)
{
    AUTO_ARENA struct arena arena = {0};
    struct scenario scenario;
    if (!read_scenario(settings, path, &arena, &scenario, error)) {
        return false;
    }
    if (settings->compare != NULL) {
        scenario.compare = 0;
        if (!strategy_set_add(&scenario.compare, settings->compare, error)) {
            return FAIL_WRAP(error, "--compare");
        }
    }
    struct strategies strategies = strategies_of(scenario.compare, &settings->policy,
                                                 settings->engine.resync_interval, &arena);
    struct study study = study_run(&scenario, &strategies, settings->first_seed,
                                   settings->seeds > 0 ? settings->seeds : scenario.seeds, &arena);
    if (settings->output == OUTPUT_JSON) {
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

int command_simulate(const struct settings *settings, const char *path)
{
    if (path == NULL && settings->from == NULL) {
        return program_usage_error(&controller_program, "simulate needs a SCENARIO or a DUMP");
    }
    struct error error;
    AUTO_BUF struct buf out = {0};
    if (!simulate(settings, path, &out, &error)) {
        return program_failure(&controller_program, "%s", error.message);
    }
    program_print(buf_slice(&out));
    return EXIT_SUCCESS;
}
