#include "figures/check.h"

#include <stdlib.h>

#include "base/escape.h"
#include "base/file.h"
#include "base/program.h"
#include "base/table.h"
#include "base/units.h"
#include "capacity/presets.h"
#include "figures/join.h"
#include "figures/measurements.h"
#include "figures/poller.h"
#include "io/loop.h"

#define ACM_FIX                                                                                    \
    "on an ACM hub, the token needs `get` on namespaces, and access to each managed cluster"

struct check {
    const char *path;
    struct arena arena;
    struct capacity_file file;
    struct measurements measurements;
    uv_loop_t loop;
    struct fetcher *fetcher;
    size_t pending; /* trials */
    struct buf out;
};

/* One poll of a server, with the file's settings or with another preset. */
struct trial {
    struct check *check;
    const struct prometheus_settings *settings;
    bool is_of_file;
    struct poller *poller;
    bool has_ended, has_answered;
    size_t found, measured; /* the fleet's clusters that it had any series for, and figures for */
};

/* Other people's text is in most lines. */
PRINTF_LIKE(3, 4) static void say(struct check *check, const char *mark, const char *format, ...)
{
    AUTO_BUF struct buf text = {0};
    va_list args;
    va_start(args, format);
    buf_vprintf(&text, format, args);
    va_end(args);
    buf_printf(&check->out, "%-6s", mark);
    escape_terminal(&check->out, buf_slice(&text));
    buf_add_char(&check->out, '\n');
}

static const char *fix_for(const struct poll_outcome *outcome)
{
    if (outcome->queries == 0) {
        return "mend that file; a relative path starts from the capacity file's folder";
    }
    switch (outcome->status) {
    case 0:
        return "check url and the network; a private CA needs caFile, and mutual TLS needs "
               "certFile and keyFile";
    case 200:
        return "check url, clusterLabel and the tenant in headers or params; " ACM_FIX;
    case 400:
    case 422:
        return "mend the query, or raise the server's limit that it names";
    case 401:
    case 403:
        return "set tokenFile or basicAuth, and for Mimir the header X-Scope-OrgID; " ACM_FIX;
    case 429:
        return "lengthen the interval, or raise the server's rate limit";
    default:
        return outcome->status >= 500 ? "the server is failing; see its log"
                                      : "url must end just before /api/v1/query, with no redirect";
    }
}

static void report_server(const struct trial *trial, const struct poll_outcome *outcome)
{
    struct check *check = trial->check;
    const struct prometheus_settings *settings = trial->settings;
    const struct poll *poll = outcome->poll;
    if (poll == NULL) {
        say(check, "FAIL", "%s: %s", settings->access.url, outcome->failure);
        say(check, "", "fix: %s", fix_for(outcome));
        return;
    }
    measurements_update(&check->measurements, &check->file, poll);
    say(check, "ok", "%s answered %zu queries", settings->access.url, outcome->queries);
    if (poll->warning != NULL) {
        say(check, "note", "it may have left series out: %s", poll->warning);
    }
    if (poll->clock_lag > POLL_CLOCK_LAG_USUAL) {
        say(check, "note", "its clock is %s behind this one; set both by NTP",
            units_format_duration(poll->clock_lag).text);
    }
    if (trial->found == 0) {
        say(check, "FAIL", "it has only clusters that ignoreClusters leaves out");
        say(check, "", "fix: " ACM_FIX);
    }
    struct table table = {.align = "ll", .indent = "      "};
    for (enum fact fact = 0; fact < FACT_EXPORTER_DOWN; fact++) {
        size_t users[FACT_SOURCES_MAX] = {0};
        size_t left = map_count(&poll->clusters);
        MAP_EACH (cursor, &poll->clusters) {
            struct fact_series found = ((const struct cluster_samples *)cursor.value)->facts[fact];
            users[found.source] += found.count > 0 ? 1 : 0;
        }
        for (size_t i = 0; i < settings->facts[fact].count && left > 0; left -= users[i++]) {
            table_add(&table, "%s", settings->facts[fact].items[i].series);
            table_add(&table, "found for %zu of %zu clusters", users[i], left);
        }
    }
    table_finish(&table, &check->out);
}

/* Another preset is judged by CPU and memory, which the file may not have asked for. */
static void count_clusters(struct trial *trial, const struct poll *poll)
{
    struct capacity_resource wanted[] = {capacity_unmeasured("cpu"), capacity_unmeasured("memory")};
    const struct capacity_cluster blank = {.resources = wanted,
                                           .resource_count = ARRAY_LEN(wanted)};
    MAP_EACH (cursor, &poll->clusters) {
        const struct capacity_entry *entry = capacity_file_entry(&trial->check->file, cursor.key);
        if (entry != NULL) {
            struct error gap;
            struct reading *reading =
                reading_take(poll, cursor.key, trial->is_of_file ? &entry->cluster : &blank, &gap);
            trial->found++;
            trial->measured += reading != NULL ? 1 : 0;
            reading_free(reading);
        }
    }
}

static void on_poll(void *context, const struct poll_outcome *outcome)
{
    struct trial *trial = context;
    if (trial->has_ended) {
        return;
    }
    trial->has_ended = true;
    trial->has_answered = outcome->status == 200;
    if (outcome->poll != NULL) {
        count_clusters(trial, outcome->poll);
    }
    if (trial->is_of_file) {
        report_server(trial, outcome);
    }
    if (--trial->check->pending == 0) {
        uv_stop(&trial->check->loop);
    }
}

/* All at once, so that many silent servers cost one timeout. */
static bool run_trials(struct check *check, struct trial *trials, size_t count, struct error *error)
{
    bool have_started = true;
    for (struct trial *trial = trials; have_started && trial < trials + count; trial++) {
        struct poller_options options = {&check->loop, check->fetcher, trial->settings,
                                         check->path,  on_poll,        trial};
        trial->check = check;
        trial->poller = poller_new(&options, error);
        have_started = trial->poller != NULL;
    }
    check->pending = count;
    if (have_started && count > 0) {
        uv_run(&check->loop, UV_RUN_DEFAULT);
    }
    for (size_t i = 0; i < count; i++) {
        poller_free(trials[i].poller);
    }
    return have_started;
}

/* One at a time, to spare the server. */
static void suggest_preset(struct check *check, const struct trial *own)
{
    const char *best = NULL;
    size_t most = own->measured;
    for (const struct preset *preset = presets; preset < presets + PRESET_COUNT; preset++) {
        struct prometheus_settings settings = *own->settings;
        struct trial trial = {.settings = &settings};
        struct error error;
        if (prometheus_use_preset(&settings, preset->name, &check->arena, &error) &&
            run_trials(check, &trial, 1, &error) && trial.measured > most) {
            best = preset->name;
            most = trial.measured;
        }
    }
    if (best != NULL) {
        say(check, "",
            "fix: use `preset: %s` for %s; it has figures for %zu clusters there, not %zu", best,
            own->settings->access.url, most, own->measured);
    }
}

/* Returns whether it can be ranked. */
static bool report_cluster(struct check *check, const struct capacity_cluster *cluster)
{
    static const char *const fixes[] = {
        [CAPACITY_NONE_LEFT] = "it needs a node that is Ready, and neither cordoned nor tainted",
        [CAPACITY_NO_FIGURES] = "mend what collects its series, write its figures in the file, or "
                                "add it to ignoreClusters",
    };
    const char *fix = fixes[cluster->exclusion];
    bool is_ranked = cluster->exclusion == CAPACITY_ELIGIBLE;
    if (is_ranked) {
        say(check, "ok", "cluster %s is at %.0f%%, by its %s", cluster->name,
            100 * capacity_load(cluster), cluster->nodes != NULL ? "nodes" : "totals");
    } else {
        say(check, fix != NULL ? "FAIL" : "note", "cluster %s: %s", cluster->name, cluster->reason);
    }
    for (size_t i = 0; i < cluster->lacks.count; i++) {
        say(check, "", "it lacks %s", cluster->lacks.items[i]);
    }
    if (fix != NULL) {
        say(check, "", "fix: %s", fix);
    }
    return is_ranked;
}

static int run(struct check *check, struct error *error)
{
    AUTO_BUF struct buf text = {0};
    if (!file_read_text(check->path, CAPACITY_FILE_MAX, &text, error)) {
        return EXIT_USAGE;
    }
    if (!capacity_parse(buf_slice(&text), &check->arena, &check->file, error)) {
        error_wrap(error, "%s", check->path);
        return EXIT_USAGE;
    }
    size_t count = check->file.server_count;
    struct trial *trials = arena_array(&check->arena, count, sizeof *trials);
    for (size_t i = 0; i < count; i++) {
        trials[i] = (struct trial){.settings = check->file.servers[i], .is_of_file = true};
    }
    if (!run_trials(check, trials, count, error)) {
        return EXIT_USAGE;
    }
    const struct join_inputs inputs = {
        .file = &check->file,
        .servers = arena_array(&check->arena, count, sizeof *inputs.servers),
        .measurements = &check->measurements,
        .wall = clock_wall()};
    struct capacity capacity = figures_join(&inputs, &check->arena).capacity;
    size_t ranked = 0;
    for (size_t i = 0; i < capacity.count; i++) {
        ranked += report_cluster(check, &capacity.clusters[i]) ? 1 : 0;
    }
    for (size_t i = 0; i < count; i++) {
        if (trials[i].has_answered &&
            (trials[i].measured == 0 || trials[i].measured < trials[i].found)) {
            suggest_preset(check, &trials[i]);
        }
    }
    return ranked > 0 || FAIL(error, "no cluster can be ranked") ? EXIT_SUCCESS : EXIT_FAILURE;
}

int figures_check(const char *capacity_path, struct error *error)
{
    struct check check = {.path = capacity_path};
    if (!loop_open(&check.loop, error)) {
        return EXIT_FAILURE;
    }
    check.fetcher = fetcher_new(&check.loop);
    int status = run(&check, error);
    program_print(buf_slice(&check.out));
    buf_free(&check.out);
    fetcher_free(check.fetcher);
    loop_close(&check.loop);
    measurements_free(&check.measurements);
    arena_free(&check.arena);
    return status;
}
