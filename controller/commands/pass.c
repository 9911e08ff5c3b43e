/* `--once` and `undo`: the engine, on a fleet that is read once, until it is idle. */
#include "base/program.h"
#include "commands/commands.h"
#include "commands/load.h"
#include "commands/progress.h"
#include "commands/vacancy.h"

struct job_state {
    struct engine *engine;
    struct progress progress;
};

static bool is_finished(void *subject)
{
    struct job_state *state = subject;
    struct engine_totals totals = engine_totals(state->engine);
    progress_show(&state->progress, "patching handles: %zu changed, %zu to go", totals.changed,
                  totals.pending_writes);
    return engine_is_idle(state->engine);
}

static struct engine_totals work(struct context *context, enum engine_job job, struct fleet *fleet)
{
    struct job_state state = {.progress = progress_start()};
    struct engine_options options = context_engine_options(context, job, fleet);
    if (state.progress.enabled && !options.settings.dry_run) {
        options.change_level = LOG_LEVEL_DEBUG;
    }
    state.engine = engine_new(&options);
    engine_set_active(state.engine, true);
    context_wait(context, is_finished, &state);
    progress_end(&state.progress);
    struct engine_totals totals = engine_totals(state.engine);
    engine_free(state.engine);
    return totals;
}

int command_pass(struct context *context, enum engine_job job)
{
    struct error error;
    AUTO_FLEET struct fleet fleet = {0};
    if ((settings_use_lease(context->settings) && !vacancy_confirm(context, &error)) ||
        !(job == JOB_UNDO ? load_handles : load_fleet)(context, &fleet, &error)) {
        return program_failure(&controller_program, "%s", error.message);
    }
    struct engine_totals totals = work(context, job, &fleet);

    AUTO_BUF struct buf out = {0};
    buf_printf(&out, "scores %s%s: %zu of %zu handles\n",
               context->settings->engine.dry_run ? "that would be " : "",
               job == JOB_UNDO ? "put back" : "changed", totals.changed, map_count(&fleet.handles));
    program_print(buf_slice(&out));
    if (totals.failed_pools > 0 || totals.failed_writes > 0) {
        return program_failure(&controller_program,
                               "pools with no ranking: %zu; handles that could not be patched: %zu",
                               totals.failed_pools, totals.failed_writes);
    }
    return EXIT_SUCCESS;
}
