/* scorectl's table of commands and options, and its main(). */
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

#include "commands.h"
#include "io/loop.h"

enum {
    RANK,
    LIST,
    WATCH,
    INVALIDATE,
    VICTIMS,
    HEALTH,
    COMMAND_COUNT
};

static const struct command commands[COMMAND_COUNT + 1] = {
    [RANK] = {"rank", "NAME...", 1, SIZE_MAX, "Rank these clusters against each other."},
    [LIST] = {"list", "[NAME]", 0, 1, "Show the cached rankings, or those that hold one cluster."},
    [WATCH] = {"watch", "NAME...", 1, SIZE_MAX,
               "Show the ranking now and after each change, until interrupted. It reconnects when "
               "the proxy restarts. As JSON, each ranking is one line."},
    [INVALIDATE] =
        {"invalidate", "[NAME]", 0, 1,
         "Drop the cached rankings, or those that hold one cluster. Needs an admin key."},
    [VICTIMS] = {"victims", "FILE", 1, 1,
                 "Say which pods may be evicted, in the order given, within their disruption "
                 "budgets. FILE is the output of kubectl get pods -o json or -o yaml; - is stdin."},
    [HEALTH] = {"health", NULL, 0, 0, "Exit 0 if the proxy is serving. Needs no key."},
};

static int (*const runners[COMMAND_COUNT])(const struct job *) = {
    [RANK] = command_rank,       [LIST] = command_list,
    [WATCH] = command_watch,     [INVALIDATE] = command_invalidate,
    [VICTIMS] = command_victims, [HEALTH] = command_health,
};

static const struct option options[] = {
    {.flag = "output",
     .kind = OPTION_CHOICE,
     .offset = offsetof(struct settings, output),
     .fallback = "table",
     .value_name = "table|json",
     .help = "The form of the results. Tables have colour on a terminal, unless NO_COLOR is set."},
    {.flag = "timeout",
     .kind = OPTION_DURATION,
     .offset = offsetof(struct settings, timeout),
     .fallback = "10s",
     .min = MILLISECOND,
     .max = 24 * HOUR,
     .help = "How long to wait for an answer, or for a watch's first."},
    {.flag = "action",
     .kind = OPTION_CHOICE,
     .offset = offsetof(struct settings, action),
     .fallback = "preempt",
     .value_name = "reclaim|preempt|shuffle",
     .help = "For victims: why the pods would be evicted, in Volcano's terms."},
    {0},
};

static const struct option_group groups[] = {
    {"Reaching the proxy", proxy_link_options, offsetof(struct settings, proxy)},
    {"Running a command", options, 0},
    {0},
};

static const struct program scorectl = {
    .name = "scorectl",
    .summary = "ask scoring-proxy from the command line",
    .description =
        "Ranks clusters, shows and drops what the proxy has cached, and filters eviction "
        "victims, over gRPC. A score compares a cluster with the others in the same "
        "ranking, and with nothing else.",
    .commands = commands,
    .groups = groups,
};

static int run(const struct invocation *invocation, const struct settings *settings,
               uv_loop_t *loop)
{
    struct error error;
    struct proxy_link *link = proxy_link_new(&settings->proxy, loop, &error);
    if (link == NULL) {
        return program_usage_error(&scorectl, "%s", error.message);
    }
    int status = runners[invocation->command](&(struct job){
        .program = &scorectl,
        .settings = settings,
        .arguments = invocation->arguments,
        .argument_count = invocation->argument_count,
        .loop = loop,
        .link = link,
        .client = proxy_link_client(link),
        .timeout_ms = (uint32_t)(settings->timeout / MILLISECOND),
        .color = program_wants_color(STDOUT_FILENO),
    });
    proxy_link_free(link);
    return status;
}

static int run_on_loop(const struct invocation *invocation, const struct settings *settings)
{
    uv_loop_t loop;
    struct error error;
    if (!loop_open(&loop, &error)) {
        return program_failure(&scorectl, "%s", error.message);
    }
    int status = run(invocation, settings, &loop);
    loop_close(&loop);
    return status;
}

int main(int argc, char **argv)
{
    struct settings settings = {0};
    struct invocation invocation = program_start(&scorectl, argc, argv, &settings);
    int status = invocation.command == WATCH ? run_on_loop(&invocation, &settings)
                                             : run(&invocation, &settings, NULL);
    return program_finish(&scorectl, status);
}
