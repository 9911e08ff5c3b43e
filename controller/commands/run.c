/* The default command: runs the engine under the Lease, with probes and metrics, until a signal. */
#include "base/log.h"
#include "base/program.h"
#include "base/stderr_queue.h"
#include "commands/commands.h"
#include "engine/engine.h"
#include "io/loop.h"
#include "lease/lease.h"
#include "policy/policy.h"
#include "serve/probes.h"

struct run {
    struct context *context;
    struct engine *engine;
    struct lease *lease; /* NULL with no election */
    struct probes *probes, *metrics;
    bool stopping, stopped;
};

static bool may_write(void *context)
{
    const struct run *run = context;
    return run->lease == NULL || lease_leads(run->lease);
}

static void on_lease_change(void *context, bool leads)
{
    engine_set_active(((struct run *)context)->engine, leads);
}

static void on_stopped(void *context)
{
    ((struct run *)context)->stopped = true;
}

static void on_signal(void *context)
{
    struct run *run = context;
    if (run->stopping || run->lease == NULL) {
        on_stopped(run);
        return;
    }
    run->stopping = true;
    engine_set_active(run->engine, false);
    lease_release(run->lease, on_stopped);
}

/* A standby is ready too, and so is a leader with no proxy: neither should hold up a rollout. */
static const char *why_unready(void *context)
{
    const struct run *run = context;
    return engine_why_unready(run->engine);
}

static void write_metrics(void *context, struct buf *out)
{
    const struct run *run = context;
    engine_write_metrics(run->engine, out);
}

static bool listen_on(struct run *run, const char *address, struct probes_options options,
                      struct probes **probes, struct error *error)
{
    options.context = run;
    return address == NULL ||
           (address_parse(address, &options.address, error) &&
            (*probes = probes_new(&run->context->env.loop, &options, error)) != NULL);
}

static bool open_listeners(struct run *run, struct error *error)
{
    const struct settings *settings = run->context->settings;
    struct probes_options probes = {.name = "probes", .why_unready = why_unready};
    if (!listen_on(run, settings->probe_address, probes, &run->probes, error)) {
        return FAIL_WRAP(error, "--health-probe-bind-address");
    }
    struct probes_options metrics = {
        .name = "metrics",
        .write_metrics = write_metrics,
        .username = settings->metrics_username != NULL ? settings->metrics_username : "",
        .password = settings->metrics_password,
    };
    return listen_on(run, settings->metrics_address, metrics, &run->metrics, error) ||
           FAIL_WRAP(error, "--metrics-bind-address");
}

static void serve(struct run *run)
{
    struct context *context = run->context;
    const struct settings *settings = context->settings;
    log_info("starting", LOG_TEXT("version", program_version()),
             LOG_TEXT("api_server", kube_client_server(context->env.client)),
             LOG_TEXT("policy", policy_of(&settings->policy)->name),
             LOG_TEXT("dry_run", settings->engine.dry_run ? "true" : "false"));
    context->env.may_write = may_write;
    context->env.owner = run;
    run->engine = engine_new(&context->env);
    if (settings_use_lease(settings)) {
        run->lease =
            lease_new(context->env.client, &(struct lease_options){
                                               .namespace = context_lease_namespace(context),
                                               .name = settings->lease_name,
                                               .timings = settings->lease_timings,
                                               .on_change = on_lease_change,
                                               .context = run,
                                           });
    } else {
        engine_set_active(run->engine, true);
    }
    context_wait_for(context, &run->stopped);
    log_info("stopped");
}

int command_run(struct context *context)
{
    stderr_queue_start();
    struct run run = {.context = context};
    struct stop_signals *signals = stop_signals_new(&context->env.loop, on_signal, &run);
    struct error error;
    bool listening = open_listeners(&run, &error);
    if (listening) {
        serve(&run);
    }
    probes_free(run.probes);
    probes_free(run.metrics);
    lease_free(run.lease);
    engine_free(run.engine);
    stop_signals_free(signals);
    return listening ? EXIT_SUCCESS : program_failure(&controller_program, "%s", error.message);
}
