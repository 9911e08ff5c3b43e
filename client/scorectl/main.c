/* scorectl's table of commands and options, and its main(). */
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/help.h"
#include "base/mem.h"
#include "base/text.h"
#include "io/loop.h"
#include "job.h"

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
    {"For clusters", clusters_options, offsetof(struct settings, watch)},
    {"For drain", drain_options, offsetof(struct settings, drain)},
    {"For place", place_options, offsetof(struct settings, place)},
    {"For victims", victims_options, 0},
    {0},
};

static const struct verb {
    struct command command;
    job_runner *run;
    const struct option_group *own; /* or NULL */
    size_t own_size;                /* of that group's fields, if other commands refuse them */
    const char *if_not_found;
} verbs[] = {
    {{"clusters", NULL, 0, 0,
      "Show the fleet, best first: each cluster's score, its load and what is promised, the age of "
      "those figures, why it is excluded, and the largest work that fits on its nodes."},
     .run = command_clusters,
     .own = &groups[2],
     .own_size = sizeof(bool)},
    {{"drain", "NAME", 1, 1, "Send no new work to a cluster. Needs --reason, and an admin key."},
     .run = command_drain,
     .own = &groups[3],
     .own_size = sizeof(struct drain_settings),
     .if_not_found = "check the name with scorectl clusters, or add --force"},
    {{"undrain", "NAME", 1, 1, "End a cluster's drain. Needs an admin key."},
     .run = command_undrain},
    {{"place", "[NAME...]", 0, SIZE_MAX,
      "Choose the cluster for new work, of these or of all, and reserve its load there. The exit "
      "status is 3 if nothing fits."},
     .run = command_place,
     .own = &groups[4],
     .own_size = sizeof(struct place_settings),
     .if_not_found = "check --booking with scorectl placements, or that --pool has a controller"},
    {{"placements", NULL, 0, 0, "Show who holds what, where, and until when."},
     .run = command_placements},
    {{"hold", "ID TIME", 2, 2,
      "Set the time that a reservation has left. 0s says that the work has started, so the next "
      "figures end it. Needs the key that placed it, or an admin key."},
     .run = command_hold,
     .if_not_found = "check the id with scorectl placements"},
    {{"release", "ID", 1, 1, "End a reservation. Needs the key that placed it, or an admin key."},
     .run = command_release,
     .if_not_found = "check the id; a reservation that has ended needs no release"},
    {{"rank", "NAME...", 1, SIZE_MAX, "Rank these clusters against each other."},
     .run = command_rank},
    {{"list", "[NAME]", 0, 1, "Show the cached rankings, or those that hold one cluster."},
     .run = command_list},
    {{"watch", "NAME...", 1, SIZE_MAX,
      "Show the ranking now and after each change, until interrupted. It reconnects when the proxy "
      "restarts. As JSON, each ranking is one line."},
     .run = command_watch},
    {{"invalidate", "[NAME]", 0, 1,
      "Drop the cached rankings, or those that hold one cluster. Needs an admin key."},
     .run = command_invalidate},
    {{"victims", "FILE", 1, 1,
      "Say which pods may be evicted, in the order given, within their disruption budgets. FILE is "
      "the output of kubectl get pods -o json or -o yaml; - is stdin."},
     .run = command_victims,
     .own = &groups[5]},
    {{"health", NULL, 0, 0, "Exit 0 if the proxy is serving. Needs no key."},
     .run = command_health},
};

static struct command commands[ARRAY_LEN(verbs) + 1]; /* main fills it from `verbs` */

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
    int status = verbs[invocation->command].run(&(struct job){
        .program = &scorectl,
        .settings = settings,
        .arguments = invocation->arguments,
        .argument_count = invocation->argument_count,
        .if_not_found = verbs[invocation->command].if_not_found,
        .loop = loop,
        .link = link,
        .client = proxy_link_client(link),
        .timeout_ms = (uint32_t)(settings->timeout / MILLISECOND),
        .color = program_wants_color(STDOUT_FILENO),
    });
    proxy_link_free(link);
    return status;
}

/* Whether any of the command's own flags was given. */
static bool has_flags_of(const struct verb *verb, const struct settings *settings)
{
    static const struct settings unset;
    return verb->own != NULL &&
           memcmp((const char *)settings + verb->own->offset, &unset, verb->own_size) != 0;
}

/* The word that stands before --help, or NULL. */
static const char *word_to_explain(int argc, char **argv)
{
    AUTO_FREE char **words = mem_array((size_t)argc + 1, sizeof *words); /* parsing reorders them */
    memcpy(words, argv, (size_t)argc * sizeof *words);
    struct invocation asked;
    struct error error;
    bool is_asked = options_parse(&scorectl, argc, words, &(struct settings){0}, &asked, &error) &&
                    asked.request == OPTIONS_HELP && asked.argument_count > 0;
    return is_asked ? asked.arguments[0] : NULL;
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
    const char *asked = word_to_explain(argc, argv);
    for (size_t i = 0; i < ARRAY_LEN(verbs); i++) {
        commands[i] = verbs[i].command;
        if (text_equal(asked, commands[i].name)) {
            return program_finish(&scorectl, explain(&commands[i], verbs[i].own));
        }
    }
    static struct settings settings; /* so that its padding is zero too */
    struct invocation invocation = program_start(&scorectl, argc, argv, &settings);
    /* Ignored, a flag such as --dry-run would do harm. */
    for (size_t i = 0; i < ARRAY_LEN(verbs); i++) {
        if (i != invocation.command && has_flags_of(&verbs[i], &settings)) {
            return program_usage_error(&scorectl, "a flag that is only for %s was given to %s",
                                       commands[i].name, commands[invocation.command].name);
        }
    }
    uv_loop_t loop;
    struct error error;
    if (!loop_open(&loop, &error)) {
        return program_failure(&scorectl, "%s", error.message);
    }
    int status = run(&invocation, &settings, &loop);
    loop_close(&loop);
    return program_finish(&scorectl, status);
}
