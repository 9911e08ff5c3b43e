/* scoring-proxy: reads the command line and runs the proxy. */
#include <stdio.h>
#include <stdlib.h>

#include "base/program.h"
#include "base/stderr_queue.h"
#include "capacity/presets.h"
#include "figures/check.h"
#include "make_keys.h"
#include "proxy.h"
#include "settings.h"

static int print_preset(const char *name)
{
    struct error error;
    struct slice text = {0};
    if (!preset_find(name, &text, &error)) {
        return program_usage_error(&proxy_program, "--print-preset: %s", error.message);
    }
    printf("%.*s", SLICE_ARGS(text));
    return program_finish(&proxy_program, EXIT_SUCCESS);
}

static int run(struct settings *settings, struct error *error)
{
    if (settings->command == PROXY_SERVE) {
        return proxy_run(settings, error);
    }
    /* A proxy with these settings may be running, so its state is left alone. */
    settings->state = "memory";
    int status = proxy_run(settings, error);
    if (status != EXIT_SUCCESS) {
        return status;
    }
    program_print(SLICE("ok    the settings, and the files that they name\n"));
    return settings->capacity_file != NULL ? figures_check(settings->capacity_file, error) : status;
}

int main(int argc, char **argv)
{
    struct settings settings = {0};
    settings.command = program_start(&proxy_program, argc, argv, &settings).command;
    stderr_queue_start();
    if (settings.print_preset != NULL) {
        return print_preset(settings.print_preset);
    }

    struct error error;
    if (settings.make_keys != NULL) {
        return make_keys(settings.make_keys, &settings.kube, &error)
                   ? program_finish(&proxy_program, EXIT_SUCCESS)
                   : program_failure(&proxy_program, "--make-keys: %s", error.message);
    }
    int status = settings_check(&settings, &error) ? run(&settings, &error) : EXIT_USAGE;
    if (status == EXIT_USAGE) {
        return program_usage_error(&proxy_program, "%s", error.message);
    }
    if (status != EXIT_SUCCESS) {
        return program_failure(&proxy_program, "%s", error.message);
    }
    return program_finish(&proxy_program, EXIT_SUCCESS);
}
