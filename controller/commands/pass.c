/* `--once` and `undo`: the engine, on a fleet that is read once, until it is idle. */
#include "base/program.h"
#include "commands/commands.h"
#include "commands/load.h"
#include "commands/progress.h"
#include "lease/lease.h"

static bool read_lease(struct context *context, struct lease_record *record, struct error *error)
{
    struct reply reply = context_call(context, (struct kube_request){
                                                   .resource = lease_resource,
                                                   .namespace = context_lease_namespace(context),
                                                   .name = context->settings->lease_name,
                                               });
    AUTO_JSON cJSON *lease = reply.object;
    *record = lease_record_read(lease);
    return lease != NULL || reply.status == 404 ||
           FAIL(error,
                "cannot read the Lease %s/%s to see whether a controller is running (name its "
                "namespace with --leader-election-namespace, or pass --leader-election=false): %s",
                context_lease_namespace(context), context->settings->lease_name,
                reply.failure.message);
}

/*
 * A Lease that looks expired may be held by a controller whose clock is behind ours, so it is
 * watched for long enough to see a renewal.
 */
static bool no_controller_runs(struct context *context, struct error *error)
{
    struct lease_record first;
    if (!read_lease(context, &first, error)) {
        return false;
    }
    struct lease_record last = first;
    bool expired = first.renewed_wall < clock_wall() - first.duration_seconds * SECOND;
    if (first.holder[0] != '\0' && expired) {
        uv_sleep((unsigned)(2 * context->settings->lease_timings.retry_period / MILLISECOND));
        if (!read_lease(context, &last, error)) {
            return false;
        }
    }
    if (last.holder[0] == '\0' || (expired && lease_record_equal(&first, &last))) {
        return true;
    }
    return FAIL(error,
                "a running controller (%s) holds the Lease %s/%s; stop it first, or pass "
                "--leader-election=false",
                last.holder, context_lease_namespace(context), context->settings->lease_name);
}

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
    if ((settings_use_lease(context->settings) && !no_controller_runs(context, &error)) ||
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
