/* scorectl's table of commands and options, and its main(). */
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/help.h"
#include "base/mem.h"
#include "commands.h"
#include "io/loop.h"

enum {
    CLUSTERS,
    DRAIN,
    UNDRAIN,
    PLACE,
    PLACEMENTS,
    HOLD,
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
               "Choose the cluster for new work, of these or of all, and reserve its load there. "
               "The exit status is 3 if nothing fits."},
    [PLACEMENTS] = {"placements", NULL, 0, 0, "Show who holds what, where, and until when."},
    [HOLD] = {"hold", "ID TIME", 2, 2,
              "Set the time that a reservation has left. 0s says that the work has started, so the "
              "next figures end it. Needs the key that placed it, or an admin key."},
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
    [CLUSTERS] = command_clusters,
    [DRAIN] = command_drain,
    [UNDRAIN] = command_undrain,
    [PLACE] = command_place,
    [RELEASE] = command_release,
    [RANK] = command_rank,
    [LIST] = command_list,
    [WATCH] = command_watch,
    [INVALIDATE] = command_invalidate,
    [VICTIMS] = command_victims,
    [HEALTH] = command_health,
    [HOLD] = command_hold,
    [PLACEMENTS] = command_placements,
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
    {0},
};

static const struct option victims_options[] = {
    {.flag = "action",
     .kind = OPTION_CHOICE,
     .offset = offsetof(struct settings, action),
     .fallback = "preempt",
     .value_name = "reclaim|preempt|shuffle",
     .help = "Why the pods would be evicted, in Volcano's terms."},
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
    {.flag = "parts",
     .kind = OPTION_COUNT,
     .offset = offsetof(struct place_settings, parts),
     .min = 1,
     .max = UINT32_MAX,
     .help = "The work is this many equal pods or VMs, and each needs a node with room."},
    {.flag = "tolerate",
     .kind = OPTION_LIST,
     .offset = offsetof(struct place_settings, tolerations),
     .value_name = "KEY",
     .help = "The key of a taint that the work tolerates. Repeat it, or use commas."},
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
    {.flag = "exclude",
     .kind = OPTION_LIST,
     .offset = offsetof(struct place_settings, exclude),
     .value_name = "NAME",
     .help = "A cluster to leave out. Repeat it, or use commas."},
    {.flag = "strategy",
     .kind = OPTION_TEXT,
     .offset = offsetof(struct place_settings, strategy),
     .value_name = "NAME",
     .help = "level, the default, chooses the least loaded cluster; most_copies, the one whose "
             "nodes could take the most more of this work."},
    {.flag = "request-id",
     .kind = OPTION_TEXT,
     .offset = offsetof(struct place_settings, request_id),
     .value_name = "ID",
     .help = "Makes a retry safe: the same id gets the same placement, and reserves once."},
    {.flag = "hold",
     .kind = OPTION_DURATION,
     .offset = offsetof(struct place_settings, hold),
     .min = SECOND,
     .help = "How long to reserve the load. Without it, until the figures should show the work."},
    {.flag = "count",
     .kind = OPTION_COUNT,
     .offset = offsetof(struct place_settings, count),
     .min = 1,
     .max = UINT32_MAX,
     .help = "Place this many of the work, all or none."},
    {.flag = "start",
     .kind = OPTION_TEXT,
     .offset = offsetof(struct place_settings, start),
     .value_name = "WHEN",
     .help = "Book the room from this time, such as 2027-03-02T09:00:00+01:00, for --hold."},
    {.flag = "lifetime",
     .kind = OPTION_DURATION,
     .offset = offsetof(struct place_settings, lifetime),
     .min = SECOND,
     .help = "How long the work will run, to keep it clear of bookings. Without it, 8h."},
    {.flag = "booking",
     .kind = OPTION_TEXT,
     .offset = offsetof(struct place_settings, booking),
     .value_name = "ID",
     .help = "Take one seat of this placement, which was made with --count."},
    {.flag = "pool",
     .kind = OPTION_TEXT,
     .offset = offsetof(struct place_settings, pool),
     .value_name = "NAMESPACE/NAME",
     .help = "The work is a new handle for this ResourcePool, which gives its size."},
    {.flag = "wait",
     .kind = OPTION_DURATION,
     .offset = offsetof(struct place_settings, wait),
     .help = "If nothing fits, try again for this long."},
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
    {"For victims", victims_options, 0},
    {0},
};

static const struct option_group *const own_groups[COMMAND_COUNT] = {
    [CLUSTERS] = &groups[2], [DRAIN] = &groups[3], [PLACE] = &groups[4], [VICTIMS] = &groups[5]};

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

static bool is_zero(const void *bytes, size_t size)
{
    static const char zeros[sizeof(struct settings)];
    return memcmp(bytes, zeros, size) == 0;
}

/* The command whose flags were given to another, or NULL. Ignored, --dry-run would do harm. */
static const char *misplaced_flags(size_t command, const struct settings *settings)
{
    const bool given[COMMAND_COUNT] = {
        [CLUSTERS] = settings->clusters.watch,
        [DRAIN] = !is_zero(&settings->drain, sizeof settings->drain),
        [PLACE] = !is_zero(&settings->place, sizeof settings->place),
    };
    for (size_t i = 0; i < COMMAND_COUNT; i++) {
        if (given[i] && i != command) {
            return commands[i].name;
        }
    }
    return NULL;
}

/* The command that stands before --help, or COMMAND_COUNT. */
static size_t command_to_explain(int argc, char **argv)
{
    AUTO_FREE char **words = mem_array((size_t)argc + 1, sizeof *words); /* parsing reorders them */
    memcpy(words, argv, (size_t)argc * sizeof *words);
    struct invocation asked;
    struct error error;
    if (!options_parse(&scorectl, argc, words, &(struct settings){0}, &asked, &error) ||
        asked.request != OPTIONS_HELP || asked.argument_count == 0) {
        return COMMAND_COUNT;
    }
    size_t command = 0;
    while (command < COMMAND_COUNT && strcmp(commands[command].name, asked.arguments[0]) != 0) {
        command++;
    }
    return command;
}

static int explain(const struct command *command, const struct option_group *own)
{
    AUTO_FREE char *usage =
        mem_format("%s %s%s%s", scorectl.name, command->name, command->arguments != NULL ? " " : "",
                   command->arguments != NULL ? command->arguments : "");
    const struct option_group shown[] = {own != NULL ? *own : groups[0], groups[0], groups[1], {0}};
    struct buf text = {0};
    help_text(&text, &(struct program){.name = usage,
                                       .description = command->help,
                                       .groups = own != NULL ? shown : shown + 1});
    return job_print(&text);
}

int main(int argc, char **argv)
{
    size_t asked = command_to_explain(argc, argv);
    if (asked < COMMAND_COUNT) {
        return program_finish(&scorectl, explain(&commands[asked], own_groups[asked]));
    }
    static struct settings settings; /* so that its padding is zero too */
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
