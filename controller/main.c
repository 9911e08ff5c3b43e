/* scoring-controller: reads the command line, opens the clients, and runs the command. */
#include <stdlib.h>

#include "base/log.h"
#include "base/program.h"
#include "commands/commands.h"
#include "io/loop.h"

static bool open_clients(struct context *context, enum command_name command, struct error *error)
{
    const struct settings *settings = context->settings;
    if (command != COMMAND_UNDO) {
        context->env.link = proxy_link_new(&settings->proxy, &context->env.loop, error);
        if (context->env.link == NULL) {
            return false;
        }
    }
    if (settings->from == NULL) {
        context->env.client = kube_client_new(&context->env.loop, &settings->kube, error);
        return context->env.client != NULL;
    }
    return true;
}

static int dispatch(struct context *context, const struct invocation *invocation)
{
    switch (invocation->command) {
    case COMMAND_PLAN:
        return command_plan(context, NULL);
    case COMMAND_EXPLAIN:
        return command_plan(context, invocation->arguments[0]);
    case COMMAND_UNDO:
        return command_once(context, true);
    case COMMAND_CHECK:
        return command_check(context);
    case COMMAND_EVACUATE:
        return command_evacuate(context, invocation->arguments[0]);
    default:
        return context->settings->once ? command_once(context, false) : command_run(context);
    }
}

static int with_clients(const struct settings *settings, const struct invocation *invocation)
{
    struct error error;
    struct context context = {.settings = settings,
                              .env = {.settings = settings->engine, .policy = settings->policy}};
    if (!loop_open(&context.env.loop, &error)) {
        return program_failure(&controller_program, "%s", error.message);
    }
    int status = open_clients(&context, (enum command_name)invocation->command, &error)
                     ? dispatch(&context, invocation)
                     : program_usage_error(&controller_program, "%s", error.message);
    kube_client_free(context.env.client);
    proxy_link_free(context.env.link);
    stats_free(&context.env.stats);
    loop_close(&context.env.loop);
    return status;
}

int main(int argc, char **argv)
{
    struct settings settings = {0};
    struct invocation invocation = program_start(&controller_program, argc, argv, &settings);
    struct error error;
    if (!settings_validate(&settings, (enum command_name)invocation.command, &error)) {
        return program_usage_error(&controller_program, "%s", error.message);
    }
    const char *unread = policy_settings_unread(&settings.policy);
    if (unread != NULL) {
        log_warn("ignoring flags that only --policy exact reads", LOG_TEXT("flags", unread));
    }
    const char *argument = invocation.argument_count > 0 ? invocation.arguments[0] : NULL;
    int status = invocation.command == COMMAND_SIMULATE ? command_simulate(&settings, argument)
                                                        : with_clients(&settings, &invocation);
    return program_finish(&controller_program, status);
}
