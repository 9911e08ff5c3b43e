#include "commands/settings.h"

#include <stdlib.h>

#include "base/text.h"
#include "simulator/scenario.h"

#define FIELD(name) offsetof(struct settings, name)
#define DURATION(name, field, initial, least, most)                                                \
    .flag = (name), .kind = OPTION_DURATION, .offset = FIELD(field), .fallback = (initial),        \
    .min = (double)(least), .max = (double)(most)

static const struct option command_options[] = {
    {.flag = "once",
     .kind = OPTION_BOOL,
     .offset = FIELD(once),
     .help = "Score every pool once and exit, without taking the Lease or opening a port. The "
             "status is 1 if a pool got no ranking or a patch failed."},
    {.flag = "dry-run",
     .variable = "DRY_RUN",
     .kind = OPTION_BOOL,
     .offset = FIELD(engine.dry_run),
     .help = "Log each change in place of making it. Nothing is written, not even the Lease."},
    {.flag = "yes",
     .kind = OPTION_BOOL,
     .offset = FIELD(yes),
     .help = "For evacuate: delete the handles that it lists."},
    {.flag = "namespace",
     .offset = FIELD(engine.namespace),
     .value_name = "NAME",
     .help = "Only the pools and handles of this namespace. The default is all."},
    {.flag = "from",
     .offset = FIELD(from),
     .value_name = "FILE",
     .help = "For plan, explain and simulate: read the fleet from what kubectl get "
             "resourcepools,resourcehandles,anarchysubjects -A printed as JSON or YAML. A dash is "
             "stdin."},
    {.flag = "output",
     .kind = OPTION_CHOICE,
     .offset = FIELD(output),
     .fallback = "table",
     .value_name = "table|json",
     .help = "The form of the results of plan and simulate."},
    {0},
};

static const struct option pace_options[] = {
    {.flag = "write-rate",
     .kind = OPTION_NUMBER,
     .offset = FIELD(engine.write_rate),
     .fallback = "50",
     .min = 0.01,
     .max = 100000,
     .help = "Patches sent to handles each second. Withdrawals go first, then unscored handles."},
    {DURATION("resync-interval", engine.resync_interval, "5m", 100 * MILLISECOND, 0),
     .variable = "RESYNC_INTERVAL",
     .help = "How often every pool gets a pass that reads its subjects again and ignores "
             "--min-change."},
    {DURATION("retry-interval", engine.retry_interval, "30s", 10 * MILLISECOND, 0),
     .variable = "RETRY_INTERVAL",
     .help = "The longest wait before trying again after a failure, looking again at a handle "
             "that is being provisioned, or renewing the report to the proxy."},
    {DURATION("score-timeout", engine.score_timeout, "5s", MILLISECOND, HOUR),
     .variable = "SCORE_TIMEOUT", .help = "How long to wait for the proxy."},
    {DURATION("poll-interval", engine.poll_interval, "1m", 100 * MILLISECOND, 0),
     .help = "How often to ask for rankings while the proxy has none of the whole fleet."},
    {0},
};

static const struct option election_options[] = {
    {.flag = "leader-election",
     .variable = "LEADER_ELECTION",
     .kind = OPTION_BOOL,
     .offset = FIELD(election),
     .fallback = "true",
     .help = "Write only while holding the Lease. --once and undo refuse while another holds it."},
    {.flag = "leader-election-id",
     .variable = "LEADER_ELECTION_ID",
     .offset = FIELD(lease_name),
     .fallback = "poolboy-scoring",
     .value_name = "NAME",
     .help = "The Lease's name. The default is that of the Go controller, so that the two never "
             "both write."},
    {.flag = "leader-election-namespace",
     .offset = FIELD(lease_namespace),
     .value_name = "NAME",
     .help = "The Lease's namespace. The default is the pod's, or the kubeconfig context's."},
    {DURATION("leader-election-lease-duration", lease_timings.duration, "15s", SECOND, HOUR),
     .help = "How long the others wait for a renewal before they take over."},
    {DURATION("leader-election-renew-deadline", lease_timings.renew_deadline, "10s",
              100 * MILLISECOND, HOUR),
     .help = "How long the leader goes on writing without a renewal."},
    {DURATION("leader-election-retry-period", lease_timings.retry_period, "2s", 10 * MILLISECOND,
              HOUR),
     .help = "How often the Lease is read or renewed."},
    {0},
};

static const struct option listener_options[] = {
    {.flag = "health-probe-bind-address",
     .variable = "HEALTH_PROBE_BIND_ADDRESS",
     .kind = OPTION_ADDRESS,
     .offset = FIELD(probe_address),
     .fallback = ":8081",
     .help = "Where to serve /healthz and /readyz. 0 turns it off."},
    {.flag = "metrics-bind-address",
     .variable = "METRICS_BIND_ADDRESS",
     .kind = OPTION_ADDRESS,
     .offset = FIELD(metrics_address),
     .fallback = ":9090",
     .help = "Where to serve /metrics. 0 turns it off."},
    {.flag = "metrics-username",
     .variable = "METRICS_USERNAME",
     .offset = FIELD(metrics_username),
     .fallback = "metrics",
     .value_name = "NAME",
     .help = "The user name for Basic auth on /metrics."},
    {.variable = "METRICS_PASSWORD",
     .offset = FIELD(metrics_password),
     .help = "When set, /metrics asks for Basic auth with this password."},
    {.flag = "cluster-domain",
     .variable = "CLUSTER_DOMAIN",
     .offset = FIELD(engine.cluster_domain),
     .value_name = "NAME",
     .help = "The cluster_domain label of every metric."},
    {0},
};

static const struct option simulate_options[] = {
    {.flag = "seeds",
     .kind = OPTION_COUNT,
     .offset = FIELD(seeds),
     .min = 1,
     .max = SCENARIO_SEEDS_MAX,
     .help = "How many seeds to run, in place of the scenario's own number."},
    {.flag = "seed",
     .kind = OPTION_COUNT,
     .offset = FIELD(first_seed),
     .fallback = "1",
     .max = UINT32_MAX,
     .help = "The first seed. The same seeds give the same results."},
    {.flag = "compare",
     .kind = OPTION_TEXT,
     .offset = FIELD(compare),
     .value_name = "NAME,...",
     .help = "The strategies to compare with no scores and an oracle, in place of the scenario's: "
             "such as go, exact, balanced, estimated, unsized or place."},
    {.flag = "html",
     .kind = OPTION_TEXT,
     .offset = FIELD(html),
     .value_name = "FILE",
     .help = "Also write the results, with each cluster's load over time, as one HTML page."},
    {0},
};

static const struct command commands[] = {
    [COMMAND_RUN] = {"", NULL, 0, 0, "Keep the scores current until stopped."},
    [COMMAND_PLAN] = {"plan", NULL, 0, 0, "Show what a pass would do, and write nothing."},
    [COMMAND_EXPLAIN] = {"explain", "HANDLE", 1, 1,
                         "Say why a handle has its cluster, its score and its place in Poolboy's "
                         "line. HANDLE is NAME or NAMESPACE/NAME."},
    [COMMAND_UNDO] = {"undo", NULL, 0, 0,
                      "Give unbound handles the scores that they had before ours."},
    [COMMAND_CHECK] =
        {"check", NULL, 0, 0,
         "Try the CRDs, the permissions, the proxy and the key. Each failure comes with its fix."},
    [COMMAND_EVACUATE] = {"evacuate", "CLUSTER", 1, 1,
                          "List the unbound handles on a drained cluster. With --yes, delete them "
                          "as fast as their pools refill."},
    [COMMAND_SIMULATE] = {"simulate", "[SCENARIO|DUMP]", 0, 1,
                          "Compare settings on a simulated fleet, with no cluster and no proxy."},
    {0},
};

static const struct option_group groups[] = {
    {"What to do", command_options, 0},
    {"Scores", policy_options, FIELD(policy)},
    {"Pace", pace_options, 0},
    {"The proxy", proxy_link_options, FIELD(proxy)},
    {"Kubernetes", kube_option_table, FIELD(kube)},
    {"Leader election", election_options, 0},
    {"Probes and metrics", listener_options, 0},
    {"Simulation", simulate_options, 0},
    {0},
};

const struct program controller_program = {
    .name = "scoring-controller",
    .summary = "give Poolboy's ResourceHandles the score of their cluster",
    .description = "Finds the cluster of each unbound ResourceHandle, has scoring-proxy rank the "
                   "clusters, and writes the result to spec.preferenceScore, so that Poolboy binds "
                   "claims where there is room. On any failure the scores stay as they are.",
    .commands = commands,
    .groups = groups,
};

/* A default is the table's own text; a value that was given points elsewhere. */
static bool proxy_was_named(const struct settings *settings)
{
    for (const struct option *option = proxy_link_options; option->help != NULL; option++) {
        if (option->fallback == settings->proxy.url) {
            return false;
        }
    }
    return true;
}

static bool validate_election(const struct settings *settings, struct error *error)
{
    const struct lease_timings *timings = &settings->lease_timings;
    if (settings->election && settings->lease_name == NULL) {
        return FAIL(error, "--leader-election-id cannot be empty");
    }
    if (timings->renew_deadline >= timings->duration) {
        return FAIL(error, "--leader-election-renew-deadline must be shorter than "
                           "--leader-election-lease-duration");
    }
    if (timings->retry_period >= timings->renew_deadline) {
        return FAIL(error, "--leader-election-retry-period must be shorter than "
                           "--leader-election-renew-deadline");
    }
    return true;
}

bool settings_validate(const struct settings *settings, enum command_name command,
                       struct error *error)
{
    bool only_reads =
        command == COMMAND_PLAN || command == COMMAND_EXPLAIN || command == COMMAND_SIMULATE;
    if (settings->from != NULL && !only_reads) {
        return FAIL(error, "--from goes only with plan, explain and simulate");
    }
    if (settings->output == OUTPUT_JSON && command != COMMAND_PLAN && command != COMMAND_SIMULATE) {
        return FAIL(error, "--output json goes only with plan and simulate");
    }
    if (settings->yes && command != COMMAND_EVACUATE) {
        return FAIL(error, "--yes goes only with evacuate");
    }
    bool asks_proxy = command != COMMAND_UNDO && command != COMMAND_SIMULATE;
    if (asks_proxy && !text_equal(getenv("CLUSTER_SCHEDULER_URL"), "") &&
        !proxy_was_named(settings)) {
        return FAIL(error, "CLUSTER_SCHEDULER_URL is a setting of scoring-proxy; give this program "
                           "the proxy's address in SCORING_PROXY_URL (or --proxy), and a key of "
                           "the proxy's in SCORING_API_KEY (or --api-key-file)");
    }
    return policy_settings_check(&settings->policy, error) && validate_election(settings, error);
}

bool settings_use_lease(const struct settings *settings)
{
    return settings->election && !settings->engine.dry_run;
}
