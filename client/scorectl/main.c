/* scorectl's table of commands and options, and its main(). */
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

#include "commands.h"
#include "io/loop.h"

enum {
    CLUSTERS,
    DRAIN,
    UNDRAIN,
    PLACE,
    RELEASE,
    RANK,
    LIST,
    WATCH,
    INVALIDATE,
    VICTIMS,
    HEALTH,
    COMMAND_COUNT
};

static const struct command commands[COMMAND_COUNT + 1] = {
    [CLUSTERS] = {"clusters", NULL, 0, 0,
                  "Show the fleet, best first: each cluster's score, its load and what is "
                  "reserved, the age of those figures, and why it is excluded."},
    [DRAIN] = {"drain", "NAME", 1, 1,
               "Send no new work to a cluster. Needs --reason, and an admin key."},
    [UNDRAIN] = {"undrain", "NAME", 1, 1, "End a cluster's drain. Needs an admin key."},
    [PLACE] = {"place", "[NAME...]", 0, SIZE_MAX,
               "Choose the cluster for new work, of these or of all, and reserve its load there."},
    [RELEASE] = {"release", "ID", 1, 1,
                 "End a reservation. Needs the key that placed it, or an admin key."},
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
    [CLUSTERS] = command_clusters, [DRAIN] = command_drain,     [UNDRAIN] = command_undrain,
    [PLACE] = command_place,       [RELEASE] = command_release, [RANK] = command_rank,
    [LIST] = command_list,         [WATCH] = command_watch,     [INVALIDATE] = command_invalidate,
    [VICTIMS] = command_victims,   [HEALTH] = command_health,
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

static const struct option clusters_options[] = {
    {.flag = "watch",
     .kind = OPTION_BOOL,
     .offset = offsetof(struct clusters_settings, watch),
     .help = "Show the fleet again after each change, until interrupted. As JSON, each fleet is "
             "one line."},
    {0},
};

static const struct option drain_options[] = {
    {.flag = "reason",
     .kind = OPTION_TEXT,
     .offset = offsetof(struct drain_settings, reason),
     .help = "Why. It is shown and logged with the name of your key."},
    {.flag = "for",
     .kind = OPTION_DURATION,
     .offset = offsetof(struct drain_settings, duration),
     .min = SECOND,
     .help = "End the drain after this long. Without it, it lasts until undrain."},
    {.flag = "force",
     .kind = OPTION_BOOL,
     .offset = offsetof(struct drain_settings, force),
     .help = "Drain a cluster that the proxy does not know."},
    {0},
};

static const struct option place_options[] = {
    {.flag = "cpu",
     .kind = OPTION_TEXT,
     .offset = offsetof(struct place_settings, cpu),
     .value_name = "QUANTITY",
     .help = "The cores that the work needs, such as 16 or 500m."},
    {.flag = "memory",
     .kind = OPTION_TEXT,
     .offset = offsetof(struct place_settings, memory),
     .value_name = "QUANTITY",
     .help = "The memory that it needs, such as 64Gi."},
    {.flag = "resource",
     .kind = OPTION_LIST,
     .offset = offsetof(struct place_settings, resources),
     .value_name = "NAME=QUANTITY",
     .help = "Any other resource that it needs, such as vms=5. Repeat it, or use commas."},
    {.flag = "label",
     .kind = OPTION_LIST,
     .offset = offsetof(struct place_settings, labels),
     .value_name = "KEY=VALUE",
     .help = "A label that the cluster must have. Repeat it, or use commas."},
    {.flag = "prefer-label",
     .kind = OPTION_LIST,
     .offset = offsetof(struct place_settings, prefer_labels),
     .value_name = "KEY=VALUE",
     .help = "A label that it should have. More matches beat a lower load."},
    {.flag = "request-id",
     .kind = OPTION_TEXT,
     .offset = offsetof(struct place_settings, request_id),
     .value_name = "ID",
     .help = "Makes a retry safe: the same id gets the same placement, and reserves once."},
    {.flag = "hold",
     .kind = OPTION_DURATION,
     .offset = offsetof(struct place_settings, hold),
     .min = SECOND,
     .help = "How long to reserve the load. Without it, the proxy's default."},
    {.flag = "dry-run",
     .kind = OPTION_BOOL,
     .offset = offsetof(struct place_settings, dry_run),
     .help = "Choose a cluster, and reserve nothing."},
    {0},
};

static const struct option_group groups[] = {
    {"Reaching the proxy", proxy_link_options, offsetof(struct settings, proxy)},
    {"Running a command", options, 0},
    {"For clusters", clusters_options, offsetof(struct settings, clusters)},
    {"For drain", drain_options, offsetof(struct settings, drain)},
    {"For place", place_options, offsetof(struct settings, place)},
    {0},
};

static const struct program scorectl = {
    .name = "scorectl",
    .summary = "ask scoring-proxy from the command line",
    .description =
        "Shows the fleet, drains clusters, places new work, ranks clusters and filters eviction "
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
    int (*runner)(const struct job *) =
        settings->clusters.watch ? command_watch_clusters : runners[invocation->command];
    int status = runner(&(struct job){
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

/* The command whose flags were given to another, or NULL. Ignored, --dry-run would do harm. */
static const char *misplaced_flags(size_t command, const struct settings *settings)
{
    const struct drain_settings *drain = &settings->drain;
    const struct place_settings *place = &settings->place;
    const bool given[COMMAND_COUNT] = {
        [CLUSTERS] = settings->clusters.watch,
        [DRAIN] = drain->reason != NULL || drain->duration > 0 || drain->force,
        [PLACE] = place->cpu != NULL || place->memory != NULL || place->request_id != NULL ||
                  place->resources.count + place->labels.count + place->prefer_labels.count > 0 ||
                  place->hold > 0 || place->dry_run,
    };
    for (size_t i = 0; i < COMMAND_COUNT; i++) {
        if (given[i] && i != command) {
            return commands[i].name;
        }
    }
    return NULL;
}

int main(int argc, char **argv)
{
    struct settings settings = {0};
    struct invocation invocation = program_start(&scorectl, argc, argv, &settings);
    const char *owner = misplaced_flags(invocation.command, &settings);
    if (owner != NULL) {
        return program_usage_error(&scorectl, "a flag that is only for %s was given to %s", owner,
                                   commands[invocation.command].name);
    }
    int status = invocation.command == WATCH || settings.clusters.watch
                     ? run_on_loop(&invocation, &settings)
                     : run(&invocation, &settings, NULL);
    return program_finish(&scorectl, status);
}
