#include "settings.h"

#define FIELD(name) offsetof(struct settings, name)

static const struct option listener_options[] = {
    {.flag = "listen",
     .kind = OPTION_ADDRESS,
     .offset = FIELD(listen),
     .fallback = "127.0.0.1:8080",
     .help = "Where callers connect, over gRPC or either version of HTTP."},
    {.flag = "workers",
     .kind = OPTION_COUNT,
     .offset = FIELD(workers),
     .min = 1,
     .max = WORKERS_MAX,
     .help = "Threads that serve callers, sharing one cache. The default is the number of CPUs "
             "that the process may use."},
    {.flag = "max-connections",
     .kind = OPTION_COUNT,
     .offset = FIELD(limits.connections),
     .fallback = "16384",
     .min = 1,
     .help = "The most connections open at once."},
    {.flag = "max-buffered",
     .kind = OPTION_SIZE,
     .offset = FIELD(limits.buffered_bytes),
     .fallback = "24Mi",
     .help = "The most memory for unfinished requests and unsent answers, on all connections."},
    {.flag = "request-timeout",
     .kind = OPTION_DURATION,
     .offset = FIELD(limits.request_timeout),
     .fallback = "10s",
     .min = MILLISECOND,
     .help = "How long a caller has to send a request, and to take any part of an answer."},
    {.flag = "idle-timeout",
     .kind = OPTION_DURATION,
     .offset = FIELD(limits.idle_timeout),
     .fallback = "5m",
     .min = MILLISECOND,
     .help = "How long a connection with no call on it stays open."},
    {.flag = "shutdown-timeout",
     .kind = OPTION_DURATION,
     .offset = FIELD(shutdown_timeout),
     .fallback = "15s",
     .help = "How long calls in flight have to finish after SIGTERM."},
    {0},
};

static const struct option caller_options[] = {
    {.flag = "api-keys-file",
     .offset = FIELD(api_keys_file),
     .value_name = "FILE",
     .help = "Callers' keys, one on each line: KEY, NAME KEY, NAME KEY admin or NAME KEY read. "
             "A line that starts with # is a comment."},
    {.flag = "make-keys",
     .offset = FIELD(make_keys),
     .value_name = "NAME",
     .help = "Create this Kubernetes Secret with new keys, unless it exists, and exit. The Helm "
             "chart runs this."},
    {.flag = "allow-anonymous",
     .kind = OPTION_BOOL,
     .offset = FIELD(allow_anonymous),
     .help = "Listen beyond loopback with neither keys nor a client CA."},
    {.flag = "rate-limit",
     .kind = OPTION_NUMBER,
     .offset = FIELD(cache.rate_limit),
     .fallback = "0",
     .value_name = "RATE",
     .max = 1e6,
     .help = "Scheduler calls a second that each key's name may cause. Answers from the cache are "
             "free. 0 is no limit."},
    {.flag = "tls-cert",
     .offset = FIELD(tls.certificate),
     .value_name = "FILE",
     .help = "A PEM certificate chain, which turns TLS on for --listen."},
    {.flag = "tls-key",
     .offset = FIELD(tls.key),
     .value_name = "FILE",
     .help = "The certificate's PEM key."},
    {.flag = "tls-client-ca",
     .offset = FIELD(tls.client_ca),
     .value_name = "FILE",
     .help = "PEM authorities. Every caller must show a certificate that one of them signed."},
    {0},
};

static const struct option scheduler_options[] = {
    {.flag = "scheduler-url",
     .variable = "CLUSTER_SCHEDULER_URL",
     .offset = FIELD(remote.endpoint.url),
     .value_name = "URL",
     .help = "The cluster-scheduler's base URL. It may have a path prefix."},
    {.flag = "scheduler-api-key-file",
     .offset = FIELD(remote.endpoint.api_key_file),
     .value_name = "FILE",
     .help = "Holds the key for the scheduler, the only one ever sent to it."},
    {.variable = "CLUSTER_SCHEDULER_API_KEY",
     .offset = FIELD(remote.endpoint.api_key),
     .help = "The key for the scheduler, when there is no --scheduler-api-key-file."},
    {.flag = "scheduler-ca",
     .offset = FIELD(remote.endpoint.ca_file),
     .value_name = "FILE",
     .help = "PEM authorities to trust for the scheduler, in place of the system's."},
    {.flag = "scheduler-proxy-url",
     .offset = FIELD(remote.endpoint.proxy_url),
     .value_name = "URL",
     .help = "An egress proxy for the scheduler: http, https, socks5 or socks5h. HTTPS_PROXY is "
             "not read. If it has a password, set it through the variable."},
    {.flag = "scheduler-timeout",
     .kind = OPTION_DURATION,
     .offset = FIELD(remote.timeout),
     .fallback = "4s",
     .min = MILLISECOND,
     .help =
         "How long a call to the scheduler may take, and how long a caller waits for one, queue "
         "included. Keep it under the callers' own timeout, so that a stale answer reaches "
         "them in time."},
    {.flag = "controllers-timeout",
     .kind = OPTION_DURATION,
     .offset = FIELD(remote.controllers_timeout),
     .fallback = "9s",
     .min = MILLISECOND,
     .help = "The same for /api/v1/evaluate/controllers, whose callers wait 10 s."},
    {.flag = "scheduler-concurrency",
     .kind = OPTION_COUNT,
     .offset = FIELD(remote.concurrency),
     .fallback = "8",
     .min = 1,
     .max = 1024,
     .help = "The most calls to the scheduler at once. The rest queue."},
    {.flag = "capacity-file",
     .offset = FIELD(capacity_file),
     .value_name = "FILE",
     .help = "YAML with the clusters' sizes, load and labels, or the Prometheus that has them. "
             "Without --scheduler-url, the built-in scheduler ranks from it."},
    {.flag = "print-preset",
     .offset = FIELD(print_preset),
     .value_name = "NAME",
     .help = "Print the Prometheus queries of acm, kube-prometheus or openshift, and exit."},
    {.flag = "overrides-file",
     .offset = FIELD(overrides_file),
     .value_name = "FILE",
     .help = "YAML whose list named drain holds clusters to report as excluded, whatever the "
             "scheduler says."},
    {0},
};

static const struct option cache_options[] = {
    {.flag = "cache-ttl",
     .kind = OPTION_DURATION,
     .offset = FIELD(cache.ttl),
     .fallback = "30s",
     .help = "How long an answer is served before the scheduler is asked again."},
    {.flag = "stale-while-revalidate",
     .kind = OPTION_DURATION,
     .offset = FIELD(cache.stale_while_revalidate),
     .fallback = "30s",
     .help = "For this long past the TTL, callers get the old answer while a new one is fetched."},
    {.flag = "stale-if-error",
     .kind = OPTION_DURATION,
     .offset = FIELD(cache.stale_if_error),
     .fallback = "10m",
     .help = "For this long past the TTL, the old answer stands in for a failing scheduler."},
    {.flag = "cache-size",
     .kind = OPTION_SIZE,
     .offset = FIELD(cache.size),
     .fallback = "64Mi",
     .help = "The most memory for cached answers. The least recently used goes first. 0 caches "
             "nothing."},
    {0},
};

static const struct option disruption_options[] = {
    {.flag = "disruption-config",
     .offset = FIELD(disruption.config),
     .value_name = "FILE",
     .help = "A Volcano scheduler configuration, bare or in its ConfigMap. It turns on the "
             "filter of victims by PodDisruptionBudget, and then a scheduler is optional."},
    {.flag = "disruption-max-stale",
     .kind = OPTION_DURATION,
     .offset = FIELD(disruption.max_stale),
     .fallback = "30s",
     .help = "How long the filter goes on answering after its watch of the budgets breaks."},
    {.flag = "extender-listen",
     .kind = OPTION_ADDRESS,
     .offset = FIELD(extender_listen),
     .help = "Where to serve the extender routes of Volcano and kube-scheduler, in plaintext and "
             "with no key. Needs --disruption-config."},
    {0},
};

static const struct option admin_options[] = {
    {.flag = "state",
     .offset = FIELD(state),
     .value_name = "LOCATION",
     .help =
         "Where drains, reservations and the last good rankings are kept, for other replicas "
         "and for restarts: file:PATH, configmap:[NAMESPACE/]NAME or memory. The default is a file "
         "under $STATE_DIRECTORY, else $XDG_STATE_HOME or ~/.local/state, named after --listen."},
    {.flag = "admin-listen",
     .kind = OPTION_ADDRESS,
     .offset = FIELD(admin_listen),
     .fallback = "127.0.0.1:9090",
     .help =
         "The plaintext port for /healthz, /readyz, /metrics and the status page. 0 turns it off."},
    {.variable = "METRICS_USERNAME",
     .offset = FIELD(metrics_username),
     .fallback = "metrics",
     .help = "The user name that goes with METRICS_PASSWORD."},
    {.variable = "METRICS_PASSWORD",
     .offset = FIELD(metrics_password),
     .help = "When set, /metrics and the status page ask for Basic auth."},
    {.flag = "access-log",
     .kind = OPTION_BOOL,
     .offset = FIELD(access_log),
     .help = "Log a line for each request."},
    {0},
};

static const struct option_group groups[] = {
    {"Listening", listener_options, 0},
    {"Callers", caller_options, 0},
    {"The scheduler", scheduler_options, 0},
    {"The cache", cache_options, 0},
    {"Disruption budgets", disruption_options, 0},
    {"Kubernetes, for --disruption-config and --state", kube_option_table, FIELD(kube)},
    {"Operation", admin_options, 0},
    {0},
};

static const struct command commands[] = {
    [PROXY_SERVE] = {"", NULL, 0, 0, "Serve until stopped."},
    [PROXY_CHECK] = {"check", NULL, 0, 0,
                     "Read the settings and files, poll Prometheus once, and say what to fix. It "
                     "fails if no cluster could be ranked."},
    {0},
};

const struct program proxy_program = {
    .name = "scoring-proxy",
    .summary = "rank clusters by free capacity, through a cache",
    .description =
        "Serves the cluster-scheduler's rankings, or those of a built-in scheduler, over gRPC and "
        "HTTP on one port. It caches each set of candidates' ranking, and goes on answering from "
        "the cache while the scheduler fails. It also lists the fleet, drains clusters and chooses "
        "one for new work. The files that it is given for keys, certificates, "
        "capacity, overrides and disruption are reread when they change.",
    .commands = commands,
    .groups = groups,
};

/* A lower rate is surely a typo, and its interval could overflow. */
#define RATE_LIMIT_MIN 0.0001

static bool check_listener(const struct settings *settings, struct error *error)
{
    struct address address;
    if (settings->listen == NULL || !address_parse(settings->listen, &address, error)) {
        return FAIL(error, "--listen needs an address, such as 127.0.0.1:8080");
    }
    if ((settings->tls.certificate == NULL) != (settings->tls.key == NULL)) {
        return FAIL(error, "--tls-cert and --tls-key go together");
    }
    if (settings->tls.client_ca != NULL && settings->tls.certificate == NULL) {
        return FAIL(error, "--tls-client-ca needs --tls-cert and --tls-key");
    }
    if (!address_is_loopback(&address) && settings->api_keys_file == NULL &&
        settings->tls.client_ca == NULL && !settings->allow_anonymous) {
        return FAIL(error,
                    "--listen %s would let anyone on the network in: set --api-keys-file or "
                    "--tls-client-ca, or else --allow-anonymous",
                    settings->listen);
    }
    return true;
}

bool settings_check(const struct settings *settings, struct error *error)
{
    if (settings->extender_listen != NULL && settings->disruption.config == NULL) {
        return FAIL(error, "--extender-listen needs --disruption-config");
    }
    if (!check_listener(settings, error)) {
        return false;
    }
    if (settings->remote.endpoint.url == NULL && settings->capacity_file == NULL &&
        settings->disruption.config == NULL) {
        return FAIL(error,
                    "no scheduler: set --scheduler-url, or --capacity-file for the built-in one");
    }
    if (settings->cache.rate_limit > 0 && settings->cache.rate_limit < RATE_LIMIT_MIN) {
        return FAIL(error, "--rate-limit must be 0, or at least %g", RATE_LIMIT_MIN);
    }
    if (settings->limits.buffered_bytes < 64 * KIB) {
        return FAIL(error, "--max-buffered must be at least 64Ki; is its unit missing?");
    }
    if (settings->cache.size > 0 && settings->cache.size < 8 * KIB) {
        return FAIL(error, "--cache-size must be 0, or at least 8Ki; is its unit missing?");
    }
    return true;
}
